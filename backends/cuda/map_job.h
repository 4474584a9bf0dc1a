/* The one argument of the kernel of a map. Plain C. */
#ifndef SAMEBITS_BACKENDS_CUDA_MAP_JOB_H
#define SAMEBITS_BACKENDS_CUDA_MAP_JOB_H

#include "backends/cuda/block.h"
#include "ops/map.h"

/* With `packets`, a point of the plan is LOAD_BYTES of outputs, and each input is either adjacent
 * and aligned too, or is one of several and does not move along the first axis. */
typedef struct GpuMap {
    bool packets;
    bool only_first_moves;    /* every other input is a single element */
    int last_packet_elements; /* along the first axis */
    int points_per_thread;
    Map map;
} GpuMap;

#endif
