/* Small helpers on Reals and Wides, written in the lane vocabulary, which includes this file. */
#ifndef SAMEBITS_OPS_MATH_REAL_H
#define SAMEBITS_OPS_MATH_REAL_H

#define REAL_INFINITY __builtin_huge_val()
#define EXPONENT_BITS INT64_C(0x7ff0000000000000)
#define NAN_BITS INT64_C(0x7ff8000000000000)

/* Adding this to a Real below 2^51 leaves its integer part in the low bits. */
#define INTEGER_SHIFTER 0x1.8p52
#define SINGLE_SHIFTER 0x1.8p23f /* the same for a float32 below 2^22 */

INLINE Wide wide_max(Wide a, Wide b) { return wide_select(a > b, a, b); }
INLINE Wide wide_min(Wide a, Wide b) { return wide_select(a < b, a, b); }

// NOLINTNEXTLINE(misc-redundant-expression)
INLINE Mask is_nan(Real real) { return real != real; }
INLINE Mask is_finite(Real real) { return real_abs(real) < real_of(REAL_INFINITY); }
INLINE Real real_nan(void) { return real_with_bits(wide_of(NAN_BITS)); }

#ifndef HAS_MAGNITUDE_SORT
INLINE void sort_by_magnitude(Real a, Real b, Real *large, Real *small) {
    Mask b_is_larger = real_abs(b) > real_abs(a);
    *large = real_select(b_is_larger, b, a);
    *small = real_select(b_is_larger, a, b);
}
#endif

/* For exponents from -1022 to 1023. Only the low 12 bits are read. */
INLINE Real power_of_two(Wide exponent) {
    return real_with_bits(shift_left(wide_add(exponent, wide_of(1023)), 52));
}

/* Exact for magnitudes below 2^51. */
INLINE Real real_from_integer(Wide integer) {
    Real shifter = real_of(INTEGER_SHIFTER);
    return subtract_up(real_with_bits(wide_add(integer, bits_of(shifter))), shifter);
}

/* The value of an element of any type, from its zero-extended bits. An integer of 2^51 or more
 * becomes NaN, which sends its slice to the exact path. */
INLINE Real real_from_bits(Wide bits, const Format *format) {
    Wide sign = wide_of(format->sign);
    if (format->category == CATEGORY_BOOL)
        return real_select(bits != 0, real_of(1), real_of(0));
    if (format->category != CATEGORY_FLOAT) {
        int64_t lowest = format->category == CATEGORY_SIGNED ? -(INT64_C(1) << 51) : -1;
        if (format->category == CATEGORY_SIGNED && format->bytes < 8)
            bits = (bits ^ sign) - sign;
        Mask fits = (bits > lowest) & (bits < (INT64_C(1) << 51));
        return real_select(fits, real_from_integer(bits), real_nan());
    }
    if (format->bytes == 8)
        return real_with_bits(bits);
    Wide magnitude = bits & (sign - 1);
    Real value = multiply_up(real_with_bits(shift_left(magnitude, 53 - format->precision)),
                             power_of_two(wide_of(1023 - format->bias)));
    if (format->has_infinity)
        value = real_select(magnitude == format->largest, real_of(REAL_INFINITY), value);
    value = real_select(magnitude > format->largest, real_nan(), value);
    return real_with_bits(bits_of(value) | shift_left(bits & sign, 64 - 8 * format->bytes));
}

#endif
