/* Rounding a ratio of long numbers, or its square root, for the exact path. */
#ifndef SAMEBITS_OPS_MATH_RATIO_H
#define SAMEBITS_OPS_MATH_RATIO_H

#include "ops/math/exact.h"

#include <math.h>

/* Carried digits with no leading zero, times 2^exponent. */
typedef struct Long {
    const int64_t *digits;
    int count, exponent;
} Long;

INLINE Long long_of(const int64_t *digits, int count, int exponent) {
    return (Long){digits, digits_used(digits, count), exponent};
}

/* The same value without its low zeros, which would only slow round_ratio down. */
INLINE Long long_trimmed(Long x) {
    SHORT_LOOP
    for (; x.count > 0 && x.digits[0] == 0; x.count--, x.exponent += 32)
        x.digits++;
    return x;
}

/* The least t with x < 2^t, for x other than 0. */
INLINE int long_top(Long x) {
    return x.exponent + 32 * (x.count - 1) + bit_length((uint64_t)x.digits[x.count - 1]);
}

/* The 32 bits of x whose lowest has the weight 2^exponent. */
INLINE uint32_t long_bits(Long x, int exponent) {
    int position = exponent - x.exponent, digit = position >> 5;
    uint64_t low = digit >= 0 && digit < x.count ? (uint64_t)x.digits[digit] : 0;
    uint64_t high = digit >= -1 && digit + 1 < x.count ? (uint64_t)x.digits[digit + 1] : 0;
    return (uint32_t)((high << 32 | low) >> (position & 31));
}

/* The sign of a - b. Neither may be 0. */
INLINE int long_compare(Long a, Long b) {
    int top = long_top(a);
    if (top != long_top(b))
        return top < long_top(b) ? -1 : 1;
    SHORT_LOOP
    for (; top > smaller(a.exponent, b.exponent); top -= 32) {
        uint32_t a_bits = long_bits(a, top - 32), b_bits = long_bits(b, top - 32);
        if (a_bits != b_bits)
            return a_bits < b_bits ? -1 : 1;
    }
    return 0;
}

/* The digits that a product with a candidate has beyond the denominator's. */
enum { CANDIDATE_DIGITS = 4 };

/* Sets count + spare digits. `product` may be `digits`. */
INLINE void digits_multiply(int64_t *product, const int64_t *digits, int count, int spare,
                            uint64_t factor) {
    Bits128 carry = 0;
    SHORT_LOOP
    for (int i = 0; i < count + spare; i++, carry >>= 32) {
        carry += (Bits128)factor * (uint64_t)(i < count ? digits[i] : 0);
        product[i] = (int64_t)(uint32_t)carry;
    }
}

/* Adds or subtracts the product of two carried magnitudes of `count` digits, without carrying. */
INLINE void digits_add_long_product(int64_t *sum, const int64_t *a, const int64_t *b, int count,
                                    bool negative) {
    int a_end = digits_used(a, count), b_end = digits_used(b, count);
    int b_start = b_end - long_trimmed((Long){b, b_end, 0}).count;
    int64_t sign = negative ? -1 : 1;
    SHORT_LOOP
    for (int i = 0; i < a_end; i++) {
        SHORT_LOOP
        for (int j = b_start; j < b_end && a[i]; j++) {
            uint64_t product = (uint64_t)a[i] * (uint64_t)b[j];
            sum[i + j] += sign * ((int64_t)product & DIGIT_MASK);
            sum[i + j + 1] += sign * (int64_t)(product >> 32);
        }
    }
}

/* The leading 64 bits of x, which is not 0, as a number from 2^63 to 2^64. */
INLINE double long_head(Long x) {
    int top = long_top(x);
    return (double)((uint64_t)long_bits(x, top - 32) << 32 | long_bits(x, top - 64));
}

/* The bits of a value within 2^-50 of the ratio or its root, whatever the rounding mode. */
INLINE uint64_t estimate_ratio(Long numerator, Long denominator, bool root, const Format *format) {
    double ratio = long_head(numerator) / long_head(denominator);
    int exponent = long_top(numerator) - long_top(denominator);
    if (root) {
        ratio = sqrt(exponent & 1 ? 2 * ratio : ratio);
        exponent >>= 1;
    }
    return round_magnitude((uint64_t)(ratio * 0x1p60), exponent - 60, false, format);
}

/* Rounds numerator / denominator, or its root. Bit patterns are ordered as their values, so a
 * binary search around an estimate finds the result, in a format with one more bit: that bit marks
 * the ties. `scratch` has CANDIDATE_DIGITS more digits than the denominator. */
OUT_OF_LINE uint64_t round_ratio(Long numerator, Long denominator, bool root, int64_t *scratch,
                                 Dtype dtype) {
    const Format whole_format = format_of(dtype), *format = &whole_format;
    if (numerator.count == 0)
        return 0;
    /* The estimate is off by at most 2 of those patterns for its rounding, and in float64 16 more.
     */
    uint64_t margin = format->bytes == 8 ? 32 : 4;
    uint64_t found = 2 * estimate_ratio(numerator, denominator, root, format);
    found = found > margin ? found - margin : 0;
    bool exact = false;
    SHORT_LOOP
    for (uint64_t step = margin; step && !exact; step >>= 1) {
        uint64_t candidate = found + step;
        if (candidate > 2 * (uint64_t)format->largest)
            continue;
        int binade = (int)larger((int64_t)(candidate >> format->precision) - 1, 0);
        uint64_t significand = candidate - ((uint64_t)binade << format->precision);
        int exponent = (lowest_exponent(format) - 1 + binade) * (1 + root);
        digits_multiply(scratch, denominator.digits, denominator.count, 2, significand);
        digits_multiply(scratch, scratch, denominator.count + 2, 2, root ? significand : 1);
        int order = long_compare(
            long_of(scratch, denominator.count + CANDIDATE_DIGITS, denominator.exponent + exponent),
            numerator);
        found = order <= 0 ? candidate : found;
        exact = order == 0;
    }
    return (found >> 1) + (found & 1 && (!exact || found & 2));
}

/* The same with a sign, which an exact zero does not get. */
INLINE uint64_t round_signed_ratio(bool negative, Long numerator, Long denominator, bool root,
                                   int64_t *scratch, const Format *format) {
    uint64_t sign = negative && numerator.count > 0 ? (uint64_t)format->sign : 0;
    return sign | round_ratio(numerator, denominator, root, scratch, format->dtype);
}

#endif
