/* GPU memory for a call whose caller gave no workspace. */
#ifndef SAMEBITS_BACKENDS_CUDA_WORKSPACE_H
#define SAMEBITS_BACKENDS_CUDA_WORKSPACE_H

#include "backends/cuda/driver.h"

typedef struct Workspace {
    CUdeviceptr memory;
    CUstream stream;
    bool is_pooled;
    struct Spare *spare; /* what it is borrowed from, or NULL */
} Workspace;

/* Memory for the work that `stream` gets between these two calls. Neither waits for the GPU. */
CUresult workspace_take(int ordinal, CUstream stream, size_t bytes, Workspace *workspace);
CUresult workspace_give_back(const Workspace *workspace);

#endif
