/* How the Totals of a team become one. */
#pragma once

enum {
    LEAST_ARENA_WORDS = FOLD_CLASS == CLASS_ORDERED ? 3072
                        : FOLD_ROUNDS               ? 2048
                                                    : 0,
    TEAM_WORDS = BLOCK_THREADS * TOTAL_WORDS,
    ARENA_WORDS = LEAST_ARENA_WORDS > TEAM_WORDS ? LEAST_ARENA_WORDS : TEAM_WORDS
};

/* A block's shared memory: Totals while a team merges, then exact states. */
__shared__ int64_t arena[ARENA_WORDS];

/* threadIdx.x, read so that nothing computed from it before is kept in a register for later. */
INLINE int thread_afresh() {
    int thread;
    asm volatile("mov.u32 %0, %%tid.x;" : "=r"(thread));
    return thread;
}

INLINE void share_total(Total total) { total_store(arena + threadIdx.x, BLOCK_THREADS, total); }
INLINE Total shared_total(const int64_t *words) { return total_load(words, BLOCK_THREADS); }

/* Every thread of the block must call this. Each team's leader gets the team's Total. */
INLINE Total merge_team(Total total, Teams teams, int member, const Rule *rule) {
#pragma unroll 1
    for (int bit = teams.across_bits; bit < teams.across_bits + teams.team_bits; bit++) {
        TotalWords other = {total};
        if (bit < WARP_BITS) {
            for (int64_t &word : other.words)
                word = __shfl_xor_sync(~0U, word, 1 << bit);
        } else { /* A thread gives its Total away once, so its place is never written twice. */
            int place = threadIdx.x & ((2 << bit) - (1 << max(teams.across_bits, (int)WARP_BITS)));
            if (place == 1 << bit)
                share_total(total);
            __syncthreads();
            if (place != 0)
                continue;
            other.total = shared_total(arena + threadIdx.x + (1 << bit));
        }
        total = total_merge(total, other.total, rule);
    }
    if (teams.team_bits > 0 && teams.across_bits + teams.team_bits > WARP_BITS)
        __syncthreads();
    return total;
}

/* The same for the blocks of a cluster, whose leaders have their teams' Totals. Those of its first
 * block get the result. */
INLINE Total merge_cluster(Total total, bool leads, const Rule *rule) {
#if __CUDA_ARCH__ >= 900
    if (leads)
        share_total(total);
    cluster_barrier();
    if (leads && blockIdx.y == 0)
        stream<2>(
            1, gridDim.y, 1,
            [](int part) {
                return shared_total(
                    (int64_t *)__cluster_map_shared_rank(arena + threadIdx.x, part));
            },
            [&](Total part, int) { total = total_merge(total, part, rule); });
    cluster_barrier();
#endif
    return total;
}
