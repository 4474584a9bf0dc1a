/* The kind "binary_reduction": each result comes from the same slice of two inputs, which are
 * broadcast together and may differ in type. Its folds run in the loops of ops/reduction. */
#include "ops/columns.h"
#include "ops/reduction/build.h"
#include "ops/reduction/options.h"
#include "runtime/arguments/inputs.h"
#include "runtime/arguments/shapes.h"
#include "runtime/error.h"

#include <inttypes.h>

static const char *const names[] = {"x1", "x2"};
static const SamebitsInput *const rules[] = {INPUT_RULE("x1", "data", "own"),
                                             INPUT_RULE("x2", "data", "own")};
static const char *const weighted_names[] = {"x", "weights"};
static const SamebitsInput *const weighted_rules[] = {INPUT_RULE("x", "data", "own"),
                                                      INPUT_RULE("weights", "data", "own")};

#define AXES &option_axis.declared, &option_keepdims.declared
static const SamebitsOption *const plain_options[] = {AXES, &option_where.declared};
static const SamebitsOption *const covariance_options[] = {AXES, &option_where.declared,
                                                           &option_correction.declared};
static const SamebitsOption *const term_options[] = {
    &option_last_axis.declared, &option_keepdims.declared, &option_where.declared,
    &option_initial.declared, &option_accumulate.declared};

// clang-format off
/* The columns that several rows share. */
#define PAIRED INPUTS(names, rules)
#define WEIGHTED INPUTS(weighted_names, weighted_rules)
#define STATISTIC(list) OPTIONS(list), ROUNDED, .output_type = "real", .all_nan = "nan", \
    .empty = "nan", .signed_zeros = "positive"

#define OP(op, family, flags, ...) {family, flags, {.size = sizeof(SamebitsRow), .name = #op, \
    .kind = "binary_reduction", .shape_rule = "reduce", .cuts = "states", \
    .output_count = 1, .float_laws = NO_LAWS, .integer_laws = NO_LAWS, __VA_ARGS__}},
// clang-format on

static const Definition definitions[] = {
#include "ops/binary_reduction/rows.def"
};

/* Gives the vector trailing axes of extent 1, so that it is broadcast along `axis` of `other`. */
static SamebitsStatus lay_along(Call *call, Tensor *vector, const Tensor *other, int axis) {
    int64_t length = vector->shape[0], extent = other->shape[axis];
    if (length != extent && length != 1 && extent != 1) {
        error_set(call->name,
                  "%s has %" PRId64 " elements; wanted as many as axis %d of %s, whose shape is ",
                  vector->name, length, axis, other->name);
        error_append_shape(other->shape, other->rank);
        return SAMEBITS_ERROR_VALUE;
    }
    vector->rank = other->rank - axis;
    vector->shape = call->widened_shape;
    call->widened_shape[0] = length;
    for (int i = 1; i < vector->rank; i++) {
        call->widened_shape[i] = 1;
        vector->strides[i] = 0;
    }
    return SAMEBITS_OK;
}

/* Counted from the front, one number would mean different axes in inputs of unequal rank. */
static SamebitsStatus line_up(Call *call) {
    int lower = call->inputs[1].rank < call->inputs[0].rank;
    Tensor *low = &call->inputs[lower];
    const Tensor *high = &call->inputs[1 - lower];
    if (low->rank == high->rank)
        return SAMEBITS_OK;
    uint64_t all = UINT64_MAX >> (64 - call->rank), axes = call->options.axes & all;
    if (low->rank == 1 && __builtin_popcountll(axes) == 1)
        return lay_along(call, low, high, __builtin_ctzll(axes));
    if (!call->options.has_front_axis || axes == all)
        return SAMEBITS_OK;
    return FAIL(SAMEBITS_ERROR_VALUE, call->name,
                "%s has rank %d and %s has rank %d, so an axis counted from the front is "
                "ambiguous; wanted negative axes, or all",
                low->name, low->rank, high->name, high->rank);
}

static SamebitsStatus infer_outputs(Call *call) {
    TRY(line_up(call));
    TRY(shapes_broadcast(call, call->common_shape));
    return shapes_infer_reduced(call);
}

const BuiltInKind binary_reduction_kind = {.kind = {.name = "binary_reduction",
                                                    .has_slices = true,
                                                    .bind_inputs = inputs_bind_own,
                                                    .infer_outputs = infer_outputs,
                                                    .export_options = reduction_export_options},
                                           .id = KIND_binary_reduction,
                                           .definitions = definitions,
                                           .count = LENGTH(definitions),
                                           .takes = reduction_takes,
                                           .states = &reduction_states};
