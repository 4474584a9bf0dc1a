/* What the kernel of a normalisation is told, and how it lays out its shared memory. Plain C.
 *
 * A slice belongs to a team in each block of a cluster. Each of those threads takes its elements
 * four at a time, as quads, and keeps them in slots of shared memory that are its own. If they do
 * not all fit, it goes through them in rounds, and reads them again in each pass. */
#ifndef SAMEBITS_BACKENDS_CUDA_NORMALISATION_JOB_H
#define SAMEBITS_BACKENDS_CUDA_NORMALISATION_JOB_H

#include "backends/cuda/teams.h"
#include "ops/normalisation/normalisation.h"

enum {
    QUAD = 4,
    BLOCK_WARPS = BLOCK_THREADS >> WARP_BITS,
    MAILBOX_BYTES = 24,       /* a Sums, which one warp or block gives to the others */
    SETTLING_BYTES = 12 << 10 /* the exact path borrows this much of the slots */
};

typedef struct NormJob {
    Normalisation call;
    Teams teams;
    /* In every operand, a quad is adjacent elements that can be moved at once. Otherwise the
     * threads take turns along the slice, an element each. */
    bool is_packed;
    int slots;                             /* of each thread */
    double inverse_extents[MAX_PLAN_AXES]; /* of the reduced axes but the last */
} NormJob;

/* The mailboxes come before the slots: for each slice across, one a warp and one for the block. */
INLINE int mailboxes_bytes(Teams teams) {
    return (((BLOCK_WARPS + 1) * MAILBOX_BYTES << teams.across_bits) + LOAD_BYTES - 1) &
           -LOAD_BYTES;
}

#endif
