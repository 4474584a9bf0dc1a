/* The state of a fold whose exact path counts elements and adds them in fixed point.
 *
 * Users store these words (docs/states.md), so their meaning must not change. */
#ifndef SAMEBITS_OPS_REDUCTION_STATES_SUMS_H
#define SAMEBITS_OPS_REDUCTION_STATES_SUMS_H

#include "ops/reduction/states/digits.h"

enum { HAS_HINT = false };

#ifdef ONE_LANE
INLINE Real state_hint(const int64_t *state) { return 0; }

/* Makes the state ready for the elements of `total`; if `fresh`, for those alone. */
INLINE void state_expect(int64_t *state, Total total, bool fresh, const Rule *rule) {
    if (fresh)
        state_clear(state, 0, rule);
}

INLINE bool state_rests_on(const int64_t *state, Total total) { return false; }

#ifndef HAS_STATE_FORGET
/* Clears the words that can no longer change a result, so that equal data gives equal states. */
INLINE void state_forget(int64_t *state, const Rule *rule) {
    if (state[EXACT_PLUS_INFINITIES] || state[EXACT_MINUS_INFINITIES])
        state_clear(state, EXACT_DIGITS, rule);
}
#endif

/* Carries, and forgets what no result depends on. A NaN that is not skipped counts as both
 * infinities. */
INLINE void state_tidy(int64_t *state, const Rule *rule) {
    bool skips = rule->flags & SKIP_NAN, has_nan = state[EXACT_NANS] && !skips;
    state[EXACT_COUNT] -= skips ? state[EXACT_NANS] : 0;
    state[EXACT_NANS] = 0;
    state[EXACT_PLUS_INFINITIES] = state[EXACT_PLUS_INFINITIES] || has_nan;
    state[EXACT_MINUS_INFINITIES] = state[EXACT_MINUS_INFINITIES] || has_nan;
    state_forget(state, rule);
    exact_carry(state, rule);
}

INLINE void state_merge(int64_t *into, const int64_t *from, const Rule *rule) {
    state_add_words(into, from, rule);
    state_tidy(into, rule);
}

INLINE bool counters_are_sound(const int64_t *state, int64_t length, const Rule *rule) {
    return (uint64_t)state[EXACT_COUNT] <= (uint64_t)length && state[EXACT_NANS] == 0 &&
           (uint64_t)(state[EXACT_PLUS_INFINITIES] | state[EXACT_MINUS_INFINITIES]) <= 1;
}
#endif

#endif
