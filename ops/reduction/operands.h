/* The places of a reduction's operands in its plan. */
#ifndef SAMEBITS_OPS_REDUCTION_OPERANDS_H
#define SAMEBITS_OPS_REDUCTION_OPERANDS_H

#include "runtime/plan.h"

/* INDEX is the position in the slice. Reduced axes move no output and kept axes no index, so those
 * two share a place. */
enum { INPUT, SECOND_INPUT, MASK, OUTPUT, SECOND_OUTPUT, INDEX = OUTPUT };

/* Where the element with that index is, from the start of its slice. The plan must have indices,
 * and one input. */
INLINE Offsets locate_index(const Plan *plan, int64_t index) {
    Offsets at = {{0}};
    for (const Axis *axis = plan->axes; axis < kept_axes(plan) && axis->extent > 1; axis++) {
        int64_t stride = axis->stride.of[INDEX];
        int64_t position = index / larger(stride, -stride) % axis->extent;
        position = stride < 0 ? axis->extent - 1 - position : position;
        at.of[INPUT] += position * axis->stride.of[INPUT];
        at.of[MASK] += position * axis->stride.of[MASK];
    }
    return at;
}

#endif
