#ifndef SAMEBITS_BACKENDS_CPU_REDUCTION_STATES_H
#define SAMEBITS_BACKENDS_CPU_REDUCTION_STATES_H

#include "runtime/call.h"

/* Merges or finishes states, on at most that many threads. */
void cpu_use_states(const Call *call, int threads);

#endif
