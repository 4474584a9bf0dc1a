/* The exact path on the CPU. */
#ifndef SAMEBITS_BACKENDS_CPU_REDUCTION_EXACT_PATH_H
#define SAMEBITS_BACKENDS_CPU_REDUCTION_EXACT_PATH_H

#include "backends/cpu/reduction/job.h"

/* Both of these need rounding upwards, and return how many slices they settled. */

/* Replaces each UNDECIDED in scratch->bits by the result for that slice of the tile. If the fold
 * has hints, the Enclosures must still be in scratch->spare. */
int64_t cpu_settle(const Job *job, const Tile *tile, const Scratch *scratch);

/* For each UNDECIDED in scratch->bits, adds that range of the slice to its state. Unless
 * `know_hints`, the states have not seen the range's Totals, and the job must be one that sifts. */
int64_t cpu_settle_states(const Job *job, const Tile *tile, Range range, const Scratch *scratch,
                          TileStates states, bool know_hints);

/* Where the fast path keeps failing, a thread tries it ever more seldom. This starts as zeros. */
typedef struct Skipping {
    int left,
        next; /* the tiles or pieces still to skip, and those to skip after the next failure */
} Skipping;

bool skips_fast_path(Skipping *skipping);
void note_fast_path(Skipping *skipping, int64_t settled, int64_t slices);

/* How many slices have taken the exact path in this process. Results cannot tell, so tests ask. */
int64_t cpu_exact_slice_count(void);

#endif
