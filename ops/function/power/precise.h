/* x^y in 128-bit fixed point, one lane at a time, for about one float32 result in 200,000.
 *
 * Each product is short by less than 3 of its last places, and each series by less than 2^-115 of
 * the result. So the result is within 2^-112. Rounded to 104 places, an exact tie is then exact
 * again, and a value more than 2^-100 from a tie is still on its own side. */
#ifndef SAMEBITS_OPS_FUNCTION_POWER_PRECISE_H
#define SAMEBITS_OPS_FUNCTION_POWER_PRECISE_H

#include "ops/function/power/approximate.h"

/* A negative one is in two's complement. */
typedef unsigned __int128 Fixed;

/* The top half of the product. Its places are those of both factors, less 128. */
INLINE Fixed fixed_product(Fixed a, Fixed b) {
    uint64_t a_high = (uint64_t)(a >> 64), b_high = (uint64_t)(b >> 64);
    return (Fixed)a_high * b_high + ((Fixed)a_high * (uint64_t)b >> 64) +
           ((Fixed)b_high * (uint64_t)a >> 64);
}

/* Cut off towards zero. */
INLINE Fixed fixed_of(double value, int places) {
    const uint64_t implicit = UINT64_C(1) << 52;
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    int shift = (int)(bits >> 52 & 0x7ff) - 1075 + places;
    uint64_t significand = bits % implicit + implicit;
    Fixed magnitude = shift >= 0 ? (Fixed)significand << shift : significand >> smaller(-shift, 63);
    return value < 0 ? -magnitude : magnitude;
}

/* Long division in float64s, whose remainders are exact. */
INLINE Fixed fixed_quotient(double dividend, double divisor, int places) {
    Fixed sum = 0;
    SHORT_LOOP
    for (int i = 0; i < 3; i++) {
        double digit = dividend / divisor;
        sum += fixed_of(digit, places);
        dividend = __builtin_fma(-digit, divisor, dividend);
    }
    return sum;
}

/* The argument has 128 places. A coefficient has 126, as does the result, and takes two words. */
INLINE Fixed fixed_series(const uint64_t *words, int count, Fixed argument) {
    Fixed sum = 0;
    SHORT_LOOP
    for (int i = 0; i < count; i += 2)
        sum = fixed_product(sum, argument) + ((Fixed)words[i] << 64 | words[i + 1]);
    return sum;
}

/* (2^e m)^y, for a result from 2^-151 to 2^129. The last of its 53 bits is set if any after it
 * would be, so rounding it again gives the nearest. */
OUT_OF_LINE double precise_power(double e, double m, double y) {
    /* m and y have 24 bits, so these products are exact. */
    double below = m - 1, above = m + 1;
    Fixed series =
        fixed_series(TERMS(fixed_log2_ratio), fixed_quotient(below * below, above * above, 128));
    Fixed of_m = fixed_product(fixed_quotient(__builtin_fabs(y * below), above, 120), series);
    Fixed t = fixed_of(y * e, 118) + (y * below < 0 ? -of_m : of_m);

    Fixed power = fixed_series(TERMS(fixed_exp2), t << 10);
    power = (power + (1 << 21)) >> 22;
    uint64_t significand = (uint64_t)(power >> 52) | ((uint64_t)power << 12 != 0);
    uint64_t bits =
        ((uint64_t)((int64_t)(t >> 64) >> 54) + 1022) * (UINT64_C(1) << 52) + significand;
    double result;
    memcpy(&result, &bits, sizeof result);
    return result;
}

/* Replaces the magnitude of `value` in the lanes that are open. */
INLINE Real made_precise(Real value, Real x, Real y, Mask is_open) {
    enum { LANES = sizeof(Real) / sizeof(double) };
    Binade binade = nearest_binade(x);
    Real operands[] = {binade.e, binade.m, y, real_select(is_open, value, real_of(0))};
    double lanes[4][LANES];
    memcpy(lanes, operands, sizeof lanes);
    for (int i = 0; i < LANES; i++)
        if (lanes[3][i] != 0)
            lanes[3][i] = __builtin_copysign(precise_power(lanes[0][i], lanes[1][i], lanes[2][i]),
                                             lanes[3][i]);
    memcpy(&operands[3], lanes[3], sizeof(Real));
    return real_select(is_open, operands[3], value);
}

#endif
