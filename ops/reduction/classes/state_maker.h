/* The class of folds that finish nothing. They make the states of another fold of their family,
 * with Totals so wide that they are usually exact. Their fold_prepare gets the rule as that other
 * fold's left it. Beside what fold.h lists, such a fold provides, on one lane:
 *
 *   total_is_exact, exact_add_total   a state from a Total in which nothing was rounded
 *   exact_add                         for the elements of any other Total
 *
 * Just before this file, it includes the layout of its states: states/sums.h or states/bins.h. */
#ifndef SAMEBITS_OPS_REDUCTION_CLASSES_STATE_MAKER_H
#define SAMEBITS_OPS_REDUCTION_CLASSES_STATE_MAKER_H

#define FOLD_CLASS CLASS_STATE_MAKER

#include "ops/reduction/classes/plain_steps.h"

CLASS_REQUIRES(FOLD_ROUNDS, "a state maker reads reals");

enum { FOLD_OUTPUTS = 1 };
/* It takes no terms. */
enum { TAKES_TERMS = false };
INLINE void total_of_term(void) {}

/* It finishes nothing. */
INLINE void total_finish(void) {}

#endif
