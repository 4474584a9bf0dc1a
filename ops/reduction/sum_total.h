/* The Total and the exact path of a rounded sum, whatever its terms are. */
#ifndef SAMEBITS_OPS_REDUCTION_SUM_TOTAL_H
#define SAMEBITS_OPS_REDUCTION_SUM_TOTAL_H

#include "ops/math/exact_real.h"
#include "ops/math/exact_sum.h"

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
    exact_sum_add(words, x, rule);
}

INLINE void exact_add_total(int64_t *words, Total total, Real hint, const Rule *rule) {
    word_add(&words[EXACT_COUNT], total.count);
    if (!exact_note_special_sum(words, total.special))
        digits_add_point(words + EXACT_DIGITS, rule->exact_exponent, total.sum);
}
#endif

#endif
