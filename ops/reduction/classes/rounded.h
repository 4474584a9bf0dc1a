/* The class of correctly rounded sums. The loops find an interval, and a slice whose interval
 * leaves the rounding open takes the exact path (ops/math/exact.h), whose words are also the state.
 * Beside what fold.h lists, such a fold provides:
 *
 *   total_of_term     the Total of one more term, from the bits of an output
 *   total_finish      an Enclosure of the result
 *
 * and on one lane:
 *
 *   exact_add, exact_add_term, exact_finish   the exact path
 *   total_is_exact, exact_add_total           a state from a Total in which nothing was rounded
 *   exact_add_run                             for one input: may take the first of many elements
 *                                             faster than exact_add, and returns how many */
#ifndef SAMEBITS_OPS_REDUCTION_CLASSES_ROUNDED_H
#define SAMEBITS_OPS_REDUCTION_CLASSES_ROUNDED_H

#define FOLD_CLASS CLASS_ROUNDED

#include "ops/reduction/classes/plain_steps.h"
#include "ops/reduction/classes/terms.h"
#include "ops/reduction/states/sums.h"

CLASS_REQUIRES(FOLD_ROUNDS, "a rounded fold reads reals");

enum { FOLD_OUTPUTS = 1 }; /* the exact path settles only one */

typedef Enclosure Answer;

INLINE Answer answer_of(Total total, const Wide *old, int output, const Rule *rule) {
    return total_finish(total_with_terms(total, old, rule), rule);
}

#endif
