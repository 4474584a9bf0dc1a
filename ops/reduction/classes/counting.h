/* The class of folds that count elements or positions, such as argmax. The Total is the state.
 * Beside what fold.h lists, such a fold provides:
 *
 *   total_finish    the output's bits
 *   total_is_sound  on one lane: whether that many elements could have left a stored Total */
#ifndef SAMEBITS_OPS_REDUCTION_CLASSES_COUNTING_H
#define SAMEBITS_OPS_REDUCTION_CLASSES_COUNTING_H

#define FOLD_CLASS CLASS_COUNTING

#include "ops/reduction/classes/plain_steps.h"
#include "ops/reduction/states/totals.h"

CLASS_REQUIRES(!FOLD_ROUNDS, "a counting fold reads keys or integers");

enum { FOLD_OUTPUTS = 1 };
/* It takes no terms. */
enum { TAKES_TERMS = false };
INLINE void total_of_term(void) {}

typedef Wide Answer;

INLINE Answer answer_of(Total total, const Wide *old, int output, const Rule *rule) {
    return total_finish(total, rule);
}

#endif
