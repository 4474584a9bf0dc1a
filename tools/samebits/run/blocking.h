/* Chooses the shape of the blocks that `run` cuts its files into. It changes speed, never bits. */
#ifndef SAMEBITS_TOOL_RUN_BLOCKING_H
#define SAMEBITS_TOOL_RUN_BLOCKING_H

#include "../box.h"
#include "../invoke.h"

/* A file that is read or written. */
typedef struct Traffic {
    const Array *array;
    uint64_t absent; /* as for box_project */
    bool is_result;  /* it is visited once for a slice, however that is cut */
} Traffic;

typedef struct Workload {
    const Array *whole; /* the shape of the inputs, once they are broadcast or multiplied */
    uint64_t reduced;   /* a bit for each axis */
    size_t state_bytes; /* for each slice; 0 if slices cannot be cut */
    size_t memory;      /* for a block of each file, and two states */
    int32_t file_count;
    Traffic files[2 * INVOCATION_MAX_ARGUMENTS];
} Workload;

typedef struct Blocking {
    Box block; /* the first one. The last on each axis may be shorter */
    bool cuts_slices;
    bool is_oversized; /* slices that cannot be cut made it larger than the memory */
} Blocking;

Blocking choose_blocking(const Workload *work);

#endif
