/* The one argument of a function's kernel. Plain C. */
#ifndef SAMEBITS_BACKENDS_CUDA_FUNCTION_JOB_H
#define SAMEBITS_BACKENDS_CUDA_FUNCTION_JOB_H

#include "backends/cuda/block.h"
#include "ops/map.h"

/* In place of an operand's offset, this one counts positions along the packed axis. */
enum { PACKED_POSITION = MAP_OPERANDS };

/* In every layout, a point of the plan is a packet: LOAD_BYTES of elements, evenly spaced along the
 * packed axis. Those whose position is `packed_extent` or more are absent. */
typedef struct GpuFunction {
    Offsets element_stride; /* within a packet */
    int64_t packed_extent;
    unsigned whole_operands; /* bit k: operand k's packets are adjacent elements, and aligned */
    int packets_per_thread;
    bool only_first_moves; /* the other input is a single element */
    /* The first so many blocks have no absent element, and each operand either follows on from one
     * whole packet to the next, or is a single element. */
    unsigned flat_blocks;
    Map map;
} GpuFunction;

#ifndef __CUDACC__
/* Completes a job whose `map` is prepared, and returns the number of blocks. */
unsigned function_job_plan(GpuFunction *job);
#endif

#endif
