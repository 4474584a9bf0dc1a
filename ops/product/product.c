#include "ops/product/product.h"

#include "runtime/call.h"

static void lay_out_exact_sum(Product *product) {
    Rule *rule = &product->rule;
    int lowest = lowest_exponent(&rule->input) + lowest_exponent(&rule->second_input);
    int limit = exponent_limit(&rule->input) + exponent_limit(&rule->second_input);
    if (product->bias.bytes) {
        lowest = (int)smaller(lowest, lowest_exponent(&product->bias));
        limit = (int)larger(limit, exponent_limit(&product->bias));
    }
    exact_lay_out_sum(rule, lowest, limit, false);
}

/* One axis of the result, with the strides of the operands that have the result's shape. */
static Axis result_axis(const Call *call, int axis) {
    Axis described = {.extent = call->output_shape[axis]};
    if (call->input_count > PRODUCT_BIAS)
        described.stride.of[PRODUCT_BIAS] =
            broadcast_stride(&call->inputs[PRODUCT_BIAS], call->output_rank, axis);
    int64_t contiguous = dtype_format(call->output_dtype)->bytes;
    for (int later = axis + 1; later < call->output_rank; later++)
        contiguous *= call->output_shape[later];
    described.stride.of[PRODUCT_OUT] = call->is_query ? contiguous : call->outputs[0].strides[axis];
    return described;
}

/* Returns whether it could make the batch axis part of the lines of a factor. */
static bool join_to_lines(Product *product, const Axis *axis) {
    for (int factor = 0; factor < 2; factor++) {
        Axis *lines = &product->lines[factor];
        if (axis->stride.of[1 - factor] != 0)
            continue;
        int64_t extent = lines->extent * axis->extent;
        if (lines->extent == 1 || axis_continues(axis, lines))
            *lines = *axis;
        else if (!axis_continues(lines, axis))
            continue;
        lines->extent = extent;
        return true;
    }
    return false;
}

static void describe_axes(const Call *call, Product *product) {
    int axis = call->output_rank;
    product->inner = (Axis){.extent = call->slice_length};
    for (int factor = 1; factor >= 0; factor--) {
        const Tensor *input = &call->inputs[factor];
        bool is_vector = input->rank == 1;
        product->inner.stride.of[factor] = input->strides[is_vector ? 0 : input->rank - 1 - factor];
        product->lines[factor] = is_vector ? (Axis){.extent = 1} : result_axis(call, --axis);
        if (!is_vector)
            product->lines[factor].stride.of[factor] = input->strides[input->rank - 2 + factor];
    }
    int rank = 0, rank_of_stacks = axis + 2;
    product->batch_count = 1;
    while (axis-- > 0) {
        Axis batch = result_axis(call, axis);
        for (int factor = 0; factor < 2; factor++)
            batch.stride.of[factor] = broadcast_stride(&call->inputs[factor], rank_of_stacks, axis);
        if (batch.extent == 1 || join_to_lines(product, &batch))
            continue;
        product->batch[rank++] = batch;
        product->batch_count *= batch.extent;
    }
    product->batch_rank = plan_join(product->batch, rank);
}

void product_prepare(const Call *call, Product *product) {
    bool has_bias = call->input_count > PRODUCT_BIAS;
    rule_from_call(call, &product->rule);
    product->rule.input = *dtype_format(call->inputs[0].dtype);
    product->rule.second_input = *dtype_format(call->inputs[1].dtype);
    product->bias = has_bias ? *dtype_format(call->inputs[PRODUCT_BIAS].dtype) : (Format){0};
    lay_out_exact_sum(product);
    for (int operand = 0; operand < PRODUCT_OUT; operand++)
        product->data[operand] = operand < call->input_count ? call->inputs[operand].data : NULL;
    product->data[PRODUCT_OUT] = call->is_query ? NULL : call->outputs[0].data;
    describe_axes(call, product);
}

#define SWAP(a, b)                                                                                 \
    do {                                                                                           \
        __typeof__(a) first = (a);                                                                 \
        (a) = (b);                                                                                 \
        (b) = first;                                                                               \
    } while (0)

static void swap_strides(Axis *axis) { SWAP(axis->stride.of[0], axis->stride.of[1]); }

void product_swap_factors(Product *product) {
    SWAP(product->rule.input, product->rule.second_input);
    SWAP(product->data[0], product->data[1]);
    SWAP(product->lines[0], product->lines[1]);
    swap_strides(&product->lines[0]);
    swap_strides(&product->lines[1]);
    swap_strides(&product->inner);
    for (int i = 0; i < product->batch_rank; i++)
        swap_strides(&product->batch[i]);
}
