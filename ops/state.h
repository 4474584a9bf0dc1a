/* A slice's state between calls, for the fold being compiled: rule->state_words words.
 *
 * Where the fold does not round, that is its Total. Otherwise it is the exact path's state, tidied.
 * Users store these words (docs/states.md), so their meaning must not change. */
#ifndef SAMEBITS_OPS_STATE_H
#define SAMEBITS_OPS_STATE_H

#include "ops/fold.h"

enum { TOTAL_WORDS = sizeof(Total) / sizeof(int64_t) };

typedef union TotalWords {
    Total total;
    int64_t words[TOTAL_WORDS];
} TotalWords;

/* `gap` words lie from one of its fields to the next. */
INLINE Total total_load(const int64_t *words, int64_t gap) {
    TotalWords loaded;
    for (int word = 0; word < TOTAL_WORDS; word++)
        loaded.words[word] = words[word * gap];
    return loaded.total;
}

INLINE void total_store(int64_t *words, int64_t gap, Total total) {
    TotalWords stored = {total};
    for (int word = 0; word < TOTAL_WORDS; word++)
        words[word * gap] = stored.words[word];
}

#if !FOLD_ROUNDS

INLINE void state_merge(int64_t *into, const int64_t *from, const Rule *rule) {
    total_store(into, 1, total_merge(total_load(into, 1), total_load(from, 1), rule));
}

#elif !FOLD_EXACT_IN_ORDER

#if !FOLD_EXACT_TOTALS
INLINE bool total_is_exact(Total total, const Rule *rule) { return false; }
INLINE void exact_add_total(int64_t *words, Total total, Real hint, const Rule *rule) {}
#endif

INLINE Real state_hint(const int64_t *state) {
    return FOLD_NEEDS_HINT ? real_with_bits(state[EXACT_HINT]) : 0;
}

#if FOLD_NEEDS_HINT
/* Makes the state's hint at least `hint`. NaN is the highest, and +0 is above -0. */
INLINE void state_raise_hint(int64_t *state, Real hint) {
    Real old = state_hint(state);
    if (is_nan(old) || hint < old || (hint == old && bits_of(hint) <= bits_of(old)))
        return;
    exact_realign(state, state, old, hint, false);
    state[EXACT_HINT] = is_nan(hint) ? NAN_BITS : bits_of(hint);
}
#endif

/* Makes the state ready for the elements of `total`; if `fresh`, for those alone. */
INLINE void state_expect(int64_t *state, Total total, bool fresh, const Rule *rule) {
    SHORT_LOOP
    for (int word = 0; fresh && word < rule->state_words; word++)
        state[word] = 0;
#if FOLD_NEEDS_HINT
    if (fresh)
        state[EXACT_HINT] = bits_of(-REAL_INFINITY);
    state_raise_hint(state, total_hint(total));
#endif
}

/* Carries, and forgets what no result depends on. A NaN that is not skipped counts as both
 * infinities. */
INLINE void state_tidy(int64_t *state, const Rule *rule) {
#if FOLD_NEEDS_HINT
    state[EXACT_COUNT] = 0;
#else
    bool skips = rule->flags & SKIP_NAN, has_nan = state[EXACT_NANS] && !skips;
    state[EXACT_COUNT] -= skips ? state[EXACT_NANS] : 0;
    state[EXACT_NANS] = 0;
    state[EXACT_PLUS_INFINITIES] = state[EXACT_PLUS_INFINITIES] || has_nan;
    state[EXACT_MINUS_INFINITIES] = state[EXACT_MINUS_INFINITIES] || has_nan;
    if (state[EXACT_PLUS_INFINITIES] || state[EXACT_MINUS_INFINITIES]) {
        SHORT_LOOP
        for (int word = EXACT_DIGITS; word < rule->state_words; word++)
            state[word] = 0;
    }
#endif
    exact_carry(state, rule);
}

/* Adds what the exact path made of more elements, with the state's hint. */
INLINE void state_add(int64_t *state, const int64_t *words, const Rule *rule) {
    SHORT_LOOP
    for (int word = 0; word < rule->state_words; word++)
        state[word] += words[word];
    state_tidy(state, rule);
}

INLINE void state_merge(int64_t *into, const int64_t *from, const Rule *rule) {
#if FOLD_NEEDS_HINT
    state_raise_hint(into, state_hint(from));
    exact_realign(into, from, state_hint(from), state_hint(into), true);
    state_tidy(into, rule);
#else
    state_add(into, from, rule);
#endif
}

/* Makes it rule->exact_words again, for exact_answer. */
INLINE void state_unpack(int64_t *words, const int64_t *state, const Rule *rule) {
    SHORT_LOOP
    for (int word = 0; word < rule->exact_words; word++)
        words[word] = word < rule->state_words ? state[word] : 0;
}

#endif

#endif
