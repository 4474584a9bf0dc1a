/* Binding a SamebitsSlicing, which stands in the place of a reduction's `axis`. */
#ifndef SAMEBITS_RUNTIME_ARGUMENTS_SLICING_H
#define SAMEBITS_RUNTIME_ARGUMENTS_SLICING_H

#include "runtime/call.h"

static inline bool op_takes_slicings(const SamebitsOp *op) {
    return op->states && op->row->input_count == 1;
}

/* Sets call->slicing, and makes its labels or its start the call's second input. */
SamebitsStatus slicing_bind(const SamebitsValue *value, Call *call);

/* A Kind's infer_outputs. The call's slices are then its lines: all the positions along the axis.
 */
SamebitsStatus slicing_infer_outputs(Call *call);

/* The checks that need the runner and the output's type. A call without a slicing passes. */
SamebitsStatus slicing_check(const Call *call, const Runner *runner);

/* The min_count that also makes an empty slice's extreme NaN; 0 if no result needs its count. */
int64_t slicing_least_count(const Call *call);

#endif
