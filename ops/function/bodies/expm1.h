/* e^x - 1. Beyond the limits here, every result is -1 or infinite. */
#include "ops/math/exponential.h"

OUT_OF_LINE Real precisely(Real x) { return odd_real(pair_exp_plus(x, -1)); }

INLINE Real evaluate(Real x) {
    x = real_between(x, -20, 89);
    return decided(exponential_plus(real_exponential(x, LOG2_E), -1), precisely, x);
}

#define ESTIMATE_ERROR 0x1p-21f

/* It works out half the result, since 2^128 is no Single. */
INLINE Single estimate(Single x) {
    SingleExponential e = single_exponential(zero_if_tiny(single_between(x, -20, 89)), -1);
    Single half = single_fma(e.power, e.excess, -(single_of(0.5f) - e.power));
    return unless_tiny(x, half + half, x);
}
