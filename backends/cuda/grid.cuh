/* How a kernel starts. */
#pragma once

#include "backends/cuda/block.h"

/* `blocks` must fit on a multiprocessor at once, which limits the registers. */
#define KERNEL(blocks) extern "C" __global__ void __launch_bounds__(BLOCK_THREADS, blocks)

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
