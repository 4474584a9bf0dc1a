/* Launching an elementwise op. */
#ifndef SAMEBITS_BACKENDS_CUDA_MAP_H
#define SAMEBITS_BACKENDS_CUDA_MAP_H

#include "backends/cuda/launch.h"
#include "backends/cuda/map_job.h"

/* Completes the job, whose `map` is prepared, and launches the module's kernel on it. */
SamebitsStatus cuda_map(const Call *call, const Visit *visit, int module, GpuMap *job);

#endif
