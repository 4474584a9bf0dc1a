/* Gives matmul on the scalar back end the fault that MUTATION names. They touch only products of
 * two float32 matrices into a third. */
#include "matrix.h"

#include <math.h>

enum { X1, X2, BIAS, OUT, ARGUMENT_COUNT };

static float broken_result(const SamebitsValue *arguments, int64_t row, int64_t column) {
    const DLTensor *x1 = arguments[X1].as.tensor, *x2 = arguments[X2].as.tensor;
    const DLTensor *out = arguments[OUT].as.tensor;
    const float result = load(out, row, column);
    double sum = 0;
    bool has_zero_times_infinity = false;
    for (int64_t i = 0; i < x1->shape[1]; i++) {
        const float a = load(x1, row, i), b = load(x2, i, column);
        sum += (double)a * b;
        has_zero_times_infinity |= (a == 0 && isinf(b)) || (isinf(a) && b == 0);
    }
    const bool has_bias = arguments[BIAS].type != SAMEBITS_VALUE_NONE;
    if (mutation_is("add_in_float64") && !has_bias && isfinite(sum))
        return (float)sum;
    if (mutation_is("pass_over_zeros") && has_zero_times_infinity)
        return 0;
    if (mutation_is("flush_subnormals") && fpclassify(result) == FP_SUBNORMAL)
        return 0;
    if (mutation_is("one_wrong_result") && row == 8 && column == 517)
        return nextafterf(result, INFINITY);
    return result;
}

SamebitsStatus samebits_call(const SamebitsOp *op, const SamebitsContext *context,
                             const SamebitsValue *arguments, int32_t count, SamebitsValue *result) {
    if (!is_for_scalar(context) || count != ARGUMENT_COUNT || !is_matrix(arguments[X1].as.tensor) ||
        !is_matrix(arguments[X2].as.tensor) || !is_matrix(arguments[OUT].as.tensor))
        return REAL(samebits_call)(op, context, arguments, count, result);

    SamebitsValue changed[ARGUMENT_COUNT];
    memcpy(changed, arguments, sizeof changed);
    const bool adds_bias_late = mutation_is("round_before_the_bias") &&
                                arguments[BIAS].type != SAMEBITS_VALUE_NONE &&
                                is_float32(arguments[BIAS].as.tensor);
    if (adds_bias_late)
        changed[BIAS] = (SamebitsValue){0};
    const SamebitsStatus status = REAL(samebits_call)(op, context, changed, count, result);
    const DLTensor *out = arguments[OUT].as.tensor;
    for (int64_t row = 0; row < out->shape[0]; row++) {
        for (int64_t column = 0; column < out->shape[1]; column++) {
            float value = broken_result(arguments, row, column);
            if (adds_bias_late)
                value += load(arguments[BIAS].as.tensor, row, column);
            value = isnan(value) ? NAN : value; /* the sign of a NaN is not the fault */
            memcpy(place(out, row, column), &value, 4);
        }
    }
    if (mutation_is("overrun") && !out->strides && out->shape[0] > 1 && out->shape[1] > 1)
        place(out, out->shape[0] - 1, out->shape[1] - 1)[4] ^= 1;
    return status;
}
