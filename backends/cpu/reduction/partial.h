/* Makes states. Slices are folded a piece at a time, and only a piece whose Total was rounded takes
 * the exact path. */
#ifndef SAMEBITS_BACKENDS_CPU_REDUCTION_PARTIAL_H
#define SAMEBITS_BACKENDS_CPU_REDUCTION_PARTIAL_H

#include "backends/cpu/reduction/job.h"

/* Runs a job whose outputs are states. */
void cpu_make_states(const Job *job);

#endif
