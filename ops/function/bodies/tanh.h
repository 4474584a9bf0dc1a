/* tanh x = t / (t + 2), where t = e^(2x) - 1. From 10 on it rounds to 1, and in 16 bits from 4.625.
 */
#include "ops/math/exponential.h"

INLINE Real approximate(Real x) {
    Real t = exponential_plus(real_exponential(real_between(x, -10, 10), 2 * LOG2_E), -1);
    return real_quotient(t, t + real_of(2));
}

INLINE Pair precisely(Real x) {
    Pair t = pair_exp_plus(x + x, -1);
    return pair_divide(t, pair_add(t, pair_of(real_of(2))));
}

#include "ops/math/second_evaluation.h"

#define ESTIMATE_ERROR 0x1p-21f

INLINE Single estimate(Single x) {
    Single limited = zero_if_tiny(single_between(x, -4.625f, 4.625f)), square = limited * limited;
    Single slope = SINGLE_RATIO(single_tanh_slope, square);
    return unless_tiny(x, limited * slope, x);
}
