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

/* Elements whose estimates leave the rounding open are written again afterwards. Settling each at
 * once would put a long, rare branch after every element. */
template <Dtype DTYPE>
INLINE void map_packet(char *output, Whole input) {
    constexpr int bytes = DTYPE_BYTES(DTYPE);
    Whole result = {};
    unsigned unsure = 0;
#pragma unroll
    for (int i = 0; i < LOAD_BYTES / bytes; i++) {
        uint32_t bits = (uint32_t)input.bits<bytes>(i);
        SingleMask is_open = false;
        result.set<bytes>(i, DTYPE == DTYPE_FLOAT32
                                 ? evaluated<DTYPE>(bits)
                                 : rounded_estimate(single_element(bits, DTYPE), DTYPE, &is_open));
        unsure |= is_open << i;
    }
    *(Whole *)output = result;
#pragma unroll 1
    for (; unsure; unsure &= unsure - 1) {
        int i = __ffs(unsure) - 1; /* an index into the words would take them out of registers */
        uint64_t half = i < 4 ? input.bits<8>(0) : input.bits<8>(1);
        asm volatile("" ::: "memory"); /* the packet was stored as another type */
        ((uint16_t *)output)[i] = (uint16_t)evaluated<DTYPE>((uint16_t)(half >> i % 4 * 16));
    }
}

/* A function computes for about as long as its loads take. So each packet is computed while the
 * next is on its way. */
template <Dtype DTYPE>
INLINE void map_all(const GpuMap &job) {
    constexpr int bytes = DTYPE_BYTES(DTYPE);
    const Plan &plan = job.map.plan;
    int64_t point = first_point(job.points_per_thread);
    Whole input = {};
    char *output = nullptr;
#pragma unroll 1
    for (int left = job.packets ? job.points_per_thread : -1; left >= 0;
         left--, point += BLOCK_THREADS) {
        Whole next_input = {};
        char *next_output = nullptr;
        if (left > 0 && point < plan.slice_count && !is_partial<bytes>(job, point)) {
            Offsets at = locate_point(plan, point);
            next_output = plan.data[MAP_OUTPUT] + at.of[MAP_OUTPUT];
            next_input = *(const Whole *)(plan.data[MAP_INPUT] + at.of[MAP_INPUT]);
        }
        if (output)
            map_packet<DTYPE>(output, input);
        input = next_input;
        output = next_output;
    }
    map_leftovers<bytes>(
        job, [](auto bits_of) { return evaluated<DTYPE>((uint32_t)bits_of(MAP_INPUT)); });
}

KERNEL(FUNCTION_BLOCKS) map(const __grid_constant__ GpuMap job) {
    await_earlier_kernels(false);
    if (job.map.rule.input.dtype == DTYPE_FLOAT32)
        map_all<DTYPE_FLOAT32>(job);
    else if (job.map.rule.input.dtype == DTYPE_BFLOAT16)
        map_all<DTYPE_BFLOAT16>(job);
    else
        map_all<DTYPE_FLOAT16>(job);
}
