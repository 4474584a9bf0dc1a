/* An element's value as an integer and a power of two, and the way back. Only integer arithmetic is
 * used, so the floating-point environment does not matter. */
#ifndef SAMEBITS_RUNTIME_NUMBERS_NUMBER_H
#define SAMEBITS_RUNTIME_NUMBERS_NUMBER_H

#include "runtime/numbers/format.h"

typedef unsigned __int128 Bits128;

typedef enum Finiteness { FINITE, INFINITE, NOT_A_NUMBER } Finiteness;

/* If finite, the value is magnitude * 2^exponent. */
typedef struct Number {
    Finiteness finiteness;
    bool negative;
    int exponent;
    uint64_t magnitude;
} Number;

INLINE Number number_from_bits(uint64_t bits, const Format *format) {
    uint64_t sign = (uint64_t)format->sign;
    if (format->category != CATEGORY_FLOAT) {
        uint64_t value = (uint64_t)integer_value(bits, format);
        bool negative = format->category == CATEGORY_SIGNED && bits & sign;
        return (Number){FINITE, negative, 0, negative ? 0 - value : value};
    }
    uint64_t rest = bits & (sign - 1), largest = (uint64_t)format->largest;
    int fraction_bits = format->precision - 1;
    uint64_t field = rest >> fraction_bits, binade = field ? field - 1 : 0;
    Finiteness finiteness = rest == largest && format->has_infinity ? INFINITE : FINITE;
    return (Number){rest > largest ? NOT_A_NUMBER : finiteness, (bits & sign) != 0,
                    lowest_exponent(format) + (int)binade, rest - (binade << fraction_bits)};
}

/* Rounds magnitude * 2^exponent, plus a little if `inexact`, to nearest even. When inexact, the
 * magnitude must have more bits than the format. */
INLINE uint64_t round_magnitude(Bits128 magnitude, int exponent, bool inexact,
                                const Format *format) {
    if (magnitude == 0)
        return 0;
    uint64_t high = (uint64_t)(magnitude >> 64);
    int length = high ? 64 + bit_length(high) : bit_length((uint64_t)magnitude);
    magnitude <<= 128 - length;
    uint64_t top = (uint64_t)(magnitude >> 64) | (inexact || (uint64_t)magnitude);
    int64_t binade = (int64_t)exponent + length - format->precision - lowest_exponent(format);
    int64_t dropped = 64 - format->precision - smaller(binade, 0);
    if (dropped > 64)
        return 0;
    uint64_t kept = top >> (dropped - 1) >> 1, rest = top << (64 - dropped);
    kept += rest > (UINT64_C(1) << 63) - (kept & 1);
    binade = smaller(larger(binade, 0), 2 * format->bias + 1);
    uint64_t bits = ((uint64_t)binade << (format->precision - 1)) + kept;
    if (bits <= (uint64_t)format->largest)
        return bits;
    return (uint64_t)(format->has_infinity ? format->largest : format->nan);
}

/* Rounds to a float format. Where that has no infinity, too large a number becomes NaN. */
INLINE uint64_t round_number(Number x, bool inexact, const Format *format) {
    if (x.finiteness == NOT_A_NUMBER || (x.finiteness == INFINITE && !format->has_infinity))
        return (uint64_t)format->nan;
    uint64_t bits = x.finiteness == INFINITE
                        ? (uint64_t)format->largest
                        : round_magnitude(x.magnitude, x.exponent, inexact, format);
    return bits | (x.negative && bits != (uint64_t)format->nan ? (uint64_t)format->sign : 0);
}

#endif
