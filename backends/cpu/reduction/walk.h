/* Cuts a tile into Blocks that the loops can read, gathering those that are strided or masked. */
#ifndef SAMEBITS_BACKENDS_CPU_REDUCTION_WALK_H
#define SAMEBITS_BACKENDS_CPU_REDUCTION_WALK_H

#include "backends/cpu/reduction/job.h"

/* Leaves in lane i of scratch->totals the total of that range of the tile's slice i. */
void walk_tile(const Job *job, const Tile *tile, Range range, const Scratch *scratch);

#endif
