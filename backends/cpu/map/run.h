/* Runs a map: cuts it into pieces of adjacent elements, and shares those among threads. */
#ifndef SAMEBITS_BACKENDS_CPU_MAP_RUN_H
#define SAMEBITS_BACKENDS_CPU_MAP_RUN_H

#include "backends/cpu/isa.h"
#include "ops/map.h"
#include "runtime/call.h"

/* Completes a job whose room starts with `map`. `loop` runs with rounding to nearest if it
 * `rounds`, and otherwise in the caller's mode. */
JobRun *cpu_prepare_map(const CpuIsa *isa, Map *map, CpuMap *loop, bool rounds, int threads);

#endif
