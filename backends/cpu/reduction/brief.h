/* Brief slices: so short that finishing one costs more than folding it. Each takes a lane, whatever
 * the layout, and a tile may have several lines of the second kept axis. */
#ifndef SAMEBITS_BACKENDS_CPU_REDUCTION_BRIEF_H
#define SAMEBITS_BACKENDS_CPU_REDUCTION_BRIEF_H

#include "backends/cpu/reduction/job.h"

/* Whether the job's slices are brief. If so, it may reorder the kept axes. */
bool brief_suits(Job *job);

/* Sets the tiles of such a job, whose capacity is known. */
void brief_choose_tiles(Job *job);

/* Writes those tiles' outputs. Needs rounding upwards, if the fold rounds. */
void brief_run(const Job *job, Range tiles, const Scratch *scratch);

#endif
