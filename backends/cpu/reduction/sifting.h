/* Gives the exact path's elements to the Sieve, a portion at a time. */
#ifndef SAMEBITS_BACKENDS_CPU_REDUCTION_SIFTING_H
#define SAMEBITS_BACKENDS_CPU_REDUCTION_SIFTING_H

#include "backends/cpu/reduction/job.h"

/* Whether the Sieve takes the job's elements. */
bool sifting_suits(const Job *job);

/* As the build's exact_add, for such a job. With `finds_hint`, the words are a state that has its
 * own hint, which this raises as needed. */
void sift_run(const Job *job, int64_t *words, Run run, bool finds_hint);

#endif
