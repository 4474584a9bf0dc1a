/* e^x - 1. Beyond the limits here, every result is -1 or infinite. */
#include "ops/math/exponential.h"

INLINE Real approximate(Real x) {
    return exponential_plus(real_exponential(real_between(x, -20, 89), LOG2_E), -1);
}

INLINE Pair precisely(Real x) { return pair_exp_plus(x, -1); }

#include "ops/math/second_evaluation.h"

#define ESTIMATE_ERROR 0x1p-21f

/* It works out half the result, since 2^128 is no Single. */
INLINE Single estimate(Single x) {
    SingleExponential e = single_exponential(zero_if_tiny(single_between(x, -20, 89)), -1);
    Single half = single_fma(e.power, e.excess, -(single_of(0.5f) - e.power));
    return unless_tiny(x, half + half, x);
}
