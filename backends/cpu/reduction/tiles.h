/* From a tile to its outputs: walks it, rounds its results, and settles those that are left open.
 * For a fold that rounds, these need rounding upwards, and leave that mode. */
#ifndef SAMEBITS_BACKENDS_CPU_REDUCTION_TILES_H
#define SAMEBITS_BACKENDS_CPU_REDUCTION_TILES_H

#include "backends/cpu/reduction/job.h"

/* If the job has several parts, threads share each tile, and the scratch is the first one's. */
void tiles_run(const Job *job, Range tiles, const Scratch *scratch);

/* After a first try, which set all the bits of the outputs that it left undecided. */
void tile_redo_undecided(const Job *job, const Tile *tile, const Scratch *scratch);

#endif
