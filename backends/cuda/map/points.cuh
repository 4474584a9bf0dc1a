/* What the kernels of maps share. An input may be the output, so nothing is read through the
 * read-only cache. BYTES is the size of an element. */
#pragma once

#include "backends/cuda/grid.cuh"
#include "backends/cuda/packets.cuh"
#include "ops/map.h"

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

/* A packet of copies of one element. */
template <int BYTES>
INLINE Whole copies_of(uint64_t bits) {
    bits *= UINT64_MAX / (UINT64_MAX >> (64 - 8 * BYTES));
    uint32_t low = (uint32_t)bits, high = (uint32_t)(bits >> 32);
    return {{low, high, low, high}};
}

template <int BYTES>
INLINE Whole repeated(const Map &map, int operand, int64_t offset) {
    return copies_of<BYTES>(operand_bits<BYTES>(map, operand, offset));
}
