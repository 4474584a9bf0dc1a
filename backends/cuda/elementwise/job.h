/* The one argument of `map`, the kernel of the elementwise ops for aligned operands. Plain C. */
#ifndef SAMEBITS_BACKENDS_CUDA_ELEMENTWISE_JOB_H
#define SAMEBITS_BACKENDS_CUDA_ELEMENTWISE_JOB_H

#include "backends/cuda/block.h"
#include "ops/map.h"

/* A point of the plan is LOAD_BYTES of outputs, and each input is either adjacent
 * and aligned too, or does not move along the first axis. */
typedef struct GpuMap {
    bool only_first_moves;    /* every other input is a single element */
    int last_packet_elements; /* along the first axis */
    Map map;
} GpuMap;

#ifndef __CUDACC__
/* Completes a job whose `map` is prepared, and returns the number of blocks. If the operands do not
 * lie as the kernel needs, it returns 0 and leaves `map` as it was. */
unsigned elementwise_job_plan(GpuMap *job);
#endif

#endif
