/* Which kernels run a reduction, and on what grids. It asks no driver, so CI can test it. */
#ifndef SAMEBITS_BACKENDS_CUDA_LAUNCH_H
#define SAMEBITS_BACKENDS_CUDA_LAUNCH_H

#include "backends/cuda/job.h"
#include "ops/build.h"

typedef enum GpuKernel {
    FOLD_ROWS,
    FOLD_SHORT_ROWS,
    FOLD_COLUMNS,
    MERGE_PARTS,
    SETTLE_PARTS,
    ADD_PIECES,
    TIDY_STATES,
    MERGE_STATES,
    FINISH_STATES,
    MAP,
    GPU_KERNEL_COUNT
} GpuKernel;

/* Kernels are loaded by module: one for each BuildId, then the elementwise ones by element size. */
enum { FIRST_MAP_MODULE = BUILD_COUNT, MODULE_COUNT = FIRST_MAP_MODULE + 4 };

/* The outputs of one call, which the grid limits. At a byte each they would fill 256 GiB. */
#define MAX_GPU_OUTPUTS (INT64_C(1) << 38)

typedef struct Launch {
    GpuKernel kernel;
    unsigned groups, parts; /* the grid's x and y */
    bool clustered;         /* the parts of a group are one cluster */
} Launch;

typedef struct Launches {
    union {
        GpuJob job;
        GpuMap map;
    };
    int module;
    size_t workspace_bytes;
    int count;
    Launch list[4];
} Launches;

/* Enough for any strides and alignment. The reduction need only be chosen, not planned. */
size_t launch_workspace_bound(const Reduction *reduction, int64_t slices, int64_t length);

/* What a stream can run. */
typedef struct Capacity {
    int multiprocessors;
    int cluster_blocks; /* the most in one cluster; 1 if it has no clusters */
} Capacity;

void launch_plan(Reduction *reduction, Capacity capacity, Launches *launches);

/* For a call that merges or finishes states. */
void launch_plan_states(const Call *call, Launches *launches);

void launch_plan_map(const Call *call, Launches *launches);

/* Whether some call of the op may run kernels of the module. */
bool launch_may_use(const SamebitsOp *op, int module);

/* Points the job into a workspace of launches->workspace_bytes. */
void launch_use_workspace(Launches *launches, const Build *build, char *workspace);

#endif
