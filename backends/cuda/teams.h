/* How the threads of a block are dealt to slices. A team is the threads that share one. */
#ifndef SAMEBITS_BACKENDS_CUDA_TEAMS_H
#define SAMEBITS_BACKENDS_CUDA_TEAMS_H

#include "backends/cuda/block.h"
#include "runtime/plan.h"

/* The bits of a thread's number in its block, lowest first: `across_bits` choose among neighbouring
 * slices, `team_bits` among the threads that share a slice, and the rest among further slices. */
typedef struct Teams {
    int across_bits, team_bits;
} Teams;

#ifdef __CUDACC__
struct Seat {
    int64_t group; /* the slice, or in the column kernel the group of neighbouring slices */
    int member;    /* 0 leads the team */
};

INLINE Seat take_seat(Teams teams, unsigned thread = threadIdx.x) {
    unsigned across = thread & ((1U << teams.across_bits) - 1);
    unsigned further = thread >> (teams.across_bits + teams.team_bits);
    return {((int64_t)blockIdx.x << (BLOCK_BITS - teams.team_bits)) +
                (further << teams.across_bits | across),
            (int)(thread >> teams.across_bits & ((1U << teams.team_bits) - 1))};
}

INLINE Offsets locate_slice(const Plan &plan, int64_t slice) {
    return locate(kept_axes(&plan), plan.kept_rank, slice);
}

/* Waits for every thread of the cluster. Before sm_90 there are none. */
INLINE void cluster_barrier() {
#if __CUDA_ARCH__ >= 900
    __cluster_barrier_arrive();
    __cluster_barrier_wait();
#endif
}
#endif

#endif
