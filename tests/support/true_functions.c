#include "tests/support/true_functions.h"

#include <math.h>
#include <string.h>

/* Of the steps before the last. A float32 argument gives no value within 2^-100 of a tie, but for
 * those that `gated` takes care of. */
enum { STEP_BITS = 128 };

/* C23 gives -inf for -0, and MPFR +inf. */
static int exact_rsqrt(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
    return mpfr_zero_p(x) ? mpfr_ui_div(result, 1, x, rounding)
                          : mpfr_rec_sqrt(result, x, rounding);
}

static int exact_sigmoid(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
    MPFR_DECL_INIT(step, STEP_BITS);
    mpfr_neg(step, x, MPFR_RNDN);
    mpfr_exp(step, step, MPFR_RNDN);
    mpfr_add_ui(step, step, 1, MPFR_RNDN);
    return mpfr_ui_div(result, 1, step, rounding);
}

/* A gate is 1 + odd(x), and rises from 0 to 2. This sets `value` to the gate, or to its odd part.
 */
typedef void Gate(mpfr_ptr value, mpfr_srcptr x, int only_odd_part);

static void logistic_gate(mpfr_ptr value, mpfr_srcptr x, int only_odd_part) {
    if (only_odd_part) {
        mpfr_div_2ui(value, x, 1, MPFR_RNDN);
        mpfr_tanh(value, value, MPFR_RNDN);
    } else {
        exact_sigmoid(value, x, MPFR_RNDN);
        mpfr_mul_2ui(value, value, 1, MPFR_RNDN);
    }
}

static void normal_gate(mpfr_ptr value, mpfr_srcptr x, int only_odd_part) {
    mpfr_sqrt_ui(value, 2, MPFR_RNDN);
    mpfr_div(value, x, value, MPFR_RNDN);
    if (only_odd_part) {
        mpfr_erf(value, value, MPFR_RNDN);
    } else {
        mpfr_neg(value, value, MPFR_RNDN);
        mpfr_erfc(value, value, MPFR_RNDN);
    }
}

/* x / 2 times the gate. Half of a tiny x can be a tie, which only the odd part breaks. Beyond 200
 * in magnitude, every result rounds to x or to -0. */
static int gated(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding, Gate *gate) {
    if (mpfr_nan_p(x) || mpfr_zero_p(x) || mpfr_cmp_si(x, 200) > 0)
        return mpfr_set(result, x, rounding);
    if (mpfr_cmp_si(x, -200) < 0)
        return mpfr_set_d(result, -0.0, rounding);
    MPFR_DECL_INIT(half, STEP_BITS);
    MPFR_DECL_INIT(factor, STEP_BITS);
    int is_small = mpfr_get_exp(x) <= 0;
    mpfr_div_2ui(half, x, 1, MPFR_RNDN);
    gate(factor, x, is_small);
    return is_small ? mpfr_fma(result, half, factor, half, rounding)
                    : mpfr_mul(result, half, factor, rounding);
}

static int exact_silu(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
    return gated(result, x, rounding, logistic_gate);
}

static int exact_gelu(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
    return gated(result, x, rounding, normal_gate);
}

static double rsqrt_of(double x) { return 1 / sqrt(x); }
static double sigmoid_of(double x) { return 1 / (1 + exp(-x)); }
static double silu_of(double x) { return x == -INFINITY ? -0.0 : x * sigmoid_of(x); }
static double gelu_of(double x) { return x == -INFINITY ? -0.0 : x / 2 * erfc(-x * M_SQRT1_2); }

#define ONE_INPUT(name, exact, approximate)                                                        \
    { #name, exact, approximate, NULL, NULL }

const TrueFunction true_functions[] = {
    ONE_INPUT(exp, mpfr_exp, exp),
    ONE_INPUT(expm1, mpfr_expm1, expm1),
    ONE_INPUT(log, mpfr_log, log),
    ONE_INPUT(log1p, mpfr_log1p, log1p),
    ONE_INPUT(sin, mpfr_sin, sin),
    ONE_INPUT(cos, mpfr_cos, cos),
    ONE_INPUT(tanh, mpfr_tanh, tanh),
    ONE_INPUT(erf, mpfr_erf, erf),
    ONE_INPUT(sqrt, mpfr_sqrt, sqrt),
    ONE_INPUT(rsqrt, exact_rsqrt, rsqrt_of),
    ONE_INPUT(sigmoid, exact_sigmoid, sigmoid_of),
    ONE_INPUT(silu, exact_silu, silu_of),
    ONE_INPUT(gelu, exact_gelu, gelu_of),
    {"pow", NULL, NULL, mpfr_pow, pow},
};
const int true_function_count = sizeof true_functions / sizeof *true_functions;

const TrueFunction *true_function_named(const char *name) {
    for (int i = 0; i < true_function_count; i++)
        if (strcmp(true_functions[i].name, name) == 0)
            return &true_functions[i];
    return NULL;
}

int true_value(const TrueFunction *function, mpfr_ptr result, double x, double y,
               mpfr_rnd_t rounding) {
    MPFR_DECL_INIT(first, 53);
    MPFR_DECL_INIT(second, 53);
    mpfr_set_d(first, x, MPFR_RNDN);
    if (function->exact)
        return function->exact(result, first, rounding);
    mpfr_set_d(second, y, MPFR_RNDN);
    return function->exact_of_two(result, first, second, rounding);
}
