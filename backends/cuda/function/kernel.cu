/* Compiled once for each function: its kernel on a GPU. A function of one input ignores each y. */
#define FOLD_LANE_BYTES 8
#define FOLD_PAIR 0
#include "ops/function/power_words.h"

#include "ops/function/function.h"

#define STAGED_INPUTS FUNCTION_INPUTS
#define STAGED_PACKETS FUNCTION_LOADS
#include "backends/cuda/halves.cuh"
#include "backends/cuda/map/staging.cuh"

enum { WORDS = LOAD_BYTES / 4, LAST_INPUT = FUNCTION_INPUTS - 1 };

template <Dtype DTYPE>
INLINE Single single_in(uint32_t word, int half) {
    if (DTYPE == DTYPE_FLOAT32)
        return single_with_bits(word);
    if (DTYPE == DTYPE_BFLOAT16)
        return single_with_bits(half ? word & 0xffff0000 : word << 16);
    return single_element(word >> 16 * half & 0xffff, DTYPE);
}

template <Dtype DTYPE>
INLINE uint32_t shortcut_word(uint32_t x, float y) {
    Single low = single_in<DTYPE>(x, 0), high = single_in<DTYPE>(x, 1);
    if (DTYPE == DTYPE_FLOAT32)
        return rounded_shortcut(low, y, DTYPE);
#if __CUDA_ARCH__ >= 800
    return with_canonical_nans<DTYPE>(rounded_together<DTYPE>(shortcut(low, y), shortcut(high, y)));
#else
    return rounded_shortcut(low, y, DTYPE) | rounded_shortcut(high, y, DTYPE) << 16;
#endif
}

/* The results for one word of elements. They count only if `doubt` is 0. */
template <Dtype DTYPE>
INLINE uint32_t estimated_word(uint32_t x, uint32_t y, uint32_t &doubt) {
    Single low_x = single_in<DTYPE>(x, 0), low_y = single_in<DTYPE>(y, 0);
    bool unsure = false;
    if constexpr (DTYPE == DTYPE_FLOAT32) {
        Single value = (Single)float32_value(low_x, low_y, &unsure);
        doubt = unsure;
        return with_canonical_nan(value, single_bits(value), DTYPE);
    } else {
        Single high_x = single_in<DTYPE>(x, 1), high_y = single_in<DTYPE>(y, 1);
#if __CUDA_ARCH__ >= 800
        Bracket low = bracket_of(low_x, low_y), high = bracket_of(high_x, high_y);
        uint32_t outer = rounded_together<DTYPE>(low.outer, high.outer);
        doubt = outer ^ rounded_together<DTYPE>(low.inner, high.inner);
        return with_canonical_nans<DTYPE>(outer);
#else
        uint32_t word = rounded_estimate(low_x, low_y, DTYPE, &unsure) |
                        rounded_estimate(high_x, high_y, DTYPE, &unsure) << 16;
        doubt = unsure;
        return word;
#endif
    }
}

template <Dtype DTYPE>
OUT_OF_LINE uint32_t evaluated_word(uint32_t x, uint32_t y) {
    uint32_t word = 0;
#pragma unroll
    for (int half = 0; half < 4 / DTYPE_BYTES(DTYPE); half++)
        word |= (uint32_t)rounded_value(single_in<DTYPE>(x, half), single_in<DTYPE>(y, half), DTYPE)
                << 16 * half;
    return word;
}

/* Doubtful words are evaluated after all four have been estimated. Settling each at once would put
 * a long, rare branch after every word. They are indexed in shared memory, as registers cannot be.
 */
template <Dtype DTYPE>
INLINE Whole computed_packet(int k) {
    Whole x = staged(k, 0), y = staged(k, LAST_INPUT), result;
    uint32_t doubts[WORDS], any_doubt = 0;
#pragma unroll
    for (int i = 0; i < WORDS; i++) {
        result.words[i] = estimated_word<DTYPE>(x.words[i], y.words[i], doubts[i]);
        any_doubt |= doubts[i];
    }
    if (__builtin_expect(any_doubt == 0, 1))
        return result;
    unsigned open = 0;
    uint32_t *words = staged(k, 0).words;
#pragma unroll
    for (int i = 0; i < WORDS; i++)
        if (doubts[i])
            open |= 1 << i;
        else
            words[i] = result.words[i];
#pragma unroll 1
    for (; open; open &= open - 1) {
        int i = __ffs(open) - 1;
        words[i] = evaluated_word<DTYPE>(words[i], staged(k, LAST_INPUT).words[i]);
    }
    return staged(k, 0);
}

template <Dtype DTYPE>
INLINE Whole shortcut_packet(int k, float y) {
    Whole packet = staged(k, 0);
#pragma unroll
    for (int i = 0; i < WORDS; i++)
        packet.words[i] = shortcut_word<DTYPE>(packet.words[i], y);
    return packet;
}

INLINE Whole float64_packet(int k) {
    Whole x = staged(k, 0), result = {};
#pragma unroll
    for (int i = 0; i < LOAD_BYTES / 8; i++)
        result.set<8>(i, rounded_value(real_with_bits(x.bits<8>(i)), 0, DTYPE_FLOAT64));
    return result;
}

/* A flat block writes each result at once, and another leaves it staged. */
template <class Result>
INLINE void compute_packets(const StagedMap &job, bool is_flat, int count, Result result_of) {
    char *to = first_flat_packet(job, MAP_OUTPUT);
#pragma unroll 1
    for (int k = 0; k < count; k++, to += FLAT_STEP_BYTES) {
        Whole result = result_of(k);
        if (is_flat)
            *(Whole *)to = result;
        else
            staged(k, 0) = result;
    }
}

template <Dtype DTYPE>
INLINE void compute(const StagedMap &job, bool is_flat, int count) {
    if constexpr (DTYPE == DTYPE_FLOAT64) {
        compute_packets(job, is_flat, count, [](int k) { return float64_packet(k); });
    } else {
        float y = single_in<DTYPE>(staged(0, LAST_INPUT).words[0], 0);
        if ((FUNCTION_INPUTS == 1 || job.only_first_moves) && has_shortcut(y))
            compute_packets(job, is_flat, count,
                            [=](int k) { return shortcut_packet<DTYPE>(k, y); });
        else
            compute_packets(job, is_flat, count, [](int k) { return computed_packet<DTYPE>(k); });
    }
}

template <int BYTES>
INLINE void map_all(const StagedMap &job) {
    const bool is_flat = blockIdx.x < job.flat_blocks;
    int count = job.packets_per_thread;
    if (is_flat)
        stage_flat<BYTES>(job);
    else if (job.has_tiles)
        count = stage_tile<BYTES>(job);
    else
        stage_scattered<BYTES>(job);
    await_copies();
    if constexpr (BYTES > 2)
        compute<BYTES == 8 ? DTYPE_FLOAT64 : DTYPE_FLOAT32>(job, is_flat, count);
    else if (job.map.rule.input.dtype == DTYPE_BFLOAT16)
        compute<DTYPE_BFLOAT16>(job, is_flat, count);
    else
        compute<DTYPE_FLOAT16>(job, is_flat, count);
    if (job.has_tiles)
        unstage_tile<BYTES>(job);
    else if (!is_flat)
        unstage_scattered<BYTES>(job);
}

CROWDED_KERNEL(FUNCTION_INPUTS == 1 ? FUNCTION_BLOCKS : POWER_BLOCKS)
map_staged(const __grid_constant__ StagedMap job) {
    await_earlier_kernels(false);
    if (job.map.rule.input.bytes == 2)
        map_all<2>(job);
    else if (job.map.rule.input.bytes == 4)
        map_all<4>(job);
    else if constexpr (FUNCTION_IS_NATIVE)
        map_all<8>(job);
}
