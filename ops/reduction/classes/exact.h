/* The class of folds that round nothing, such as max or an integer sum. The Total is the state.
 * Beside what fold.h lists, such a fold provides:
 *
 *   FOLD_OUTPUTS    an enum constant: 1 or 2
 *   total_of_term   the Total of one more term, from the bits of an output
 *   total_finish    the bits of one of the outputs */
#ifndef SAMEBITS_OPS_REDUCTION_CLASSES_EXACT_H
#define SAMEBITS_OPS_REDUCTION_CLASSES_EXACT_H

#define FOLD_CLASS CLASS_EXACT

#include "ops/reduction/classes/plain_steps.h"
#include "ops/reduction/classes/terms.h"
#include "ops/reduction/states/totals.h"

CLASS_REQUIRES(!FOLD_ROUNDS, "an exact fold reads keys or integers");
CLASS_REQUIRES(FOLD_OUTPUTS == 1 || FOLD_OUTPUTS == 2, "an op has one or two outputs");

typedef Wide Answer;

INLINE Answer answer_of(Total total, const Wide *old, int output, const Rule *rule) {
    return total_finish(total_with_terms(total, old, rule), output, rule);
}

/* Any words are the Total of some elements. */
INLINE bool total_is_sound(Total total, int64_t length, const Rule *rule) { return true; }

#endif
