#include "facts.h"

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
                  const uint64_t *kept, int64_t length) {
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
    long_sum_clear(&sum, encoding_greatest_shift(&type));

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
            long_sum_add(&sum, parts.negative, parts.magnitude, (unsigned)parts.shift);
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
    found.finite_sum = long_sum_finish(&sum, type.least_exponent);
    *facts = found;
}
