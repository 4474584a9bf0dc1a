/* The Total and the exact path of a rounded sum, whatever its terms are. */
#ifndef SAMEBITS_OPS_REDUCTION_SUM_TOTAL_H
#define SAMEBITS_OPS_REDUCTION_SUM_TOTAL_H

#include "ops/math/exact_real.h"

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

typedef struct Total {
    Enclosure sum;
    Real special; /* infinite or NaN if the inputs make the result so; else 0 */
    Wide count;
} Total;

INLINE Total total_empty(void) { return (Total){enclosure_of(real_of(0)), real_of(0), wide_of(0)}; }

INLINE Total total_of_term(Wide bits, const Rule *rule) {
    Real x = real_from_bits(bits, &rule->output);
    if (rule->flags & SKIP_NAN)
        x = real_select(is_nan(x), real_of(0), x);
    return (Total){enclosure_of(x), real_select(is_finite(x), real_of(0), x), wide_of(0)};
}

INLINE Total total_merge(Total a, Total b, const Rule *rule) {
    return (Total){enclosure_add(a.sum, b.sum), add_up(a.special, b.special), a.count + b.count};
}

#ifdef ONE_LANE
INLINE void exact_add_term(int64_t *words, Number x, const Rule *rule) {
    if (!exact_note_special(words, x))
        digits_add(words + EXACT_DIGITS, x.exponent - rule->exact_exponent, x.magnitude,
                   x.negative);
}

INLINE void exact_add_total(int64_t *words, Total total, Real hint, const Rule *rule) {
    word_add(&words[EXACT_COUNT], total.count);
    if (!exact_note_special_sum(words, total.special))
        digits_add_point(words + EXACT_DIGITS, rule->exact_exponent, total.sum);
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

#endif
