/* x P(x), where P is the normal distribution. Beyond the limits here, every result is -0 or x.
 *
 * P(-a) is e^(-a^2 / 2) times a ratio of polynomials in a, which keeps the negative tail accurate.
 * The square of a float32 is exact as a Real, and that of a 16-bit number as a Single. */
#include "ops/math/gate.h"

INLINE Real approximate(Real x) {
    Real a = real_between(real_magnitude(x), REAL_GATE_FLOOR, 14.5f);
    RealExponential e = real_exponential(a * a, -LOG2_E / 2);
    Real tail = real_fma(e.power, e.excess, e.power) * REAL_RATIO(real_normal_tail, a);
    return real_at_least(x, -14.5f) * real_select(x < real_of(0), tail, real_of(1) - tail);
}

INLINE Pair precisely(Real x) {
    Pair tail = pair_multiply(pair_exp_plus(x * x * real_of(-0.5), 0),
                              PAIR_RATIO(pair_normal_tail, pair_of(real_abs(x))));
    Pair lost = pair_multiply(tail, pair_of(negate(real_abs(x))));
    return pair_add(pair_of(real_max(x, real_of(0))), lost);
}

#include "ops/math/second_evaluation.h"

#define ESTIMATE_ERROR 0x1.4p-20f

INLINE Single estimate(Single x) {
    Single magnitude = single_at_most(single_abs(x), 13.75f);
    Single a = single_at_least(magnitude, SINGLE_GATE_FLOOR / 2);
    Single density = single_scaled_exp(a * a * single_of(-0.5f), GATE_SHIFT);
    return single_gated(x, magnitude, density * SINGLE_RATIO(single_normal_tail, a));
}
