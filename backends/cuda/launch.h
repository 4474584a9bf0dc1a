/* Putting kernels on the call's stream. */
#ifndef SAMEBITS_BACKENDS_CUDA_LAUNCH_H
#define SAMEBITS_BACKENDS_CUDA_LAUNCH_H

#include "backends/cuda/modules.h"
#include "backends/cuda/visit.h"

typedef struct Launch {
    GpuKernel kernel;
    unsigned groups, parts; /* the grid's x and y */
    bool clustered;         /* the parts of a group are one cluster */
} Launch;

typedef struct LoadedKernel {
    CUkernel handle;
    unsigned threads, shared_bytes; /* of a block */
} LoadedKernel;

/* For blocks of BLOCK_THREADS, with only the shared memory that the kernel declares. */
SamebitsStatus launch_load(const Call *call, int module, GpuKernel which, LoadedKernel *kernel);

/* With `job` as its argument. Only the failure of a call's first launch is a refusal. */
SamebitsStatus launch_one(const Call *call, const Visit *visit, const LoadedKernel *kernel,
                          const Launch *launch, void *job, bool is_first);

enum { MAX_LAUNCHES = 4 };

/* Launches `count` kernels of one module in turn, each with `job` as its argument. Unless it is
 * NULL, `is_followed` points into the job, and tells each kernel whether another comes after it. */
SamebitsStatus launch_all(const Call *call, const Visit *visit, int module, const Launch *launches,
                          int count, void *job, bool *is_followed);

typedef SamebitsStatus Launcher(void *state, char *workspace);

/* Gives `launcher` that many bytes of the caller's workspace, or else of one that it borrows. */
SamebitsStatus launch_with_workspace(const Call *call, const Visit *visit, size_t bytes,
                                     Launcher *launcher, void *state);

/* The most blocks that a cluster of that launch can have on the call's stream. */
SamebitsStatus launch_largest_cluster(const Call *call, const LoadedKernel *kernel,
                                      const Launch *launch, int *blocks);

#endif
