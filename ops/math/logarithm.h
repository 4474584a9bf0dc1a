/* log x, for the functions. Rounding is to nearest.
 *
 * x is 2^e m, with m near 1, so log x = e ln 2 + log m. */
#ifndef SAMEBITS_OPS_MATH_LOGARITHM_H
#define SAMEBITS_OPS_MATH_LOGARITHM_H

#include "ops/math/arguments.h"
#include "ops/math/pair.h"
#include "ops/math/polynomial.h"

/* log x = head + tail + log(1 + rest). The head is 0 or larger than the rest, which is at most
 * 1/32. The tail is tiny. */
typedef struct Logarithm {
    Real head, tail, rest;
} Logarithm;

/* For a positive, finite x. Here m is from 47/64 to 47/32, and the top four bits of its fraction
 * cut that into 16 intervals. With c near the middle of one, log m = log c + log(m / c). In the
 * interval around 1, c is 1, so a small logarithm is not the difference of larger ones. */
INLINE Logarithm logarithm_of(Real x) {
    Wide raised = wide_add(bits_of(x), wide_of(INT64_C(17) << 47));
    Wide interval = shift_right(raised, 48);
    Real e =
        real_with_bits(shift_right(raised, 52) | bits_of(real_of(0x1p52))) - real_of(0x1p52 + 1023);
    Real m = real_with_bits(wide_add(bits_of(x), bits_of(real_of(1)) - (raised & EXPONENT_BITS)));
    return (Logarithm){real_fma(e, real_of(SHORT_LN2), real_lookup(interval_middles[0], interval)),
                       e * real_of(SHORT_LN2_TAIL),
                       real_fma(m, real_lookup(interval_middles[1], interval), real_of(-1))};
}

/* y where x is positive and finite, and else the logarithm of x. */
INLINE Real unless_log_is_special(Real x, Real y) {
    Real special = real_select(x == real_of(0), real_of(-REAL_INFINITY),
                               real_select(x > real_of(0), real_of(REAL_INFINITY), real_nan()));
    return real_select((x > real_of(0)) & (x < real_of(REAL_INFINITY)), y, special);
}

/* For an x that is a float32. It rounds to float32 or a 16-bit type as log x does. Some logarithms
 * are closer to a tie than a Real can show, which is why the last sum is odd. */
INLINE Real real_log(Real x) {
    Logarithm l = logarithm_of(x);
    Real slope = real_fma(l.rest, real_polynomial(TERMS(real_log_curve), l.rest), real_of(1));
    return unless_log_is_special(x, odd_sum(l.head, real_fma(l.rest, slope, l.tail)));
}

/* log x within 2^-20. `excess` is x - 1, which near 1 may be more exact than x. */
INLINE Single single_log(Single x, Single excess) {
#ifdef HAS_SINGLE_EXP2_AND_LOG2
    Single near_one = excess * single_polynomial(TERMS(single_log_slope), excess);
    return single_abs(excess) < 0.29f ? near_one : single_log2(x) * SINGLE_LN2;
#else
    /* Under the exponent of 1, a subnormal's bits are 1 + 2^126 x. And m is from 0.707 to 1.414. */
    const uint32_t one = 0x3f800000, least_m = 0x3f3504f3, shifter = 0x4b000000;
    SingleMask is_subnormal = x < single_of(0x1p-126f);
    Single scaled = single_with_bits(single_bits(x) | one) - single_of(1);
    SingleBits raised = single_bits(single_select(is_subnormal, scaled, x)) + (one - least_m);
    Single e = single_with_bits(raised >> 23 | shifter) -
               single_select(is_subnormal, single_of(0x1p23f + 253), single_of(0x1p23f + 127));
    Single m = single_with_bits((raised & 0x7fffffU) + least_m);
    Single rest = single_select(e == single_of(0), excess, m - single_of(1));
    Single y = single_fma(rest, single_polynomial(TERMS(single_log_slope), rest),
                          e * single_of(SINGLE_LN2));
    Single infinity = single_of(__builtin_huge_valf()), nan = single_of(__builtin_nanf(""));
    return single_select(x > single_of(0), single_select(x < infinity, y, x),
                         single_select(x == single_of(0), -infinity, nan));
#endif
}

#endif
