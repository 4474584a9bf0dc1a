/* Launching a map. */
#ifndef SAMEBITS_BACKENDS_CUDA_MAP_H
#define SAMEBITS_BACKENDS_CUDA_MAP_H

#include "backends/cuda/launch.h"
#include "backends/cuda/map_job.h"

/* Completes the job, whose `map` is prepared, and launches the module's kernel on it. A thread
 * takes between those many points of the plan: fewer while the GPU has idle room. */
SamebitsStatus cuda_map(const Call *call, const Visit *visit, int module, GpuMap *job,
                        int least_points, int most_points);

#endif
