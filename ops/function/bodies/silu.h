/* x / (1 + e^-x). Beyond the limits here, every result is -0 or x. */
#include "ops/math/gate.h"

INLINE Real approximate(Real x) {
    x = real_at_least(x, -110);
    Real limited = real_with_sign_of(real_between(real_magnitude(x), REAL_GATE_FLOOR, 110), x);
    return real_quotient(x, exponential_plus(real_exponential(limited, -LOG2_E), 1));
}

INLINE Pair precisely(Real x) { return pair_divide(pair_of(x), pair_exp_plus(negate(x), 1)); }

#include "ops/math/second_evaluation.h"

#define ESTIMATE_ERROR 0x1p-20f

INLINE Single estimate(Single x) {
    Single magnitude = single_at_most(single_abs(x), 100);
    return single_gated(x, magnitude,
                        scaled_sigmoid(-single_at_least(magnitude, SINGLE_GATE_FLOOR)));
}
