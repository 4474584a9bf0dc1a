#include "facts.h"

#include <string.h>

/* ---- The exact sum ---- */

/* Base 2^32 digits with room to spare, so that carries can wait until the end. There are enough for
 * float64's 2098 bits of range and 2^31 terms. */
enum { MAX_DIGITS = 69 };
typedef struct LongSum {
    int count;
    int64_t digits[MAX_DIGITS];
} LongSum;

static void sum_clear(LongSum *sum, const Encoding *type) {
    const int greatest_shift = type->is_float ? (int)(type->highest >> type->fraction_bits) : 0;
    sum->count = (greatest_shift / 32) + 5;
    memset(sum->digits, 0, (size_t)sum->count * sizeof *sum->digits);
}

static inline void sum_add(LongSum *sum, bool negative, uint64_t magnitude, unsigned shift) {
    const uint64_t above_first = magnitude >> (32 - (shift % 32));
    const int64_t sign = 1 - (2 * (int64_t)negative);
    int64_t *digits = &sum->digits[shift / 32];
    digits[0] += sign * (uint32_t)(magnitude << shift % 32);
    digits[1] += sign * (uint32_t)above_first;
    digits[2] += sign * (uint32_t)(above_first >> 32);
}

/* Multiplies by `sign` and brings every digit into range. Returns whether that overdrew the top,
 * which leaves the two's complement of a negative number. */
static bool sum_carry(LongSum *sum, int64_t sign) {
    int64_t carry = 0;
    for (int i = 0; i < sum->count; i++) {
        carry += sign * sum->digits[i];
        sum->digits[i] = (uint32_t)carry;
        carry >>= 32;
    }
    return carry < 0;
}

static LeadingBits sum_finish(LongSum *sum, int unit_exponent) {
    LeadingBits leading = {.negative = sum_carry(sum, 1)};
    if (leading.negative)
        sum_carry(sum, -1);
    int top = sum->count - 1;
    while (top >= 0 && sum->digits[top] == 0)
        top--;
    if (top < 0)
        return leading;

    for (int i = top; i > top - 4; i--)
        leading.significand = leading.significand << 32 | (uint32_t)(i >= 0 ? sum->digits[i] : 0);
    const int zeros = __builtin_clz((uint32_t)sum->digits[top]);
    const uint64_t next = (uint64_t)(top >= 4 ? sum->digits[top - 4] : 0) << zeros;
    leading.significand = leading.significand << zeros | next >> 32;
    leading.exponent = unit_exponent + (32 * (top - 3)) - zeros;
    leading.inexact = (uint32_t)next != 0;
    for (int i = 0; i < top - 4; i++)
        leading.inexact |= sum->digits[i] != 0;
    return leading;
}

/* ---- Sums and products that fit in a word ---- */

/* Takes an element that is finite and not zero. */
static inline void add_to_exact_words(Facts *facts, Parts parts, int least_exponent) {
    const int zeros = __builtin_ctzll(parts.magnitude);
    const uint64_t odd = parts.magnitude >> zeros;
    const int exponent = least_exponent + parts.shift + zeros;
    facts->product.exponent += exponent;
    if (__builtin_mul_overflow(facts->product.odd, odd, &facts->product.odd))
        facts->product.odd = 0;

    WholeSums *whole = &facts->whole;
    whole->are_known =
        whole->are_known && exponent >= 0 && exponent + 64 - __builtin_clzll(odd) <= 16;
    if (!whole->are_known)
        return;
    const uint64_t magnitude = odd << exponent;
    whole->values += parts.negative ? -(int64_t)magnitude : (int64_t)magnitude;
    whole->magnitudes += magnitude;
    whole->squares += magnitude * magnitude;
}

static inline void add_wrapping(Wrapped *wrapped, Parts parts) {
    const uint64_t value = parts.negative ? 0 - parts.magnitude : parts.magnitude;
    wrapped->sum += value;
    wrapped->magnitudes += parts.magnitude;
    wrapped->squares += value * value;
    wrapped->product *= value;
}

/* ---- Extremes ---- */

static void note(Occurrences *occurrences, int64_t index) {
    if (occurrences->first < 0)
        occurrences->first = index;
    occurrences->last = index;
}

/* `best` starts at 0, and is the highest score so far. */
static inline void consider(Extreme *extreme, uint64_t *best, uint64_t score, uint64_t bits,
                            int64_t index) {
    if (score < *best)
        return;
    if (score > *best)
        extreme->ordered.first = -1;
    *best = score;
    extreme->bits = bits;
    note(&extreme->ordered, index);
}

void facts_gather(Facts *facts, const Encoding *encoding, const uint64_t *slice,
                  const unsigned char *kept, int64_t length) {
    const Encoding type = *encoding;
    const Occurrences none = {-1, -1};
    Facts found = {.nans = none,
                   .greatest.ordered = none,
                   .least.ordered = none,
                   .whole.are_known = true,
                   .product.odd = 1,
                   .wrapped.product = 1};
    Occurrences zeros = none;
    uint64_t greatest_score = 0;
    uint64_t least_score = 0;
    LongSum sum;
    sum_clear(&sum, &type);

    for (int64_t i = 0; i < length; i++) {
        if (kept && !kept[i])
            continue;
        found.length++;
        const uint64_t bits = type.dtype.code == kDLBool ? slice[i] != 0 : slice[i];
        if (encoding_is_nan(&type, bits)) {
            found.nan_count++;
            note(&found.nans, i);
            continue;
        }
        const uint64_t rank = encoding_rank(&type, bits);
        consider(&found.greatest, &greatest_score, rank, bits, i);
        consider(&found.least, &least_score, ~rank, bits, i);
        const Parts parts = encoding_parts(&type, bits);
        found.negative_count += parts.negative;
        if (!type.is_float)
            add_wrapping(&found.wrapped, parts);
        if (parts.magnitude == 0) {
            found.zero_count++;
            note(&zeros, i);
        } else if (encoding_is_finite(&type, bits)) {
            sum_add(&sum, parts.negative, parts.magnitude, (unsigned)parts.shift);
            if (found.whole.are_known || found.product.odd)
                add_to_exact_words(&found, parts, type.least_exponent);
        } else {
            found.infinity_count++;
        }
    }

    Extreme *const extremes[] = {&found.greatest, &found.least};
    for (int i = 0; i < 2; i++) {
        const bool is_zero = type.is_float && (extremes[i]->bits & ~type.sign) == 0;
        extremes[i]->zeros_equal = is_zero ? zeros : extremes[i]->ordered;
    }
    found.finite_sum = sum_finish(&sum, type.least_exponent);
    *facts = found;
}
