/* Chooses the shape of the blocks that `run` cuts its files into. It changes speed, never bits. */
#ifndef SAMEBITS_TOOL_RUN_BLOCKING_H
#define SAMEBITS_TOOL_RUN_BLOCKING_H

#include "../box.h"
#include "../invoke.h"

/* Rough times in nanoseconds, for cached files. Only their ratios matter. */
enum { BLOCK_TIME = 20000, READ_TIME = 500, WRITE_TIME = 2000 };

/* A file that is read or written. */
typedef struct Traffic {
    const Array *array;
    uint64_t absent; /* as for box_project */
    bool is_result;  /* it is visited once for a slice, however that is cut */
} Traffic;

typedef struct Workload {
    const Array *whole;  /* the shape of the inputs, once they are broadcast or multiplied */
    uint64_t reduced;    /* a bit for each axis */
    size_t state_bytes;  /* for each slice; 0 if slices cannot be cut */
    size_t memory;       /* for a block of each file, and two states */
    bool maps_long_runs; /* a block of an input need not be dense */
    int32_t file_count;
    Traffic files[2 * INVOCATION_MAX_ARGUMENTS];

    /* The rest is for groups, running totals and windows, whose lines lie along `axis`. */
    int32_t axis;
    int64_t groups;  /* if not 0, a block has this many results for each line */
    int64_t overlap; /* the positions that a block shares with the one before it */
    size_t element_bytes, position_bytes, line_bytes; /* other memory that a block needs for each */
} Workload;

typedef struct Blocking {
    Box block; /* the first one. The last on each axis may be shorter */
    bool cuts_slices;
    bool is_oversized; /* slices that cannot be cut made it larger than the memory */
} Blocking;

/* If even the smallest block passes the memory, it is the one chosen. */
Blocking choose_blocking(const Workload *work);

bool block_fits(const Workload *work, const Box *block);

/* A rough time in nanoseconds, for each element of the whole, if it is cut into such blocks. */
double block_time_per_element(const Workload *work, const Box *block);

#endif
