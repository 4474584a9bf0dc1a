/* x^y in float64, with C23's special values.
 *
 * The error: with u = 2^-53, the quotient s is within 4u, the logarithm's series within 4u, and the
 * sum and the product that make t = y log2 |x| add u each. Results round to 0 or infinity unless
 * |t| < 151, so that makes at most 151 ln 2 * 10u < 2^-42.9 of the result. The series of 2^r is
 * within 2^-44.2, and its roundings within 3u. The sum is below POWER_ERROR. */
#ifndef SAMEBITS_OPS_FUNCTION_POWER_APPROXIMATE_H
#define SAMEBITS_OPS_FUNCTION_POWER_APPROXIMATE_H

#include "ops/function/power/coefficients.h"
#include "ops/math/polynomial.h"

#define POWER_ERROR 0x1p-42

/* A magnitude of 2^e m, with m within a factor of sqrt 2 of 1. */
typedef struct Binade {
    Real e, m;
} Binade;

INLINE Binade nearest_binade(Real x) {
    const int64_t one = INT64_C(0x3ff) << 52, root_of_half = INT64_C(0x3fe6a09e) << 32;
    Wide bits = wide_add(bits_of(x) & INT64_MAX, wide_of(one - root_of_half));
    Real biased = real_with_bits(shift_right(bits, 52) | bits_of(real_of(0x1p52)));
    return (Binade){biased - real_of(0x1p52 + 1023),
                    real_with_bits((bits & ((INT64_C(1) << 52) - 1)) + root_of_half)};
}

/* log2 m = s * series(s^2), where s = (m - 1) / (m + 1). Finite for every x. */
INLINE Real real_log2_of_magnitude(Real x) {
    Binade binade = nearest_binade(x);
    Real s = real_quotient(binade.m - real_of(1), binade.m + real_of(1)), square = s * s;
    Real series = real_polynomial(TERMS(real_power_log2_ratio), square);
    return real_fma(series, s, binade.e);
}

/* For |t| up to 1000. */
INLINE Real real_power_of_two(Real t) {
    Real shifted = t + real_of(INTEGER_SHIFTER), r = t - (shifted - real_of(INTEGER_SHIFTER));
    Real series = real_polynomial(TERMS(real_power_exp2_slope), r);
    return real_fma(series, r, real_of(1)) * power_of_two(bits_of(shifted));
}

/* NaN stays. */
INLINE Real real_within(Real x, double limit) {
    return real_min(real_of(limit), real_max(real_of(-limit), x));
}

/* The result is factor * 2^t. */
typedef struct SignedPower {
    Real factor, t;
} SignedPower;

/* For any x and y. */
INLINE SignedPower unusual_power(Real x, Real y, Real logarithm) {
    const Real zero = real_of(0), one = real_of(1), shifter = real_of(INTEGER_SHIFTER);
    logarithm = real_select(is_finite(x), logarithm, real_abs(x));
    logarithm = real_select(x == zero, real_of(-REAL_INFINITY), logarithm);
    /* Beyond that limit, and at infinity, y acts as any large even number. */
    y = real_within(y, 0x1p40);
    Real whole_y = y + shifter;
    Real sign = real_with_bits(bits_of(one) | (bits_of(x) & shift_left(bits_of(whole_y), 63)));
    Real of_fraction = real_select((x < zero) & is_finite(x), real_nan(), one);
    return (SignedPower){real_select(whole_y - shifter == y, sign, of_fraction),
                         real_select((x == one) | (y == zero), zero, y * logarithm)};
}

INLINE RealBracket approximate(Real x, Real y) {
    Real logarithm = real_log2_of_magnitude(x);
    SignedPower power = {real_of(1), y * logarithm};
    Mask is_usual = (x > real_of(0)) & is_finite(x) & (real_abs(power.t) < real_of(1000));
    if (any_lane(mask_not(is_usual))) {
        power = unusual_power(x, y, logarithm);
        power.t = real_within(power.t, 1000);
    }
    Real middle = real_power_of_two(power.t) * power.factor;
    return (RealBracket){middle * real_of(1 + POWER_ERROR), middle * real_of(1 - POWER_ERROR)};
}

#endif
