/* The one argument of every kernel of a fold. Plain C, shared by the launch plan and the kernels.
 */
#ifndef SAMEBITS_BACKENDS_CUDA_REDUCTION_JOB_H
#define SAMEBITS_BACKENDS_CUDA_REDUCTION_JOB_H

#include "backends/cuda/teams.h"
#include "ops/reduction/operands.h"
#include "ops/rule.h"

enum { EXACT_GROUP = 32 }; /* the slices that a block of the exact kernel looks after */

/* Their product is below 2^32, so a multiplication divides a position by such an extent exactly. */
enum { LONGEST_WALK = 1 << 23, LONGEST_JOINED = 256 };

typedef struct GpuJob {
    Rule rule;
    Teams teams;
    /* In the row kernel, a team is made of squads of 2^squad_bits threads. Each squad walks its own
     * share of the slice. In the column kernel, the whole team walks one. */
    int squad_bits;
    int64_t share_length;
    /* Of adjacent elements that may be read at once; 0 if the first input's are not adjacent.
     */
    int load_bytes;
    /* If not 0, the row kernel walks the first two reduced axes as one stretch. This is 2^32 over
     * the first one's extent, rounded up. Two inputs leave no registers for that. */
    uint32_t inner_reciprocal;
    bool takes_handfuls;
    bool skips_totals; /* it makes states whose Totals would be rounded, so they are left empty */

    /* A slice may be split over several blocks. If they are not a cluster, the rest is needed, and
     * points into the workspace. */
    int parts;
    int64_t part_length; /* the elements of a slice in each part */
    bool clustered;
    bool is_followed; /* by another kernel of this call */
    Teams merge_teams;
    char *totals;       /* [part][slice] */
    int64_t *states;    /* [slice][exact_words] */
    double *hints;      /* [slice] */
    uint32_t *arrivals; /* [slice / EXACT_GROUP]: the blocks that have added to those states */
    bool *undecided;    /* [slice] */

    const int64_t *other_states; /* for merge_states: those to merge with plan.data[INPUT] */

    Plan plan;
} GpuJob;

#endif
