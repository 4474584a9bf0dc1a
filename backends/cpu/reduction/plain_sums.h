/* Plain sums: sums down adjacent columns that the processor's own additions get right, so that
 * nothing is left to round. One addition is correctly rounded by itself, and narrow floats mostly
 * add up in a float64 without any rounding. */
#ifndef SAMEBITS_BACKENDS_CPU_REDUCTION_PLAIN_SUMS_H
#define SAMEBITS_BACKENDS_CPU_REDUCTION_PLAIN_SUMS_H

#include "backends/cpu/reduction/job.h"

/* Whether the job, whose tiles are chosen, is such a sum. */
bool plain_sums_suit(const Job *job);

/* Writes those tiles' outputs. Needs rounding upwards, and leaves that mode. */
void plain_sums_run(const Job *job, Range tiles, const Scratch *scratch);

#endif
