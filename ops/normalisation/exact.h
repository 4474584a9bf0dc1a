/* The exact path of the normalisations: the statistics of steps.h, from sums in fixed point. It is
 * only for slices whose terms are all finite. */
#ifndef SAMEBITS_OPS_NORMALISATION_EXACT_H
#define SAMEBITS_OPS_NORMALISATION_EXACT_H

#include "ops/math/ratio.h"
#include "ops/normalisation/normalisation.h"

enum {
    TERM_EXPONENT = -149, /* every float32 is a multiple of this power of two, and below 2^128 */
    SUM_DIGITS = (128 - TERM_EXPONENT + EXACT_COUNT_BITS) / 32 + 3,
    SQUARE_DIGITS = (2 * (128 - TERM_EXPONENT) + EXACT_COUNT_BITS) / 32 + 3,
    /* With eps, a number reaches this many digits below a square, and up to 2^1024 times count^2.
     */
    EPS_DIGITS = 25,
    SPREAD_EXPONENT = 2 * TERM_EXPONENT - 32 * EPS_DIGITS,
    SPREAD_DIGITS = (1024 + 2 * EXACT_COUNT_BITS - SPREAD_EXPONENT) / 32 + 3
};

/* They start as zeros, and merge by adding them word by word. */
typedef struct ExactSums {
    int64_t terms[SUM_DIGITS], squares[SQUARE_DIGITS];
} ExactSums;

/* Room for exact_r. */
typedef struct ExactScratch {
    int64_t spread[SPREAD_DIGITS], product[SPREAD_DIGITS + CANDIDATE_DIGITS], count_squared[5];
} ExactScratch;

/* Only r needs the squares. After EXACT_MAX_ADDS terms, exact_sums_carry must follow. */
INLINE void exact_sums_take(ExactSums *sums, uint32_t term_bits, bool with_squares) {
    Format format = format_of(DTYPE_FLOAT32);
    Number term = number_from_bits(term_bits, &format);
    int position = term.exponent - TERM_EXPONENT;
    digits_add(sums->terms, position, term.magnitude, term.negative);
    if (with_squares)
        digits_add(sums->squares, 2 * position, term.magnitude * term.magnitude, false);
}

INLINE void exact_sums_carry(ExactSums *sums) {
    digits_carry(sums->terms, SUM_DIGITS);
    digits_carry(sums->squares, SQUARE_DIGITS);
}

/* The bits of the level. It leaves the magnitude of the terms' sum, for exact_r. */
INLINE uint32_t exact_level(NormId op, ExactSums *sums, int64_t count) {
    Format format = format_of(DTYPE_FLOAT32);
    uint64_t sign = digits_take_sign(sums->terms, SUM_DIGITS) ? (uint64_t)format.sign : 0;
    return (uint32_t)(sign | round_quotient(sums->terms, SUM_DIGITS, TERM_EXPONENT,
                                            is_softmax(op) ? 1 : (uint64_t)count, &format));
}

/* The bits of r, after exact_level. With n for the count, r^2 is n^2 over the spread, which is
 * n (squares + n eps) - sum^2. rms_norm leaves the sum out. */
INLINE uint32_t exact_r(NormId op, const ExactSums *sums, int64_t count, uint64_t eps_bits,
                        ExactScratch *scratch) {
    Format float64 = format_of(DTYPE_FLOAT64);
    Number eps = number_from_bits(eps_bits, &float64);
    int64_t *spread = scratch->spread, *count_squared = scratch->count_squared;
    SHORT_LOOP
    for (int i = 0; i < SPREAD_DIGITS; i++)
        spread[i] =
            i >= EPS_DIGITS && i < EPS_DIGITS + SQUARE_DIGITS ? sums->squares[i - EPS_DIGITS] : 0;
    digits_add_product(spread, eps.exponent - SPREAD_EXPONENT, eps.magnitude, (uint64_t)count,
                       false);
    digits_carry(spread, SPREAD_DIGITS);
    digits_multiply(spread, spread, SPREAD_DIGITS, 0, (uint64_t)count);
    if (op == NORM_layer_norm)
        digits_add_long_product(spread + EPS_DIGITS, sums->terms, sums->terms, SUM_DIGITS, true);
    digits_carry(spread, SPREAD_DIGITS);
    Long denominator = long_trimmed(long_of(spread, SPREAD_DIGITS, SPREAD_EXPONENT));
    if (denominator.count == 0)
        return (uint32_t)format_of(DTYPE_FLOAT32).largest; /* infinity */

    count_squared[0] = 1;
    digits_multiply(count_squared, count_squared, 1, 2, (uint64_t)count);
    digits_multiply(count_squared, count_squared, 3, 2, (uint64_t)count);
    return (uint32_t)round_ratio(long_of(count_squared, 5, 0), denominator, true, scratch->product,
                                 DTYPE_FLOAT32);
}

#endif
