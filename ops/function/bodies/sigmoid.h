/* 1 / (1 + e^-x). Beyond the limits here, every result is 0 or 1. */
#include "ops/math/gate.h"

OUT_OF_LINE Real precisely(Real x) {
    return odd_real(pair_divide(pair_of(real_of(1)), pair_exp_plus(negate(x), 1)));
}

INLINE Real evaluate(Real x) {
    x = real_between(x, -110, 20);
    Real divisor = exponential_plus(real_exponential(x, -LOG2_E), 1);
    return decided(real_quotient(real_of(1), divisor), precisely, x);
}

#define ESTIMATE_ERROR 0x1p-20f

INLINE Single estimate(Single x) {
    return single_product_of_small(scaled_sigmoid(zero_if_tiny(single_between(x, -100, 20))),
                                   single_of(GATE_UNIT));
}
