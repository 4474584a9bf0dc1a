/* The one argument of `map_staged`, the kernel that takes a map's operands through shared memory.
 * It runs every function, and the elementwise ops on the layouts that `map` cannot take. Plain C.
 */
#ifndef SAMEBITS_BACKENDS_CUDA_MAP_STAGED_JOB_H
#define SAMEBITS_BACKENDS_CUDA_MAP_STAGED_JOB_H

#include "backends/cuda/map/tiles.h"

/* In place of an operand's offset, this one counts positions along the packed axis. */
enum { PACKED_POSITION = MAP_OPERANDS };

/* Without tiles, a point of the plan is a packet: LOAD_BYTES of elements, evenly spaced along the
 * packed axis. Those whose position is `packed_extent` or more are absent. */
typedef struct StagedMap {
    Offsets element_stride; /* within a packet */
    int64_t packed_extent;
    unsigned whole_operands; /* bit k: operand k's packets are adjacent elements, and aligned */
    int packets_per_thread;
    bool only_first_moves; /* every other input is a single element */
    /* The first so many blocks have no absent element, and each operand either follows on from one
     * whole packet to the next, or is a single element. */
    unsigned flat_blocks;
    bool has_tiles; /* then `tiles` stands in for the packets, and the plan counts elements */
    MapTiles tiles;
    Map map;
} StagedMap;

#ifndef __CUDACC__
/* Completes a job whose `map` is prepared, and returns the number of blocks. A thread has room for
 * `most_packets` of each input. */
unsigned staged_map_plan(StagedMap *job, int most_packets);
#endif

#endif
