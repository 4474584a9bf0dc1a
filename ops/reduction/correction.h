/* The exact divisor of a variance or a covariance: count * (count - correction). */
#ifndef SAMEBITS_OPS_REDUCTION_CORRECTION_H
#define SAMEBITS_OPS_REDUCTION_CORRECTION_H

#include "ops/math/ratio.h"

/* With no trailing zeros in its magnitude, unless it is a whole number. */
INLINE Number correction_of(const Rule *rule) {
    Format format = format_of(DTYPE_FLOAT64);
    Number correction = number_from_bits(load_bits(&rule->correction, 8), &format);
    if (correction.magnitude == 0)
        correction.exponent = 0;
    SHORT_LOOP
    for (; correction.exponent < 0 && correction.magnitude % 2 == 0; correction.exponent++)
        correction.magnitude /= 2;
    return correction;
}

INLINE int corrected_count_digits(const Rule *rule) {
    return digits_for(2 * EXACT_COUNT_BITS - (int)smaller(correction_of(rule).exponent, 0));
}

/* `digits` are corrected_count_digits zeros. The correction must be below the count. */
INLINE Long corrected_count(int64_t *digits, int digit_count, int64_t count, const Rule *rule) {
    Number correction = correction_of(rule); /* so its exponent is 0 or less */
    digits_add(digits, -correction.exponent, (uint64_t)count, false);
    digits_add(digits, 0, correction.magnitude, true);
    digits_carry(digits, digit_count);
    digits_multiply(digits, digits, digit_count, 0, (uint64_t)count);
    return long_of(digits, digit_count, correction.exponent);
}

#endif
