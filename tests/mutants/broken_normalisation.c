/* Gives the normalisations on the scalar back end the fault that MUTATION names. The rows of a
 * float32 matrix are worked out again, as a careless kernel would, if they are finite and their
 * output is float32. */
#include "matrix.h"

#include <math.h>

typedef struct Rows {
    const char *op;
    const DLTensor *x, *weight, *bias, *out;
    double eps;
    int64_t length;
} Rows;

/* Sums in 113 bits are right for all but the widest ranges, which only their own faults meet. */
#ifdef __SIZEOF_FLOAT128__
typedef __float128 Wide;
#else
typedef long double Wide;
#endif

static bool is_op(const Rows *rows, const char *op) { return strcmp(rows->op, op) == 0; }

static void exponentiate(const Rows *rows, float *values) {
    float greatest = -INFINITY;
    for (int64_t i = 0; i < rows->length; i++)
        greatest = fmaxf(greatest, values[i]);
    double sum = 0;
    for (int64_t i = 0; i < rows->length; i++)
        sum += values[i] = (float)expl(values[i] - greatest);
    for (int64_t i = 0; i < rows->length; i++)
        values[i] /= (float)sum;
}

static float scale_of(const Rows *rows, const float *values, Wide centre) {
    Wide squares = 0;
    for (int64_t i = 0; i < rows->length; i++)
        squares += mutation_is("squares_in_float32") && isinf(values[i] * values[i])
                       ? INFINITY
                       : (values[i] - centre) * (values[i] - centre);
    return (float)(1 / sqrt((double)(squares / rows->length) + rows->eps));
}

static void scale(const Rows *rows, float *values) {
    double sum = 0;
    Wide wide_sum = 0;
    for (int64_t i = 0; i < rows->length && is_op(rows, "layer_norm"); i++) {
        sum += values[i];
        wide_sum += values[i];
    }
    const float mean = (float)(sum / (double)rows->length);
    const float scale = scale_of(rows, values, wide_sum / rows->length);
    for (int64_t i = 0; i < rows->length; i++)
        values[i] = (values[i] - mean) * scale;
}

/* Whether the fault needs the row to be worked out again. A tied r is left to its own fault. */
static bool redoes(const Rows *rows) {
    const bool is_plain = !rows->weight && !rows->bias;
    if (is_op(rows, "softmax"))
        return mutation_is("sum_in_float64");
    if (is_op(rows, "layer_norm"))
        return is_plain && rows->eps == 1e-5 && mutation_is("mean_in_float64");
    return is_op(rows, "rms_norm") && is_plain &&
           (mutation_is("scale_in_float64") ||
            (rows->eps == 1e-5 && mutation_is("squares_in_float32")));
}

/* `values` holds the row of x from before the call. */
static void break_row(const Rows *rows, int64_t row, float *values) {
    bool is_finite = true;
    for (int64_t i = 0; i < rows->length; i++)
        is_finite &= isfinite(values[i]) != 0;
    if (is_finite && redoes(rows))
        (is_op(rows, "softmax") ? exponentiate : scale)(rows, values);
    for (int64_t i = 0; i < rows->length; i++) {
        float value = is_finite && redoes(rows) ? values[i] : load(rows->out, row, i);
        if (mutation_is("fuse_the_bias") && rows->bias)
            value = fmaf(value, load(rows->weight, row, i), load(rows->bias, row, i));
        if (mutation_is("flush_subnormals") && fpclassify(value) == FP_SUBNORMAL)
            value = 0;
        if (mutation_is("positive_zero") && value == 0)
            value = 0;
        if (mutation_is("wrong_tail") && i == 50256)
            value = nextafterf(value, INFINITY);
        value = isnan(value) ? NAN : value; /* the sign of a NaN is not the fault */
        memcpy(place(rows->out, row, i), &value, sizeof value);
    }
}

static const DLTensor *tensor_or_null(SamebitsValue value) {
    return value.type == SAMEBITS_VALUE_TENSOR ? value.as.tensor : NULL;
}

static bool names_last_axis(const DLTensor *axes) {
    return axes && axes->shape[0] == 1 && llabs(*(const int64_t *)axes->data) == 1;
}

/* The tool passes every option: the axes, and then any weight, bias and eps. */
SamebitsStatus samebits_call(const SamebitsOp *op, const SamebitsContext *context,
                             const SamebitsValue *arguments, int32_t count, SamebitsValue *result) {
    enum { X, AXES, WEIGHT, BIAS, MOST_ARGUMENTS = 6 };
    Rows rows = {samebits_op_row(op)->name, arguments[X].as.tensor,
                 .out = arguments[count - 1].as.tensor, .eps = 1e-5};
    if (!is_for_scalar(context) || !is_matrix(rows.x) || !is_matrix(rows.out) ||
        !names_last_axis(tensor_or_null(arguments[AXES])))
        return REAL(samebits_call)(op, context, arguments, count, result);
    SamebitsValue changed[MOST_ARGUMENTS];
    memcpy(changed, arguments, (size_t)count * sizeof *changed);
    rows.length = rows.x->shape[1];
    rows.weight = count > WEIGHT + 1 ? tensor_or_null(arguments[WEIGHT]) : NULL;
    rows.bias = count == MOST_ARGUMENTS ? tensor_or_null(arguments[BIAS]) : NULL;
    if (arguments[count - 2].type == SAMEBITS_VALUE_FLOAT)
        rows.eps = arguments[count - 2].as.real;
    if (mutation_is("eps_in_float32") && arguments[count - 2].type == SAMEBITS_VALUE_FLOAT)
        changed[count - 2].as.real = fmin((float)rows.eps, 1e308);
    if (mutation_is("fuse_the_bias")) {
        if (!rows.weight || !rows.bias || !is_float32(rows.weight) || !is_float32(rows.bias) ||
            rows.weight == rows.out || rows.bias == rows.out)
            return REAL(samebits_call)(op, context, arguments, count, result);
        changed[WEIGHT] = changed[BIAS] = (SamebitsValue){0};
    }

    const int64_t total = rows.x->shape[0] * rows.length;
    float *values = calloc((size_t)total + 1, sizeof *values);
    if (!values)
        abort();
    for (int64_t i = 0; i < total; i++)
        values[i] = load(rows.x, i / rows.length, i % rows.length);
    SamebitsStatus status = REAL(samebits_call)(op, context, changed, count, result);
    if (mutation_is("read_after_writing"))
        status = REAL(samebits_call)(op, context, changed, count, result);
    for (int64_t row = 0; row < rows.x->shape[0]; row++)
        break_row(&rows, row, values + (row * rows.length));
    if (mutation_is("overrun") && !rows.out->strides && total > 0)
        place(rows.out, rows.x->shape[0] - 1, rows.length - 1)[4] ^= 1;
    free(values);
    return status;
}
