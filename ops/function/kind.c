#include "ops/function/kind.h"

#include "ops/columns.h"
#include "runtime/arguments/inputs.h"
#include "runtime/arguments/shapes.h"

static const char *const names[] = {"x"};
static const SamebitsInput *const rules[] = {INPUT_RULE("x", "data", "shared")};

// clang-format off
#define OP(op, ...) {FUNCTION_##op, 0, {.size = sizeof(SamebitsRow), .name = #op, \
    .kind = "function", .shape_rule = "broadcast", .cuts = "kept", INPUTS(names, rules), \
    .output_count = 1, .output_type = "input", ROUNDED, .computes = #op, .nan = "propagate", \
    .all_nan = "nan", .empty = "", .sibling = "", .float_laws = NO_LAWS, .integer_laws = NO_LAWS, \
    __VA_ARGS__}},
// clang-format on

static const Definition definitions[] = {
#include "ops/function/rows.def"
};

/* The types whose every value can be tried. */
static bool takes(const SamebitsOp *op, Dtype input) {
    (void)op;
    return input == DTYPE_FLOAT16 || input == DTYPE_BFLOAT16 || input == DTYPE_FLOAT32;
}

const BuiltInKind function_kind = {.kind = {.name = "function",
                                            .works_in_place = true,
                                            .bind_inputs = inputs_bind_shared,
                                            .infer_outputs = shapes_infer_broadcast},
                                   .id = KIND_function,
                                   .definitions = definitions,
                                   .count = LENGTH(definitions),
                                   .takes = takes};
