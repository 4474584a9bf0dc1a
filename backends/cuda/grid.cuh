/* How a kernel starts. */
#pragma once

#include "backends/cuda/block.h"

/* A multiprocessor of compute capability 7.5 holds 1024 threads, and a later one at least 1536. */
constexpr int MOST_RESIDENT_BLOCKS = (__CUDA_ARCH__ < 800 ? 1024 : 1536) / BLOCK_THREADS;

/* `blocks` must fit on a multiprocessor at once, which limits the registers. */
#define KERNEL(blocks)                                                                             \
    extern "C" __global__ void __launch_bounds__(                                                  \
        BLOCK_THREADS, (blocks) < MOST_RESIDENT_BLOCKS ? (blocks) : MOST_RESIDENT_BLOCKS)

/* For a kernel that uses every register that `blocks` leave it. From sm_100 on the same code needs
 * a few more, so one block fewer is asked for. */
#define CROWDED_KERNEL(blocks) KERNEL((blocks) - (__CUDA_ARCH__ >= 1000))

/* From sm_90 on, a kernel may start while the one before it on the stream still runs. Every kernel
 * must call this before it touches memory.
 *
 * Only a kernel of the same call is let in early. A host's may read our result without
 * waiting for it, as some of XLA's do. */
INLINE void await_earlier_kernels(bool is_followed) {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    if (is_followed)
        asm volatile("griddepcontrol.launch_dependents;");
#endif
}
