/* How an element type spells numbers in bits. Elements travel zero-extended in a uint64_t.
 *
 * This shares no code with the library, whose rounding `check` is there to test. */
#ifndef SAMEBITS_TOOL_ENCODING_H
#define SAMEBITS_TOOL_ENCODING_H

#include <samebits/samebits.h>
#include <stdbool.h>
#include <string.h>

__extension__ typedef unsigned __int128 Uint128;

typedef struct Encoding {
    DLDataType dtype;
    size_t size; /* in bytes */
    bool is_float;
    uint64_t mask;    /* every bit of an element */
    uint64_t sign;    /* the sign bit; 0 for unsigned types and bool */
    uint64_t lowest;  /* the least value: -inf if there is one */
    uint64_t highest; /* the greatest: +inf if there is one */

    /* Floats only. */
    int fraction_bits;
    int least_exponent; /* the smallest subnormal is 2 to this power */
    uint64_t one;
    uint64_t largest; /* the greatest finite value */
    uint64_t nan;     /* the one NaN that results hold */
} Encoding;

/* False for a type that is not described here. */
bool encoding_init(Encoding *encoding, DLDataType dtype);

static inline bool encoding_is_nan(const Encoding *encoding, uint64_t bits) {
    return encoding->is_float && (bits & ~encoding->sign) > encoding->highest;
}

static inline bool encoding_is_finite(const Encoding *encoding, uint64_t bits) {
    return !encoding->is_float || (bits & ~encoding->sign) <= encoding->largest;
}

/* Any non-zero bool becomes 1, and any NaN the one that results hold. */
static inline uint64_t encoding_canonical(const Encoding *encoding, uint64_t bits) {
    if (encoding->dtype.code == kDLBool)
        return bits != 0;
    return encoding_is_nan(encoding, bits) ? encoding->nan : bits;
}

/* Unsigned numbers in the order of the values, with -0 below +0. Not for NaN. */
static inline uint64_t encoding_rank(const Encoding *encoding, uint64_t bits) {
    const uint64_t reversed = encoding->is_float ? encoding->mask : 0;
    const uint64_t top_bit = bits >> (encoding->dtype.bits - 1);
    return bits ^ (encoding->sign | (top_bit * reversed));
}

/* A finite value: magnitude * 2^(least_exponent + shift). */
typedef struct Parts {
    bool negative;
    uint64_t magnitude;
    int shift;
} Parts;

static inline Parts encoding_parts(const Encoding *encoding, uint64_t bits) {
    const bool negative = bits & encoding->sign;
    if (!encoding->is_float)
        return (Parts){negative, (negative ? 0 - bits : bits) & encoding->mask, 0};
    const uint64_t exponent = (bits & ~encoding->sign) >> encoding->fraction_bits;
    const uint64_t shift = exponent > 0 ? exponent - 1 : 0;
    return (Parts){negative, (bits & ~encoding->sign) - (shift << encoding->fraction_bits),
                   (int)shift};
}

/* The same, but any true bool counts as 1. */
static inline Parts encoding_number_parts(const Encoding *encoding, uint64_t bits) {
    return encoding_parts(encoding, encoding->dtype.code == kDLBool ? bits != 0 : bits);
}

/* No finite value's `shift` is greater. */
static inline int encoding_greatest_shift(const Encoding *encoding) {
    return encoding->is_float ? (int)(encoding->highest >> encoding->fraction_bits) : 0;
}

/* Exact, for 64-bit integers too. */
long double encoding_value(const Encoding *encoding, uint64_t bits);

/* The float nearest to significand * 2^exponent, ties to even. `inexact` says that the true
 * significand is more by a fraction; the given one must then have at least 64 bits. What is too
 * large becomes `highest` or `lowest`. */
uint64_t encoding_round(const Encoding *encoding, bool negative, Uint128 significand, int exponent,
                        bool inexact);

/* Floats round to nearest, and integers truncate and wrap. Infinity and NaN are for floats only. */
uint64_t encoding_from_double(const Encoding *encoding, double value);

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "an element is the low bytes of its bits");

/* These two take any address. Each constant size compiles to one move. */
static inline uint64_t encoding_load(const Encoding *encoding, const void *element) {
    uint8_t byte;
    uint16_t half;
    uint32_t word;
    uint64_t bits;
    if (encoding->size == 1)
        return memcpy(&byte, element, 1), byte;
    if (encoding->size == 2)
        return memcpy(&half, element, 2), half;
    if (encoding->size == 4)
        return memcpy(&word, element, 4), word;
    return memcpy(&bits, element, 8), bits;
}

static inline void encoding_store(const Encoding *encoding, void *element, uint64_t bits) {
    if (encoding->size == 1)
        memcpy(element, &bits, 1);
    else if (encoding->size == 2)
        memcpy(element, &bits, 2);
    else if (encoding->size == 4)
        memcpy(element, &bits, 4);
    else
        memcpy(element, &bits, 8);
}

#endif
