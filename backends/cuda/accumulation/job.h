/* The grid of samebits_accumulate. Plain C. */
#ifndef SAMEBITS_BACKENDS_CUDA_ACCUMULATION_JOB_H
#define SAMEBITS_BACKENDS_CUDA_ACCUMULATION_JOB_H

#include "backends/cuda/block.h"
#include "backends/cuda/tuning.h"
#include "ops/accumulation/accumulation.h"

/* A thread's elements lie BLOCK_THREADS apart, and it loads them all before it adds the first. */
enum { ACCUMULATED_A_BLOCK = ACCUMULATED_A_THREAD * BLOCK_THREADS };

#endif
