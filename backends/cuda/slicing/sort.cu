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
constexpr uint32_t NO_GROUP = UINT32_MAX;

INLINE uint32_t find_slot(uint32_t *keys, uint32_t group) {
    for (uint32_t slot = group * 0x9e3779b1 >> (32 - SLOT_BITS);; slot = (slot + 1) % SLOTS) {
        uint32_t found = *(volatile uint32_t *)&keys[slot];
        if (found == NO_GROUP)
            found = atomicCAS(&keys[slot], NO_GROUP, group);
        if (found == NO_GROUP || found == group)
            return slot;
    }
}

/* Moves each group's end on by its members. With PLACES, they get the places that it passes. */
template <bool PLACES>
INLINE void take_members(const GpuSlicingJob &job) {
    __shared__ uint32_t keys[SLOTS], counts[SLOTS];
    const Lines &lines = job.lines;
    for (int slot = threadIdx.x; slot < SLOTS; slot += BLOCK_THREADS) {
        keys[slot] = NO_GROUP;
        counts[slot] = 0;
    }
    await_earlier_kernels(job.is_followed);
    int64_t first = (int64_t)blockIdx.x * (LABELS_A_THREAD * BLOCK_THREADS) + threadIdx.x;
    uint32_t groups[LABELS_A_THREAD], slots[LABELS_A_THREAD], ranks[LABELS_A_THREAD];
#pragma unroll
    for (int i = 0; i < LABELS_A_THREAD; i++) {
        int64_t position = first + i * BLOCK_THREADS;
        groups[i] = position < lines.length
                        ? (uint32_t)group_at(&lines.groups, position, lines.result_count)
                        : NO_GROUP;
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < LABELS_A_THREAD; i++)
        if (groups[i] != NO_GROUP) {
            slots[i] = find_slot(keys, groups[i]);
            ranks[i] = atomicAdd(&counts[slots[i]], 1);
        }
    __syncthreads();
    [[maybe_unused]] uint32_t starts[LABELS_A_THREAD];
#pragma unroll
    for (int i = 0; i < LABELS_A_THREAD; i++)
        if (groups[i] != NO_GROUP && ranks[i] == 0)
            starts[i] = atomicAdd((Position *)lines.groups.ends + groups[i], counts[slots[i]]);
    if constexpr (PLACES) {
#pragma unroll
        for (int i = 0; i < LABELS_A_THREAD; i++)
            if (groups[i] != NO_GROUP && ranks[i] == 0)
                counts[slots[i]] = starts[i];
        __syncthreads();
#pragma unroll
        for (int i = 0; i < LABELS_A_THREAD; i++) {
            int64_t place = groups[i] != NO_GROUP ? counts[slots[i]] + ranks[i] : lines.length;
            if (place < lines.length)
                ((Position *)lines.groups.order)[place] = (Position)(first + i * BLOCK_THREADS);
        }
    }
}

KERNEL(4) count_members(const __grid_constant__ GpuSlicingJob job) { take_members<false>(job); }

/* Between those two: each group's end, which is its size so far, becomes its first place. */
KERNEL(4) reserve_places(const __grid_constant__ GpuSlicingJob job) {
    __shared__ uint32_t taken;
    const Groups &groups = job.lines.groups;
    Position *end = (Position *)groups.ends + thread_number();
    bool is_group = thread_number() <= job.lines.result_count;
    if (threadIdx.x == 0)
        taken = 0;
    await_earlier_kernels(job.is_followed);
    __syncthreads();
    uint32_t before = is_group ? atomicAdd(&taken, *end) : 0;
    __syncthreads();
    if (threadIdx.x == 0)
        taken = atomicAdd(job.places_taken, taken);
    __syncthreads();
    if (is_group)
        *end = ((Position *)groups.firsts)[thread_number()] = taken + before;
}

KERNEL(4) place_members(const __grid_constant__ GpuSlicingJob job) { take_members<true>(job); }
