/* Moves a thread's packets between memory and its own places in shared memory. All of its loads are
 * then in flight at once, and take no registers from the function. BYTES is an element's size. */
#pragma once

#include "backends/cuda/copies.cuh"
#include "backends/cuda/function/job.h"
#include "backends/cuda/map.cuh"

__shared__ Whole staged_packets[FUNCTION_LOADS][FUNCTION_INPUTS][BLOCK_THREADS];

/* Packet k of an input. The first input's is later replaced by the results. */
INLINE Whole &staged(int k, int input) { return staged_packets[k][input][threadIdx.x]; }

/* ---- In a flat block ---- */

enum { FLAT_STEP_BYTES = BLOCK_THREADS * LOAD_BYTES };

INLINE char *first_flat_packet(const GpuFunction &job, int operand) {
    return job.map.plan.data[operand] + first_point(job.packets_per_thread) * LOAD_BYTES;
}

template <int BYTES>
INLINE void stage_flat(const GpuFunction &job) {
#pragma unroll
    for (int input = 0; input < FUNCTION_INPUTS; input++) {
        const char *first = first_flat_packet(job, MAP_INPUT + input);
#pragma unroll
        for (int k = 0; k < FUNCTION_LOADS; k++)
            if (FUNCTION_INPUTS > 1 && !(job.whole_operands >> (MAP_INPUT + input) & 1))
                staged(k, input) = repeated<BYTES>(job.map, MAP_INPUT + input, 0);
            else if (k == 0 || k < job.packets_per_thread)
                start_copy(staged(k, input), first + k * FLAT_STEP_BYTES);
    }
}

/* ---- In any other ---- */

/* Calls visit(k, at, count) for each of this thread's packets, of which `count` elements exist. */
template <int BYTES, class Visit>
INLINE void visit_packets(const GpuFunction &job, Visit visit) {
    constexpr int elements = LOAD_BYTES / BYTES;
    int64_t point = first_point(job.packets_per_thread);
#pragma unroll 1
    for (int k = 0; k < job.packets_per_thread; k++, point += BLOCK_THREADS) {
        Offsets at = locate_point(job.map.plan, point);
        int64_t step = job.element_stride.of[PACKED_POSITION];
        int count = point < job.map.plan.slice_count ? elements : 0;
#pragma unroll 1
        while (count > 0 && at.of[PACKED_POSITION] + (count - 1) * step >= job.packed_extent)
            count--;
        visit(k, at, count);
    }
}

template <int BYTES>
INLINE bool is_whole(const GpuFunction &job, int operand, int count) {
    return job.whole_operands >> operand & 1 && count == LOAD_BYTES / BYTES;
}

/* Absent elements are staged as zeros. */
template <int BYTES>
INLINE void stage_scattered(const GpuFunction &job) {
    visit_packets<BYTES>(job, [&](int k, const Offsets &at, int count) {
#pragma unroll
        for (int input = 0; input < FUNCTION_INPUTS; input++) {
            const int operand = MAP_INPUT + input;
            const char *from = job.map.plan.data[operand] + at.of[operand];
            Whole packet = {};
            if (is_whole<BYTES>(job, operand, count)) {
                start_copy(staged(k, input), from);
                continue;
            }
            if (count > 0 && job.element_stride.of[operand] == 0) {
                packet = repeated<BYTES>(job.map, operand, at.of[operand]);
            } else {
                uint64_t bits[LOAD_BYTES / BYTES];
#pragma unroll
                for (int i = 0; i < LOAD_BYTES / BYTES; i++, from += job.element_stride.of[operand])
                    bits[i] = i < count ? load_bits(from, BYTES) : 0;
#pragma unroll
                for (int i = 0; i < LOAD_BYTES / BYTES; i++)
                    packet.set<BYTES>(i, bits[i]);
            }
            staged(k, input) = packet;
        }
    });
}

template <int BYTES>
INLINE void unstage_scattered(const GpuFunction &job) {
    visit_packets<BYTES>(job, [&](int k, const Offsets &at, int count) {
        char *to = job.map.plan.data[MAP_OUTPUT] + at.of[MAP_OUTPUT];
        Whole packet = staged(k, 0);
        if (is_whole<BYTES>(job, MAP_OUTPUT, count)) {
            *(Whole *)to = packet;
            return;
        }
#pragma unroll
        for (int i = 0; i < LOAD_BYTES / BYTES; i++, to += job.element_stride.of[MAP_OUTPUT])
            if (i < count)
                store_bits(to, BYTES, packet.bits<BYTES>(i));
    });
}
