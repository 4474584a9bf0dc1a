/* Compiled once for each function: its kernel on a GPU. */
#define FOLD_LANE_BYTES 8
#define FOLD_PAIR 0
#include "ops/math/single.h"

#include "backends/cuda/map.cuh"
#include "ops/function/function.h"

template <Dtype DTYPE>
INLINE uint32_t evaluated(uint32_t bits) {
    return (uint32_t)rounded_value(real_element(bits, DTYPE, nullptr), DTYPE);
}

/* Where an estimate leaves the rounding open, the packet keeps the input's element, and bit i of
 * `unsure` is set. Settling it here would put a long, rare branch after every element. */
template <Dtype DTYPE>
INLINE Whole map_packet(Whole input, unsigned &unsure) {
    constexpr int bytes = DTYPE_BYTES(DTYPE);
    Whole result = {};
#pragma unroll
    for (int i = 0; i < LOAD_BYTES / bytes; i++) {
        uint32_t bits = (uint32_t)input.bits<bytes>(i);
        SingleMask is_open = false;
        uint32_t rounded = DTYPE == DTYPE_FLOAT32
                               ? evaluated<DTYPE>(bits)
                               : rounded_estimate(single_element(bits, DTYPE), DTYPE, &is_open);
        result.set<bytes>(i, is_open ? bits : rounded);
        unsure |= is_open << i;
    }
    return result;
}

/* Replaces those elements by their results. `unsure` has a byte for each of the thread's packets.
 */
template <Dtype DTYPE>
INLINE void settle(const Plan &plan, unsigned unsure) {
    static_assert(MAP_LOADS <= sizeof unsure, "each packet needs a byte");
#pragma unroll 1
    for (; unsure; unsure &= unsure - 1) {
        int bit = __ffs(unsure) - 1;
        Offsets at = locate_point(plan, first_point() + bit / 8 * BLOCK_THREADS);
        uint16_t *element = (uint16_t *)(plan.data[MAP_OUTPUT] + at.of[MAP_OUTPUT]) + bit % 8;
        *element = (uint16_t)evaluated<DTYPE>(*element);
    }
}

template <Dtype DTYPE>
INLINE void map_all(const GpuMap &job) {
    constexpr int bytes = DTYPE_BYTES(DTYPE);
    const Plan &plan = job.map.plan;
    Whole inputs[MAP_LOADS];
    char *outputs[MAP_LOADS] = {};
#pragma unroll
    for (int k = 0; k < MAP_LOADS; k++) {
        int64_t point = first_point() + k * BLOCK_THREADS;
        if (!job.packets || point >= plan.slice_count || is_partial<bytes>(job, point))
            continue;
        Offsets at = locate_point(plan, point);
        outputs[k] = plan.data[MAP_OUTPUT] + at.of[MAP_OUTPUT];
        inputs[k] = operand_packet<bytes>(job.map, MAP_INPUT, at.of[MAP_INPUT]);
    }
    unsigned unsure = 0;
#pragma unroll
    for (int k = 0; k < MAP_LOADS; k++) {
        unsigned in_packet = 0;
        if (outputs[k])
            *(Whole *)outputs[k] = map_packet<DTYPE>(inputs[k], in_packet);
        unsure |= in_packet << 8 * k;
    }
    if (DTYPE != DTYPE_FLOAT32) {
        asm volatile("" ::: "memory"); /* settle reads the packets as another type */
        settle<DTYPE>(plan, unsure);
    }
    map_leftovers<bytes>(
        job, [](auto bits_of) { return evaluated<DTYPE>((uint32_t)bits_of(MAP_INPUT)); });
}

KERNEL(4) map(const __grid_constant__ GpuMap job) {
    await_earlier_kernels(false);
    if (job.map.rule.input.dtype == DTYPE_FLOAT32)
        map_all<DTYPE_FLOAT32>(job);
    else if (job.map.rule.input.dtype == DTYPE_BFLOAT16)
        map_all<DTYPE_BFLOAT16>(job);
    else
        map_all<DTYPE_FLOAT16>(job);
}
