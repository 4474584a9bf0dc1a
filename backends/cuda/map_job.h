/* The one argument of the kernel of an elementwise op. Plain C. */
#ifndef SAMEBITS_BACKENDS_CUDA_MAP_JOB_H
#define SAMEBITS_BACKENDS_CUDA_MAP_JOB_H

#include "backends/cuda/block.h"
#include "ops/map.h"

/* With `packets`, a point of the plan is LOAD_BYTES of outputs, and each input is either adjacent
 * and aligned too, or does not move along the first axis. */
typedef struct GpuMap {
    bool packets;
    bool only_first_moves;    /* every other input is a single element */
    int last_packet_elements; /* along the first axis */
    Map map;
} GpuMap;

#endif
