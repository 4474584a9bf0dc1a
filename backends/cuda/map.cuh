/* What the kernels of maps share. An input may be the output, so nothing is read through the
 * read-only cache. BYTES is the size of an element. */
#pragma once

#include "backends/cuda/grid.cuh"
#include "backends/cuda/map_job.h"
#include "backends/cuda/packets.cuh"

typedef Packet<LOAD_BYTES> Whole;

/* A thread takes `count` points of the plan, BLOCK_THREADS apart, from this one on. */
INLINE int64_t first_point(int count) {
    return (int64_t)blockIdx.x * (BLOCK_THREADS * count) + threadIdx.x;
}

INLINE Offsets locate_point(const Plan &plan, int64_t point) {
    return locate(plan.axes, plan.kept_rank, point);
}

template <int BYTES>
INLINE uint64_t operand_bits(const Map &map, int operand, int64_t offset) {
    return map.plan.data[operand] ? load_bits(map.plan.data[operand] + offset, BYTES)
                                  : map.constants[operand];
}

template <int BYTES>
INLINE bool is_partial(const GpuMap &job, int64_t packet) {
    int64_t extent = job.map.plan.axes[0].extent;
    return job.last_packet_elements < LOAD_BYTES / BYTES &&
           (job.map.plan.kept_rank == 1 ? packet : packet % extent) == extent - 1;
}

/* Does this thread's elements that are in no whole packet, one at a time. result(bits_of) gives the
 * bits of one, from bits_of(operand). */
template <int BYTES, class Result>
INLINE void map_leftovers(const GpuMap &job, Result result) {
    const Plan &plan = job.map.plan;
    if (job.packets && job.last_packet_elements == LOAD_BYTES / BYTES)
        return;
    int64_t point = first_point(job.points_per_thread);
#pragma unroll 1
    for (int k = 0; k < job.points_per_thread && point < plan.slice_count;
         k++, point += BLOCK_THREADS) {
        if (job.packets && !is_partial<BYTES>(job, point))
            continue;
        Offsets at = locate_point(plan, point);
#pragma unroll 1
        for (int i = 0; i < (job.packets ? job.last_packet_elements : 1); i++)
            store_bits(plan.data[MAP_OUTPUT] + at.of[MAP_OUTPUT] + i * BYTES, BYTES,
                       result([&](int operand) {
                           int64_t offset =
                               at.of[operand] + (plan.axes[0].stride.of[operand] ? i * BYTES : 0);
                           return operand_bits<BYTES>(job.map, operand, offset);
                       }));
    }
}
