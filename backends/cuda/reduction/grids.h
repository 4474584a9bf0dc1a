/* Which kernels run a reduction, and on what grids. It asks no driver. */
#ifndef SAMEBITS_BACKENDS_CUDA_REDUCTION_GRIDS_H
#define SAMEBITS_BACKENDS_CUDA_REDUCTION_GRIDS_H

#include "backends/cuda/launch.h"
#include "backends/cuda/reduction/job.h"

typedef struct Launches {
    GpuJob job;
    int module;
    size_t workspace_bytes;
    int count;
    Launch list[MAX_LAUNCHES];
} Launches;

/* What a stream can run. */
typedef struct Capacity {
    int multiprocessors;
    int cluster_blocks; /* the most in one cluster; 1 if it has no clusters */
} Capacity;

/* Enough for any strides and alignment. The reduction need only be chosen, not planned. */
size_t grids_workspace_bound(const Reduction *reduction, int64_t slices, int64_t length);

void grids_choose(Reduction *reduction, Capacity capacity, Launches *launches);

/* For a call that merges or finishes states. */
void grids_choose_for_states(const Call *call, Launches *launches);

/* Points the job into a workspace of launches->workspace_bytes. */
void grids_use_workspace(Launches *launches, const Build *build, char *workspace);

#endif
