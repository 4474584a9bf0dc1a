/* The steps whose inputs are broadcast together, and which the library has no op for. */

#include "step.h"

enum { MOST_OPERANDS = 3 };

/* Writes `count` adjacent results. Each input moves on by its stride, in bytes. */
typedef void RowFunction(char *out, size_t bytes, const char *const *in, const size_t *strides,
                         int64_t count);

static OrtStatus *broadcast_shape(const Step *step, const Operand *inputs, int64_t *shape,
                                  int32_t rank) {
    for (int32_t back = 1; back <= rank; back++) {
        int64_t *extent = &shape[rank - back];
        *extent = 1;
        for (const Operand *x = inputs; x < inputs + step->least_inputs; x++) {
            int64_t own = back <= x->tensor.ndim ? x->shape[x->tensor.ndim - back] : 1;
            if (own != 1 && *extent != 1 && own != *extent)
                return refuse(&step->host, "the extents %lld and %lld cannot be broadcast",
                              (long long)*extent, (long long)own);
            *extent = own == 1 ? *extent : own;
        }
    }
    return NULL;
}

/* In bytes, along the result's axis that is `back` from the end. */
static size_t stride_of(const Operand *x, int32_t back) {
    int32_t axis = x->tensor.ndim - back;
    return axis < 0 || x->shape[axis] == 1 ? 0
                                           : (size_t)elements_from(x, axis + 1) * element_bytes(x);
}

/* The result must have the type of the last input. */
static OrtStatus *map_rows(const Step *step, OrtKernelContext *context, const Operand *inputs,
                           RowFunction *function) {
    int count = step->least_inputs;
    int32_t rank = 0;
    int64_t shape[SAMEBITS_MAX_RANK];
    for (int i = 0; i < count; i++)
        rank = inputs[i].tensor.ndim > rank ? inputs[i].tensor.ndim : rank;
    TRY(broadcast_shape(step, inputs, shape, rank));
    Operand output;
    TRY(make_output(&step->host, context, shape, rank, &output));
    if (output.type != inputs[count - 1].type)
        return refuse(&step->host, "the result is %s; wanted %s", output.type->name,
                      inputs[count - 1].type->name);

    size_t strides[SAMEBITS_MAX_RANK][MOST_OPERANDS] = {0}, bytes = element_bytes(&output);
    for (int32_t back = 1; back <= rank; back++)
        for (int i = 0; i < count; i++)
            strides[back - 1][i] = stride_of(&inputs[i], back);
    int64_t length = rank ? shape[rank - 1] : 1, total = elements_from(&output, 0);
    for (int64_t start = 0; start < total; start += length) {
        const char *in[MOST_OPERANDS] = {inputs[0].tensor.data, inputs[1].tensor.data,
                                         inputs[count - 1].tensor.data};
        int64_t rest = start / length;
        for (int32_t back = 2; back <= rank; rest /= shape[rank - back], back++)
            for (int i = 0; i < count; i++)
                in[i] += (size_t)(rest % shape[rank - back]) * strides[back - 1][i];
        function((char *)output.tensor.data + (size_t)start * bytes, bytes, in, strides[0], length);
    }
    return NULL;
}

static void select_row(char *out, size_t bytes, const char *const *in, const size_t *strides,
                       int64_t count) {
    for (size_t i = 0; i < (size_t)count; i++) {
        int chosen = 1 + !in[0][i * strides[0]];
        copy_bytes(out + i * bytes, in[chosen] + i * strides[chosen], bytes);
    }
}

OrtStatus *step_select(const Step *step, OrtKernelContext *context, Operand *inputs) {
    if (inputs[0].tensor.dtype.code != kDLBool || inputs[1].type != inputs[2].type)
        return refuse(&step->host, "the inputs are %s, %s and %s; wanted bool and two of one type",
                      inputs[0].type->name, inputs[1].type->name, inputs[2].type->name);
    return map_rows(step, context, inputs, select_row);
}

/* A negative exponent gives the quotient's whole part, which is 0 unless the base is 1 or -1. */
static uint64_t integer_power(int64_t base, int64_t exponent) {
    uint64_t power = exponent >= 0 || base == 1 || base == -1, square = (uint64_t)base;
    for (uint64_t bits = (uint64_t)exponent; bits; bits >>= 1, square *= square)
        power *= bits & 1 ? square : 1;
    return power;
}

static void power_row(char *out, size_t bytes, const char *const *in, const size_t *strides,
                      int64_t count) {
    for (size_t i = 0; i < (size_t)count; i++) {
        uint64_t power = integer_power(*(const int64_t *)(in[0] + i * strides[0]),
                                       *(const int64_t *)(in[1] + i * strides[1]));
        copy_bytes(out + i * bytes, &power, sizeof power);
    }
}

OrtStatus *step_integer_power(const Step *step, OrtKernelContext *context, Operand *inputs) {
    if (!is_int64(&inputs[0]) || !is_int64(&inputs[1]))
        return refuse(&step->host, "the inputs are %s and %s; wanted int64", inputs[0].type->name,
                      inputs[1].type->name);
    return map_rows(step, context, inputs, power_row);
}
