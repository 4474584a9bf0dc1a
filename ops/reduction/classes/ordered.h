/* The class of rounded folds whose exact path must get a slice's elements in logical order, such as
 * prod. It has no states. Beside what fold.h lists, such a fold provides:
 *
 *   total_of_term     the Total of one more term, from the bits of an output
 *   total_finish      an Enclosure of the result
 *   exact_add, exact_add_term, exact_finish   the exact path, on one lane */
#ifndef SAMEBITS_OPS_REDUCTION_CLASSES_ORDERED_H
#define SAMEBITS_OPS_REDUCTION_CLASSES_ORDERED_H

#define FOLD_CLASS CLASS_ORDERED

#include "ops/reduction/classes/plain_steps.h"
#include "ops/reduction/classes/terms.h"

CLASS_REQUIRES(FOLD_ROUNDS &&FOLD_INPUTS == 1, "an ordered fold reads the reals of one input");

enum { FOLD_OUTPUTS = 1, HAS_HINT = false };

/* It has no states. */
INLINE void total_is_exact(void) {}

typedef Enclosure Answer;

INLINE Answer answer_of(Total total, const Wide *old, int output, const Rule *rule) {
    return total_finish(total_with_terms(total, old, rule), rule);
}

#ifdef ONE_LANE
INLINE void exact_add_in_order(int64_t *words, const Plan *plan, Offsets slice, const Rule *rule) {
    for (int64_t index = 0; index < plan->slice_length; index++) {
        Offsets at = locate_index(plan, index);
        if (plan->data[MASK] && !plan->data[MASK][slice.of[MASK] + at.of[MASK]])
            continue;
        uint64_t bits =
            load_bits(plan->data[INPUT] + slice.of[INPUT] + at.of[INPUT], rule->input.bytes);
        exact_add(words, number_from_bits(bits, &rule->input), 0, rule);
    }
}
#endif

#endif
