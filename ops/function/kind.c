#include "ops/function/kind.h"

#include "ops/columns.h"
#include "runtime/arguments/inputs.h"
#include "runtime/arguments/shapes.h"

static const char *const one_name[] = {"x"};
static const SamebitsInput *const one_rule[] = {INPUT_RULE("x", "data", "shared")};
static const char *const two_names[] = {"x1", "x2"};
static const SamebitsInput *const two_rules[] = {INPUT_RULE("x1", "data", "shared"),
                                                 INPUT_RULE("x2", "data", "shared")};

// clang-format off
#define ONE_INPUT INPUTS(one_name, one_rule), .nan = "propagate"
#define TWO_INPUTS INPUTS(two_names, two_rules)
#define OP(op, ...) {FUNCTION_##op, 0, {.size = sizeof(SamebitsRow), .name = #op, \
    .kind = "function", .shape_rule = "broadcast", .cuts = "kept", \
    .output_count = 1, .output_type = "input", ROUNDED, .computes = #op, \
    .all_nan = "nan", .empty = "", .sibling = "", .float_laws = NO_LAWS, .integer_laws = NO_LAWS, \
    __VA_ARGS__}},
// clang-format on

static const Definition definitions[] = {
#include "ops/function/rows.def"
};

/* The types whose every value can be tried, and float64 where IEEE has an instruction. */
static bool takes(const SamebitsOp *op, Dtype input) {
    if (input == DTYPE_FLOAT64)
        return definition_of(op)->body == FUNCTION_sqrt;
    return dtype_fits_float32(input);
}

const BuiltInKind function_kind = {.kind = {.name = "function",
                                            .works_in_place = true,
                                            .bind_inputs = inputs_bind_shared,
                                            .infer_outputs = shapes_infer_broadcast},
                                   .id = KIND_function,
                                   .definitions = definitions,
                                   .count = LENGTH(definitions),
                                   .takes = takes};
