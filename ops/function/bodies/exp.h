/* e^x. Beyond the limits here, every result is 0 or infinite. */
#include "ops/math/exponential.h"

INLINE Real evaluate(Real x) {
    RealExponential e = real_exponential(real_min(real_of(90), real_max(real_of(-110), x)));
    return real_fma(e.power, e.excess, e.power);
}

/* One power of two would not reach the subnormals, so 2^k is applied in two halves. At the lower
 * limit they are 0, which spares -inf an underflow: some processors take long over those. */
INLINE Single estimate(Single x) {
    SingleExponential e = single_exponential(single_at_most(single_at_least(x, -176), 90));
    SingleBits both = e.k + 254, first = both >> 1;
    Single power = single_power(first);
    return single_fma(power, e.excess, power) * single_power(both - first);
}
