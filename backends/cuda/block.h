/* The sizes that the kernels of every kind share. Plain C. */
#ifndef SAMEBITS_BACKENDS_CUDA_BLOCK_H
#define SAMEBITS_BACKENDS_CUDA_BLOCK_H

#include "backends/cuda/tuning.h"

enum {
    BLOCK_BITS = 8,
    BLOCK_THREADS = 1 << BLOCK_BITS,
    WARP_BITS = 5,
    LOAD_BYTES = 16,
    MAX_CLUSTER = 8 /* blocks */
};

#endif
