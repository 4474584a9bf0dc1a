/* The kernels of groups, running totals and windows that know no fold: a counting sort of the
 * positions by label, and what clears the workspace.
 *
 * Totals merge in any order, so neither the groups nor their members need one. Atomic additions
 * hand out the places. */
#include "backends/cuda/slicing/job.h"

#include "backends/cuda/grid.cuh"

INLINE int64_t thread_number() { return (int64_t)blockIdx.x * BLOCK_THREADS + threadIdx.x; }

KERNEL(4) clear_workspace(const __grid_constant__ GpuSlicingJob job) {
    await_earlier_kernels(job.is_followed);
    if (thread_number() < job.cleared_bytes / (int)sizeof(uint4))
        ((uint4 *)job.cleared)[thread_number()] = {};
}

/* A block first counts its own labels in a hash table, which is never more than half full. So
 * however common a label is, each block adds to it in memory once. */
enum { SLOT_BITS = 12, SLOTS = 1 << SLOT_BITS };
static_assert(SLOTS >= 2 * LABELS_A_THREAD * BLOCK_THREADS);
constexpr uint32_t NO_BIN = UINT32_MAX;

INLINE uint32_t find_slot(uint32_t *keys, uint32_t bin) {
    for (uint32_t slot = bin * 0x9e3779b1 >> (32 - SLOT_BITS);; slot = (slot + 1) % SLOTS) {
        uint32_t found = *(volatile uint32_t *)&keys[slot];
        if (found == NO_BIN)
            found = atomicCAS(&keys[slot], NO_BIN, bin);
        if (found == NO_BIN || found == bin)
            return slot;
    }
}

INLINE uint32_t *counter_of(const SortRound &round, int64_t bin) {
    return round.counters + (bin << round.gap_bits);
}

/* The `number`th of what this round sorts. */
INLINE Member member_at(const GpuSlicingJob &job, int64_t number) {
    const Lines &lines = job.lines;
    if (job.round == FINE_ROUND && job.rounds[COARSE_ROUND].bin_count)
        return job.members[number];
    return {(uint32_t)number, (uint32_t)group_at(&lines.groups, number, lines.result_count)};
}

/* Moves each bin's counter on by its members. With PLACES, they get the places that it passes. */
template <bool PLACES>
INLINE void take_members(const GpuSlicingJob &job) {
    __shared__ uint32_t keys[SLOTS], counts[SLOTS];
    const SortRound &round = job.rounds[job.round];
    for (int slot = threadIdx.x; slot < SLOTS; slot += BLOCK_THREADS) {
        keys[slot] = NO_BIN;
        counts[slot] = 0;
    }
    await_earlier_kernels(job.is_followed);
    int64_t first = (int64_t)blockIdx.x * (LABELS_A_THREAD * BLOCK_THREADS) + threadIdx.x;
    int left = (int)smaller(job.lines.length - first, LABELS_A_THREAD * BLOCK_THREADS);
    auto for_each = [&](auto body) {
#pragma unroll
        for (int i = 0; i < LABELS_A_THREAD; i++)
            if (i * BLOCK_THREADS < left)
                body(i);
    };
    Member members[LABELS_A_THREAD];
    uint32_t slots[LABELS_A_THREAD], ranks[LABELS_A_THREAD], starts[LABELS_A_THREAD];
    for_each([&](int i) { members[i] = member_at(job, first + i * BLOCK_THREADS); });
    __syncthreads();
    for_each([&](int i) {
        slots[i] = find_slot(keys, members[i].group >> round.bin_bits);
        ranks[i] = atomicAdd(&counts[slots[i]], 1);
    });
    __syncthreads();
    for_each([&](int i) {
        if (ranks[i] == 0)
            starts[i] =
                atomicAdd(counter_of(round, members[i].group >> round.bin_bits), counts[slots[i]]);
    });
    if constexpr (PLACES) {
        for_each([&](int i) {
            if (ranks[i] == 0)
                counts[slots[i]] = starts[i];
        });
        __syncthreads();
        for_each([&](int i) {
            uint32_t place = counts[slots[i]] + ranks[i];
            if (job.round == COARSE_ROUND)
                job.members[place] = members[i];
            else
                ((Position *)job.lines.groups.order)[place] = members[i].position;
        });
    }
}

KERNEL(4) count_members(const __grid_constant__ GpuSlicingJob job) { take_members<false>(job); }

/* Once the members are counted, and before they are placed, gives each bin its places. */
KERNEL(4) reserve_places(const __grid_constant__ GpuSlicingJob job) {
    __shared__ uint32_t taken;
    const SortRound &round = job.rounds[job.round];
    int64_t bin = thread_number();
    if (threadIdx.x == 0)
        taken = 0;
    await_earlier_kernels(job.is_followed);
    __syncthreads();
    uint32_t size = bin < round.bin_count ? *counter_of(round, bin) : 0,
             before = atomicAdd(&taken, size);
    __syncthreads();
    if (threadIdx.x == 0)
        taken = atomicAdd(round.taken, taken);
    __syncthreads();
    if (bin >= round.bin_count)
        return;
    uint32_t first = *counter_of(round, bin) = taken + before;
    if (job.round == COARSE_ROUND)
        return;
    const Groups &groups = job.lines.groups;
    ((Position *)groups.firsts)[bin] = first;
    if (groups.ends != round.counters) /* which end up there by themselves */
        ((Position *)groups.ends)[bin] = first + size;
}

KERNEL(3) place_members(const __grid_constant__ GpuSlicingJob job) { take_members<true>(job); }
