/* The exact path on the CPU. */
#ifndef SAMEBITS_BACKENDS_CPU_REDUCTION_EXACT_PATH_H
#define SAMEBITS_BACKENDS_CPU_REDUCTION_EXACT_PATH_H

#include "backends/cpu/reduction/job.h"

/* Replaces each UNDECIDED in scratch->bits by the result for that slice of the tile. The Enclosures
 * must still be in scratch->spare. Leaves the thread rounding upwards. */
void cpu_settle(const Job *job, const Tile *tile, const Scratch *scratch);

/* For each UNDECIDED in scratch->bits, adds that range of the slice to its state. */
void cpu_settle_states(const Job *job, const Tile *tile, Range range, const Scratch *scratch,
                       TileStates states);

/* How many slices have taken the exact path in this process. Results cannot tell, so tests ask. */
int64_t cpu_exact_slice_count(void);

#endif
