/* log(1 + x). */
#include "ops/math/logarithm.h"

/* 1 + x is exact unless x is tiny, or so large that the 1 does not matter. For a small x, the odd
 * sum is of x itself and the higher powers: x - x^2 / 2 can be very close to a tie. */
INLINE Real evaluate(Real x) {
    Real sum = x + real_of(1);
    Logarithm l = logarithm_of(sum);
    Mask is_small = real_abs(x) < real_of(0x1p-7);
    Real rest = real_select(is_small, x, l.rest);
    Real slope = real_fma(rest, real_polynomial(TERMS(real_log_curve), rest),
                          real_select(is_small, real_of(0), real_of(1)));
    Real y = odd_sum(real_select(is_small, x, l.head), real_fma(rest, slope, l.tail));
    return unless_log_is_special(sum, real_with_sign_of(y, x)); /* which changes only that of -0 */
}

#define ESTIMATE_ERROR 0x1p-20f

INLINE Single estimate(Single x) {
    Single excess = zero_if_tiny(x);
    return unless_tiny(x, single_log(excess + single_of(1), excess), x);
}
