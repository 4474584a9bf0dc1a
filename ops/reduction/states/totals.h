/* The state of a fold that does not round: its Total.
 *
 * Users store these words (docs/states.md), so their meaning must not change. */
#ifndef SAMEBITS_OPS_REDUCTION_STATES_TOTALS_H
#define SAMEBITS_OPS_REDUCTION_STATES_TOTALS_H

#include "ops/reduction/classes/elements.h"

enum { HAS_HINT = false };

#ifdef ONE_LANE
INLINE void state_merge(int64_t *into, const int64_t *from, const Rule *rule) {
    total_store(into, 1, total_merge(total_load(into, 1), total_load(from, 1), rule));
}
#endif

#endif
