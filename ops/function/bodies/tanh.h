/* tanh x = t / (t + 2), where t = e^(2|x|) - 1, with the sign of x. From 10 on it rounds to 1. */
#include "ops/math/exponential.h"

INLINE Real evaluate(Real x) {
    Real magnitude = real_min(real_of(10), real_abs(x));
    RealExponential e = real_exponential(magnitude + magnitude);
    Real t = real_fma(e.power, e.excess, e.power - real_of(1));
    return real_with_bits(bits_of(real_divide(t, t + real_of(2))) | (bits_of(x) & INT64_MIN));
}

INLINE Single estimate(Single x) {
    SingleBits sign = single_bits(x) & 0x80000000U;
    Single magnitude = single_at_most(single_with_bits(single_bits(x) ^ sign), 10);
    SingleExponential e = single_exponential(magnitude + magnitude);
    Single power = single_power(e.k + 127), t = single_fma(power, e.excess, power - single_of(1));
    return single_with_bits(single_bits(single_divide(t, t + single_of(2))) | sign);
}
