/* The memory and the clock of `bench`, on either device.
 *
 * Each function that returns false has reported why. */
#ifndef SAMEBITS_TOOL_BENCH_RIG_H
#define SAMEBITS_TOOL_BENCH_RIG_H

#include "shape.h"

#include <samebits/samebits.h>
#include <stdbool.h>

typedef struct RigBuffer {
    unsigned char *memory;
    size_t bytes;
} RigBuffer;

/* Set the first two fields, and leave the rest zero. A GPU must be open. */
typedef struct Rig {
    bool on_gpu;
    int64_t threads;

    DLDataType dtype;
    RigBuffer input;
    RigBuffer output;
    RigBuffer workspace;
} Rig;

/* Medians of samples that were taken in turn. */
typedef struct Timing {
    double call_seconds;
    double read_seconds;
} Timing;

/* Fills the input with at least `elements` normal random numbers. */
bool rig_fill(Rig *rig, DLDataType dtype, int64_t elements);

/* Times one op, and a plain read of the bytes of all its inputs. `shape` is for that many. */
bool rig_measure(Rig *rig, const SamebitsOp *op, BenchShape shape, Timing *timing);

bool rig_free(Rig *rig);

#endif
