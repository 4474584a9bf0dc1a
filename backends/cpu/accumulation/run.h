/* samebits_accumulate on the CPU. */
#ifndef SAMEBITS_BACKENDS_CPU_ACCUMULATION_RUN_H
#define SAMEBITS_BACKENDS_CPU_ACCUMULATION_RUN_H

#include "ops/accumulation/accumulation.h"
#include "samebits/samebits.h"

/* Adds the elements from `start` to `end`, and needs rounding to nearest. Returns whether it
 * refused any, and leaves `any_refused` to the caller. */
typedef bool AccumulationLoop(const Accumulation *job, int64_t start, int64_t end);

AccumulationLoop cpu_scalar_accumulation, cpu_avx2_accumulation, cpu_avx512_accumulation,
    cpu_neon_accumulation;

SamebitsStatus cpu_run_accumulation(const struct Call *call, AccumulationLoop *loop, int threads);

#endif
