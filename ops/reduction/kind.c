#include "ops/reduction/kind.h"

#include "ops/columns.h"
#include "ops/reduction/build.h"
#include "ops/reduction/options.h"
#include "runtime/arguments/inputs.h"
#include "runtime/arguments/shapes.h"
#include "runtime/arguments/slicing.h"

static const char *const names[] = {"x"};
static const SamebitsInput *const rules[] = {INPUT_RULE("x", "data", "own")};

#define AXES &option_axis.declared, &option_keepdims.declared
static const SamebitsOption *const plain_options[] = {AXES, &option_where.declared};
static const SamebitsOption *const index_options[] = {AXES, &option_last.declared,
                                                      &option_where.declared};
static const SamebitsOption *const term_options[] = {
    AXES, &option_where.declared, &option_initial.declared, &option_accumulate.declared};
static const SamebitsOption *const variance_options[] = {AXES, &option_where.declared,
                                                         &option_correction.declared};

// clang-format off
/* The columns that several rows share. */
#define REDUCTION(list, outputs) OPTIONS(list), .output_count = (outputs), .cuts = "states"
#define EXTREME REDUCTION(term_options, 1), ORDERED, .empty = "error"
#define POSITION REDUCTION(index_options, 1), .empty = "error", .signed_zeros = "equal", \
    .ties = "first", .accuracy = "exact", .output_type = "int64", .float_laws = NO_LAWS, \
    .integer_laws = NO_LAWS
#define COUNTING REDUCTION(plain_options, 1), .signed_zeros = "equal", .ties = "", \
    .accuracy = "exact", .sibling = "", .float_laws = COMMUTES, .integer_laws = COMMUTES
#define TOTAL REDUCTION(term_options, 1), ROUNDED, .signed_zeros = "positive", .empty = "0", \
    .output_type = "total"
/* An exact product grows with every element, so it has no state. */
#define PRODUCT OPTIONS(term_options), .output_count = 1, .cuts = "kept", ROUNDED, \
    .signed_zeros = "product", .empty = "1", \
    .output_type = "total", .integer_laws = LAWS(1, 1, 0, "1", "0")
#define STATISTIC(list) REDUCTION(list, 1), ROUNDED, .signed_zeros = "positive", .all_nan = "nan", \
    .output_type = "real", .integer_laws = COMMUTES

#define OP(op, family, flags, ...) {family, flags, {.size = sizeof(SamebitsRow), .name = #op, \
    .kind = "reduction", .shape_rule = "reduce", INPUTS(names, rules), __VA_ARGS__}},
// clang-format on

static const Definition definitions[] = {
#include "ops/reduction/rows.def"
};

static SamebitsStatus infer_outputs(Call *call) {
    call->shape = call->lead->shape;
    return (call->options.has_slicing ? slicing_infer_outputs : shapes_infer_reduced)(call);
}

const BuiltInKind reduction_kind = {.kind = {.name = "reduction",
                                             .has_slices = true,
                                             .bind_inputs = inputs_bind_tensors,
                                             .infer_outputs = infer_outputs,
                                             .adopt_row = reduction_adopt_row,
                                             .export_options = reduction_export_options},
                                    .id = KIND_reduction,
                                    .definitions = definitions,
                                    .count = LENGTH(definitions),
                                    .takes = reduction_takes,
                                    .states = &reduction_states};
