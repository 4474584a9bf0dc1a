/* The launches of a grouped, running or rolling reduction, and its workspace. It asks no driver. */
#ifndef SAMEBITS_BACKENDS_CUDA_SLICING_GRIDS_H
#define SAMEBITS_BACKENDS_CUDA_SLICING_GRIDS_H

#include "backends/cuda/modules.h"
#include "backends/cuda/slicing/job.h"
#include "ops/reduction/slicing/passes.h"

typedef struct SlicingLaunch {
    int pass, module;
    GpuKernel kernel;
    int64_t blocks;
    Seating seating;
    int level, round, team_bits;
} SlicingLaunch;

/* Seven clear and sort. A pass has one for each level of two trees of ten, and three more. */
enum { MAX_SLICING_LAUNCHES = 7 + MAX_PASSES * 23 };

typedef struct SlicingGrids {
    int pass_count, launch_count;
    GpuSlicingJob jobs[MAX_PASSES];
    SlicingLaunch launches[MAX_SLICING_LAUNCHES];
} SlicingGrids;

void slicing_grids_choose(const Call *call, SlicingGrids *grids);

/* Returns the workspace's bytes, which depend on no stride. Unless `workspace` is NULL, also points
 * the jobs into it. */
size_t slicing_grids_lay_out(SlicingGrids *grids, char *workspace);

#endif
