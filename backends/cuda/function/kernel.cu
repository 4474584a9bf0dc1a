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

#if __CUDA_ARCH__ >= 800
/* Any NaN becomes 0x7fff. */
template <Dtype DTYPE>
INLINE uint32_t rounded_together(Single low, Single high) {
    uint32_t word;
    if (DTYPE == DTYPE_BFLOAT16)
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
    else
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
    return word;
}
#endif

/* rounded_estimate of both 16-bit elements of a word. Rounding them together halves the integer
 * instructions, which are what limits these types. */
template <Dtype DTYPE>
INLINE uint32_t estimated_word(uint32_t word, bool &unsure) {
    Single low = single_element(word & 0xffff, DTYPE), high = single_element(word >> 16, DTYPE);
#if __CUDA_ARCH__ >= 800
    Bracket a = bracket_of(low), b = bracket_of(high);
    uint32_t outer = rounded_together<DTYPE>(a.outer, b.outer);
    unsure = outer != rounded_together<DTYPE>(a.inner, b.inner);
    return __vmins2(outer, (uint32_t)format_of(DTYPE).nan * 0x10001);
#else
    return rounded_estimate(low, DTYPE, &unsure) | rounded_estimate(high, DTYPE, &unsure) << 16;
#endif
}

/* Words whose estimates leave a rounding open are written again afterwards. Settling each at once
 * would put a long, rare branch after every word. */
template <Dtype DTYPE>
INLINE void map_packet(char *output, Whole input) {
    Whole result;
    unsigned unsure = 0;
#pragma unroll
    for (int i = 0; i < LOAD_BYTES / 4; i++) {
        bool is_open = false;
        result.words[i] = DTYPE == DTYPE_FLOAT32 ? evaluated<DTYPE>(input.words[i])
                                                 : estimated_word<DTYPE>(input.words[i], is_open);
        unsure |= is_open << i;
    }
    *(Whole *)output = result;
#pragma unroll 1
    for (; unsure; unsure &= unsure - 1) {
        int i = __ffs(unsure) - 1; /* an index into the words would take them out of registers */
        uint32_t word = (uint32_t)((i < 2 ? input.bits<8>(0) : input.bits<8>(1)) >> i % 2 * 32);
        ((uint32_t *)output)[i] = evaluated<DTYPE>(word & 0xffff) | evaluated<DTYPE>(word >> 16)
                                                                        << 16;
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
