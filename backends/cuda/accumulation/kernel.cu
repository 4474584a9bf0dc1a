/* The kernel of samebits_accumulate. */
#define FOLD_LANE_BYTES 8
#define FOLD_PAIR 0
#include "ops/math/lane.h"

#include "backends/cuda/accumulation/job.h"
#include "backends/cuda/grid.cuh"
#include "ops/accumulation/body.h"

INLINE void add_integer(const Accumulation &job, int64_t i, Wide first, Wide x) {
    job.first[i] = wide_add(first, x);
    if (Wide carry = levels_carry(first, x, job.format.dtype))
        job.second[i] = wide_add(job.second[i], carry);
}

INLINE void add_to_both(const Accumulation &job, int64_t i, Real first, Real second, Real x) {
    if (levels_add_real(&first, &second, x)) {
        atomicOr(&job.refused[i / REFUSED_WORD_BITS], 1U << i % REFUSED_WORD_BITS);
        *job.any_refused = 1;
        return;
    }
    job.first[i] = bits_of(first);
    job.second[i] = bits_of(second);
}

INLINE void add_real(const Accumulation &job, int64_t i, Real first, Real x) {
    if (lost_in_adding(first, x) == 0)
        job.first[i] = bits_of(first + x);
    else
        add_to_both(job, i, first, real_with_bits(job.second[i]), x);
}

/* `Bits` is the unsigned integer of an element's size. */
template <typename Bits>
INLINE void add_elements(const Accumulation &job, Dtype dtype) {
    int64_t start = (int64_t)blockIdx.x * ACCUMULATED_A_BLOCK + threadIdx.x;
    Bits x[ACCUMULATED_A_THREAD];
    Wide first[ACCUMULATED_A_THREAD], second[ACCUMULATED_A_THREAD];
#pragma unroll
    for (int k = 0; k < ACCUMULATED_A_THREAD; k++) {
        int64_t i = start + k * BLOCK_THREADS;
        x[k] = i < job.count ? ((const Bits *)job.x)[i] : 0;
        first[k] = i < job.count ? job.first[i] : 0;
        /* A sum of float64s nearly always needs both levels. */
        second[k] = i < job.count && dtype == DTYPE_FLOAT64 ? job.second[i] : 0;
    }
#pragma unroll
    for (int k = 0; k < ACCUMULATED_A_THREAD; k++) {
        int64_t i = start + k * BLOCK_THREADS;
        if (i >= job.count)
            return;
        if (job.format.category != CATEGORY_FLOAT)
            add_integer(job, i, first[k], integer_element(x[k], dtype));
        else if (dtype == DTYPE_FLOAT64)
            add_to_both(job, i, real_with_bits(first[k]), real_with_bits(second[k]),
                        real_with_bits((Wide)x[k]));
        else
            add_real(job, i, real_with_bits(first[k]), real_element(x[k], dtype, &job.format));
    }
}

KERNEL(4) add_to_levels(const __grid_constant__ Accumulation job) {
    await_earlier_kernels(false);
    if (job.format.bytes == 1)
        add_elements<uint8_t>(job, job.format.dtype);
    else if (job.format.bytes == 2)
        add_elements<uint16_t>(job, job.format.dtype);
    else if (job.format.bytes == 4)
        add_elements<uint32_t>(job, job.format.dtype);
    else
        add_elements<uint64_t>(job, job.format.dtype);
}
