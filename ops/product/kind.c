/* The kind "product": each result comes from a row of one input and a column of the other. */
#include "ops/columns.h"
#include "runtime/arguments/inputs.h"
#include "runtime/arguments/options.h"
#include "runtime/arguments/shapes.h"
#include "runtime/error.h"

static bool is_float(Dtype dtype) { return dtype_format(dtype)->category == CATEGORY_FLOAT; }

static SamebitsStatus require_float(const Call *call, const Tensor *tensor) {
    if (is_float(tensor->dtype))
        return SAMEBITS_OK;
    return FAIL(SAMEBITS_ERROR_TYPE, call->name, "%s has type %s; wanted a float type",
                tensor->name, dtype_name(tensor->dtype));
}

static SamebitsStatus bind_bias(const SamebitsValue *value, Call *call) {
    Tensor *bias = &call->inputs[call->input_count++];
    TRY(tensor_read(call->name, "bias", value, !call->is_query, bias));
    TRY(tensor_require_device(call->name, bias, call->lead));
    return require_float(call, bias);
}

static const Option option_bias = {
    {sizeof(SamebitsOption), "bias",
     "A tensor of floats, broadcast to the result. It is added before the one rounding.",
     SAMEBITS_OPTION_TENSOR, ""},
    bind_bias,
    STAGE_WHOLE,
    NULL};

static const SamebitsOption *const bias_options[] = {&option_bias.declared};
static const char *const names[] = {"x1", "x2"};
static const SamebitsInput *const rules[] = {INPUT_RULE("x1", "data", "own"),
                                             INPUT_RULE("x2", "data", "own")};

// clang-format off
#define OP(op, ...) {0, 0, {.size = sizeof(SamebitsRow), .name = #op, .kind = "product", \
    .shape_rule = "matmul", .cuts = "kept", INPUTS(names, rules), .output_count = 1, \
    .output_type = "real", ROUNDED, .nan = "propagate", .all_nan = "nan", .empty = "0", \
    .signed_zeros = "positive", .sibling = "", .float_laws = NO_LAWS, .integer_laws = NO_LAWS, \
    __VA_ARGS__}},
// clang-format on

static const Definition definitions[] = {
#include "ops/product/rows.def"
};

static SamebitsStatus bind_inputs(const SamebitsValue *values, Call *call) {
    TRY(inputs_bind_own(values, call));
    TRY(require_float(call, &call->inputs[0]));
    return require_float(call, &call->inputs[1]);
}

static SamebitsStatus refuse_shapes(const Call *call, const char *wanted) {
    error_set(call->name, "got x1 of shape ");
    error_append_shape(call->inputs[0].shape, call->inputs[0].rank);
    error_append(", x2 of shape ");
    error_append_shape(call->inputs[1].shape, call->inputs[1].rank);
    error_append("; wanted %s", wanted);
    return SAMEBITS_ERROR_VALUE;
}

/* On the axis that is `back` places from the end; 1 if the tensor lacks it. */
static int64_t extent_from_end(const Tensor *tensor, int back) {
    return back <= tensor->rank ? tensor->shape[tensor->rank - back] : 1;
}

static SamebitsStatus count_outputs(Call *call) {
    if (!shapes_count_elements(call->output_shape, call->output_rank, &call->slice_count))
        return refuse_shapes(call, "a result of at most 2^42 elements");
    int64_t terms;
    if (__builtin_mul_overflow(call->slice_count, call->slice_length, &terms) || terms > INT64_C(1)
                                                                                             << 54)
        return refuse_shapes(call, "at most 2^54 multiplications");
    return SAMEBITS_OK;
}

static SamebitsStatus infer_outputs(Call *call) {
    const Tensor *x1 = &call->inputs[0], *x2 = &call->inputs[1];
    if (x1->rank == 0 || x2->rank == 0)
        return refuse_shapes(call, "at least one axis in each");
    call->slice_length = extent_from_end(x1, 1);
    if (x2->rank == 1 && x2->shape[0] != call->slice_length)
        return refuse_shapes(call, "x2 as long as the last axis of x1");
    if (x2->rank > 1 && extent_from_end(x2, 2) != call->slice_length)
        return refuse_shapes(call, "the second last axis of x2 as long as the last of x1");
    call->output_rank = 0;
    for (int back = call->rank; back > 2; back--) {
        int64_t first = extent_from_end(x1, back), second = extent_from_end(x2, back);
        if (first != second && first != 1 && second != 1)
            return refuse_shapes(call, "axes before the last two that broadcast together");
        call->output_shape[call->output_rank++] = first == 1 ? second : first;
    }
    if (x1->rank > 1)
        call->output_shape[call->output_rank++] = extent_from_end(x1, 2);
    if (x2->rank > 1)
        call->output_shape[call->output_rank++] = extent_from_end(x2, 1);
    call->shape = call->output_shape;
    call->rank = call->output_rank;
    TRY(count_outputs(call));
    if (call->input_count == 2)
        return SAMEBITS_OK;
    return shapes_require_fit(call, &call->inputs[2], "the result's, ", call->shape, call->rank);
}

static bool takes(const SamebitsOp *op, Dtype input) {
    (void)op;
    return is_float(input);
}

const BuiltInKind product_kind = {.kind = {.name = "product",
                                           .has_slices = true,
                                           .bind_inputs = bind_inputs,
                                           .infer_outputs = infer_outputs},
                                  .id = KIND_product,
                                  .definitions = definitions,
                                  .count = LENGTH(definitions),
                                  .takes = takes};
