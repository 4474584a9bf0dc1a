/* x / (1 + e^-x). Beyond the limits here, every result is -0 or x. */
#include "ops/math/gate.h"

OUT_OF_LINE Real precisely(Real x) {
    return odd_real(pair_divide(pair_of(x), pair_exp_plus(negate(x), 1)));
}

INLINE Real evaluate(Real x) {
    x = real_at_least(x, -110);
    Real limited = real_with_sign_of(real_between(real_abs(x), REAL_GATE_FLOOR, 110), x);
    Real divisor = exponential_plus(real_exponential(limited, -LOG2_E), 1);
    return decided(real_quotient(x, divisor), precisely, x);
}

#define ESTIMATE_ERROR 0x1p-20f

INLINE Single estimate(Single x) {
    Single magnitude = single_at_most(single_abs(x), 100);
    return single_gated(x, magnitude,
                        scaled_sigmoid(-single_at_least(magnitude, SINGLE_GATE_FLOOR)));
}
