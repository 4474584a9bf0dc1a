/* 1 / (1 + e^-x). Beyond the limits here, every result is 0 or 1. */
#include "ops/math/gate.h"

INLINE Real approximate(Real x) {
    RealExponential e = real_exponential(real_between(x, -110, 20), -LOG2_E);
    return real_quotient(real_of(1), exponential_plus(e, 1));
}

INLINE Pair precisely(Real x) {
    return pair_divide(pair_of(real_of(1)), pair_exp_plus(negate(x), 1));
}

#include "ops/math/second_evaluation.h"

#define ESTIMATE_ERROR 0x1p-20f

INLINE Single estimate(Single x) {
    return single_product_of_small(scaled_sigmoid(zero_if_tiny(single_between(x, -100, 20))),
                                   single_of(GATE_UNIT));
}
