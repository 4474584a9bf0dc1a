/* From a Total to a state, on one lane, for any fold that makes states. It follows fold.h. */
#ifndef SAMEBITS_OPS_REDUCTION_STATES_TAKING_H
#define SAMEBITS_OPS_REDUCTION_STATES_TAKING_H

/* Takes in a Total; if `fresh`, in place of what the state held. False if it was rounded: the state
 * is then ready for its elements, which must go by the exact path. */
INLINE bool state_take(int64_t *state, Total total, bool fresh, const Rule *rule) {
#if FOLD_ROUNDS
    state_expect(state, total, fresh, rule);
    if (!total_is_exact(total, rule))
        return false;
    exact_add_total(state, total, state_hint(state), rule);
    state_tidy(state, rule);
#else
    total_store(state, 1, fresh ? total : total_merge(total_load(state, 1), total, rule));
#endif
    return true;
}

#endif
