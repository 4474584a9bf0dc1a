/* What the layouts of rounded states share. Such a state is the exact path's first
 * rule->state_words words, carried and tidied. */
#ifndef SAMEBITS_OPS_REDUCTION_STATES_DIGITS_H
#define SAMEBITS_OPS_REDUCTION_STATES_DIGITS_H

#include "ops/math/exact.h"

#ifdef ONE_LANE
INLINE void state_clear(int64_t *state, int first_word, const Rule *rule) {
    SHORT_LOOP
    for (int word = first_word; word < rule->state_words; word++)
        state[word] = 0;
}

INLINE void state_add_words(int64_t *state, const int64_t *words, const Rule *rule) {
    SHORT_LOOP
    for (int word = 0; word < rule->state_words; word++)
        state[word] += words[word];
}

/* Makes it rule->exact_words again, for exact_answer. */
INLINE void state_unpack(int64_t *words, const int64_t *state, const Rule *rule) {
    SHORT_LOOP
    for (int word = 0; word < rule->exact_words; word++)
        words[word] = word < rule->state_words ? state[word] : 0;
}
#endif

#endif
