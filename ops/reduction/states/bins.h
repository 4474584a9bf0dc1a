/* The state of a fold whose exact path adds into the two bins of term_bins.h. Which bins those are
 * follows from the hint: the largest element, which the fold gives by total_hint. The undecided
 * Enclosure of such a fold has the hint as its head.
 *
 * Users store these words (docs/states.md), so their meaning must not change. */
#ifndef SAMEBITS_OPS_REDUCTION_STATES_BINS_H
#define SAMEBITS_OPS_REDUCTION_STATES_BINS_H

#include "ops/reduction/states/digits.h"
#include "ops/reduction/term_bins.h"

enum { HAS_HINT = true };

#ifdef ONE_LANE
INLINE Real state_hint(const int64_t *state) { return real_with_bits(state[EXACT_HINT]); }

/* Makes the state's hint at least `hint`. NaN is the highest, and +0 is above -0. */
INLINE void state_raise_hint(int64_t *state, Real hint) {
    Real old = state_hint(state);
    if (is_nan(old) || hint < old || (hint == old && bits_of(hint) <= bits_of(old)))
        return;
    exact_realign(state, state, old, hint, false);
    state[EXACT_HINT] = is_nan(hint) ? NAN_BITS : bits_of(hint);
}

/* Makes the state ready for the elements of `total`; if `fresh`, for those alone. */
INLINE void state_expect(int64_t *state, Total total, bool fresh, const Rule *rule) {
    if (fresh) {
        state_clear(state, 0, rule);
        state[EXACT_HINT] = bits_of(-REAL_INFINITY);
    }
    state_raise_hint(state, total_hint(total));
}

/* Whether the elements of `total`, which the state holds, may be the ones that gave it its hint. */
INLINE bool state_rests_on(const int64_t *state, Total total) {
    Real hint = state_hint(state), own = total_hint(total);
    return is_nan(own) || (bits_of(own) == bits_of(hint) && hint > -REAL_INFINITY);
}

/* Whether the sum is 2 or more, for a carried state whose hint is a zero. That zero's term is 1. */
INLINE bool sum_is_two_or_more(const int64_t *state) {
    Long sum = long_of(state + TOP_BIN, BIN_DIGITS, -TERM_BITS - BIN_BINADES / 2);
    return sum.count > 0 && long_top(sum) > 1;
}

/* Carries, and forgets what no result depends on. Which of two zeros was met first is such a thing:
 * only a lone one can be the result. */
INLINE void state_tidy(int64_t *state, const Rule *rule) {
    state[EXACT_COUNT] = 0;
    exact_carry(state, rule);
    if (state[EXACT_HINT] == INT64_MIN && sum_is_two_or_more(state))
        state[EXACT_HINT] = 0;
}

INLINE void state_merge(int64_t *into, const int64_t *from, const Rule *rule) {
    state_raise_hint(into, state_hint(from));
    exact_realign(into, from, state_hint(from), state_hint(into), true);
    state_tidy(into, rule);
}

/* The hint is the only counter. Without a term of its own, it is the only word. This runs in the
 * caller's floating-point mode, where comparing a NaN may trap, so it compares bits. */
INLINE bool counters_are_sound(const int64_t *state, int64_t length, const Rule *rule) {
    int64_t magnitude = state[EXACT_HINT] & INT64_MAX, stray = state[EXACT_COUNT];
    int end = magnitude < bits_of(HUGE_ELEMENT) ? EXACT_DIGITS : rule->state_words;
    for (int word = EXACT_HINT + 1; word < end; word++)
        stray |= state[word];
    return stray == 0 && (magnitude <= EXPONENT_BITS || state[EXACT_HINT] == NAN_BITS);
}
#endif

#endif
