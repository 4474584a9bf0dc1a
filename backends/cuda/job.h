/* The one argument of every kernel. Plain C, shared by the launch plan and the kernels. */
#ifndef SAMEBITS_BACKENDS_CUDA_JOB_H
#define SAMEBITS_BACKENDS_CUDA_JOB_H

#include "ops/rule.h"
#include "runtime/plan.h"

enum {
    BLOCK_BITS = 8,
    BLOCK_THREADS = 1 << BLOCK_BITS,
    WARP_BITS = 5,
    LOAD_BYTES = 16,
    MAX_CLUSTER = 8, /* blocks */
    MAP_LOADS = 4,   /* of each input, by a thread of the elementwise kernel */
    EXACT_GROUP = 32 /* the slices that a block of the exact kernel looks after */
};

/* The blocks of a fold that a multiprocessor holds at once. Fewer get more registers. */
#define RESIDENT_BLOCKS(rounds, costly) ((costly) ? 2 : (rounds) ? 3 : 4)

/* In the column and short-row kernels. */
#define SLICES_PER_THREAD(rounds, lane_bytes, running_bytes)                                       \
    (((rounds) ? (running_bytes) > 24 : (lane_bytes) == 8) ? 2 : 4)

/* The bits of a thread's number in its block, lowest first: `across_bits` choose among neighbouring
 * slices, `team_bits` among the threads that share a slice, and the rest among further slices. */
typedef struct Teams {
    int across_bits, team_bits;
} Teams;

typedef struct GpuJob {
    Rule rule;
    Teams teams;
    /* In the row kernel, a team is made of squads of 2^squad_bits threads. Each squad walks its own
     * share of the slice. In the column kernel, the whole team walks one. */
    int squad_bits;
    int64_t share_length;
    int load_bytes; /* of adjacent elements that may be read at once; 0 if they are not adjacent */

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

    const int64_t *other_states; /* for merge_states: those to merge with plan.input */

    Plan plan;
} GpuJob;

/* With `packets`, a point of the plan is LOAD_BYTES of outputs, and each input is either adjacent
 * and aligned too, or does not move along the first axis. */
typedef struct GpuMap {
    Rule rule;
    bool packets;
    bool only_first_moves;    /* every other input is a single element */
    int last_packet_elements; /* along the first axis */
    MapPlan plan;
} GpuMap;

#endif
