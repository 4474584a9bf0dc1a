/* What a back end runs for a call that has a slicing. */
#ifndef SAMEBITS_OPS_REDUCTION_SLICING_PASSES_H
#define SAMEBITS_OPS_REDUCTION_SLICING_PASSES_H

#include "ops/reduction/build.h"

typedef struct Pass {
    BuildId id;
    const Build *build;
    Lines lines;
} Pass;

enum { MAX_PASSES = 2 };

/* The op's own pass; then, if results with too few elements must be NaN and its fold does not
 * see to that, one that counts the elements and blanks those results. Returns how many there are.
 * It reads no data, so it serves a query too. */
int passes_prepare(const Call *call, Pass *passes);

#endif
