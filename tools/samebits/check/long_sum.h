/* An exact sum of up to 2^31 shifted integers. */
#ifndef SAMEBITS_TOOL_CHECK_LONG_SUM_H
#define SAMEBITS_TOOL_CHECK_LONG_SUM_H

#include "../encoding.h"

/* significand * 2^exponent. Unless it is zero, the significand's top bit is set. */
typedef struct LeadingBits {
    Uint128 significand;
    int exponent;
    bool negative;
    bool inexact; /* there are set bits below the significand */
} LeadingBits;

/* Base 2^32 digits with room to spare, so that carries can wait until the end. There are enough for
 * the square of a float64 covariance. */
enum { LONG_SUM_MAX_DIGITS = 296 };
typedef struct LongSum {
    int count;
    int64_t digits[LONG_SUM_MAX_DIGITS];
} LongSum;

/* Starts a sum to which no greater `shift` is given. */
void long_sum_clear(LongSum *sum, int greatest_shift);

/* Adds or subtracts magnitude * 2^shift. */
static inline void long_sum_add(LongSum *sum, bool negative, uint64_t magnitude, unsigned shift) {
    const uint64_t above_first = magnitude >> (32 - (shift % 32));
    const int64_t sign = 1 - (2 * (int64_t)negative);
    int64_t *digits = &sum->digits[shift / 32];
    digits[0] += sign * (uint32_t)(magnitude << shift % 32);
    digits[1] += sign * (uint32_t)above_first;
    digits[2] += sign * (uint32_t)(above_first >> 32);
}

/* The sum times 2^unit_exponent. Nothing can be added afterwards: the digits are left as those of
 * the magnitude, and `count` leaves out the leading zeros. */
LeadingBits long_sum_finish(LongSum *sum, int unit_exponent);

#endif
