/* For the classes whose Lanes need no look at an element before its step. */
#ifndef SAMEBITS_OPS_REDUCTION_CLASSES_PLAIN_STEPS_H
#define SAMEBITS_OPS_REDUCTION_CLASSES_PLAIN_STEPS_H

#include "ops/reduction/classes/elements.h"

/* Only an adaptive fold may have this. */
INLINE void lanes_adapt(void) {}

INLINE void lanes_take(Lanes *lanes, const Element *elements, int count, Step step) {
    lanes_step_all(lanes, elements, count, step);
}

#endif
