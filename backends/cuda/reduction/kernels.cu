/* Compiled once for each fold: its loop shapes on a GPU. */
#include "ops/math/single.h"

#include "ops/reduction/fold.h"

#include "backends/cuda/grid.cuh"
#include "backends/cuda/reduction/job.h"
#include "backends/cuda/reduction/reading.cuh"

#include "backends/cuda/reduction/handfuls.cuh"
#include "backends/cuda/reduction/results.cuh"
#if FOLD_CLASS != CLASS_ORDERED
#include "backends/cuda/reduction/states.cuh"
#endif

enum {
    MIN_BLOCKS = RESIDENT_BLOCKS(FOLD_ROUNDS, FOLD_IS_HEAVY, sizeof(Total)),
    WIDE_LOADS =
        FOLD_ROUNDS && !FOLD_IS_HEAVY ? (FOLD_PAIR ? PAIR_SUM_LOADS : SUM_LOADS) : LOADS_IN_FLIGHT
};

#include "backends/cuda/reduction/brief.cuh"
#include "backends/cuda/reduction/columns.cuh"
#include "backends/cuda/reduction/rows.cuh"
