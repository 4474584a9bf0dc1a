/* A sum of numbers and of products on the exact path, and its rounding. */
#ifndef SAMEBITS_OPS_MATH_EXACT_SUM_H
#define SAMEBITS_OPS_MATH_EXACT_SUM_H

#include "ops/math/exact.h"

/* For terms that are multiples of 2^lowest, and below 2^limit. With `takes_terms`, a state has room
 * for the `initial` that its finish may bring. */
INLINE void exact_lay_out_sum(Rule *rule, int lowest, int limit, bool takes_terms) {
    if (rule->flags & (INITIAL | ACCUMULATE) || (rule->flags & STATE && takes_terms)) {
        lowest = (int)smaller(lowest, lowest_exponent(&rule->output));
        limit = (int)larger(limit, exponent_limit(&rule->output));
    }
    rule->exact_exponent = lowest;
    rule->second_number = EXACT_DIGITS;
    rule->exact_words = rule->state_words =
        EXACT_DIGITS + digits_for(limit + EXACT_COUNT_BITS - lowest);
}

INLINE void exact_sum_add(int64_t *words, Number x, const Rule *rule) {
    if (!exact_note_special(words, x))
        digits_add(words + EXACT_DIGITS, x.exponent - rule->exact_exponent, x.magnitude,
                   x.negative);
}

/* 0 times infinity is NaN. */
INLINE void exact_sum_add_product(int64_t *words, Number a, Number b, const Rule *rule) {
    bool negative = a.negative != b.negative;
    if (a.finiteness == FINITE && b.finiteness == FINITE) {
        digits_add_product(words + EXACT_DIGITS, a.exponent + b.exponent - rule->exact_exponent,
                           a.magnitude, b.magnitude, negative);
        return;
    }
    bool nan = a.finiteness == NOT_A_NUMBER || b.finiteness == NOT_A_NUMBER || a.magnitude == 0 ||
               b.magnitude == 0;
    exact_note_special(words, (Number){nan ? NOT_A_NUMBER : INFINITE, negative, 0, 0});
}

/* The result's bits if a NaN or an infinity decides it; else 0. */
INLINE uint64_t exact_special_sum(const int64_t *words, const Rule *rule) {
    const Format *output = &rule->output;
    bool plus = words[EXACT_PLUS_INFINITIES], minus = words[EXACT_MINUS_INFINITIES];
    if ((plus && minus) || (words[EXACT_NANS] && !(rule->flags & SKIP_NAN)))
        return (uint64_t)output->nan;
    return plus || minus ? (uint64_t)(output->largest | (minus ? output->sign : 0)) : 0;
}

/* The sum over the divisor, rounded. */
INLINE uint64_t exact_round_sum(int64_t *words, uint64_t divisor, const Rule *rule) {
    uint64_t special = exact_special_sum(words, rule);
    if (special)
        return special;
    int64_t *digits = words + EXACT_DIGITS;
    int count = rule->state_words - EXACT_DIGITS;
    uint64_t sign = digits_take_sign(digits, count) ? (uint64_t)rule->output.sign : 0;
    return sign | round_quotient(digits, count, rule->exact_exponent, divisor, &rule->output);
}

#endif
