/* What the library keeps in the driver. Each is made on first use, without a lock: threads that
 * race make one each, and the losers give theirs back. */
#ifndef SAMEBITS_BACKENDS_CUDA_RESOURCES_H
#define SAMEBITS_BACKENDS_CUDA_RESOURCES_H

#include "backends/cuda/driver.h"
#include "backends/cuda/modules.h"

CUresult cuda_primary_context(int ordinal, CUdevice device, CUcontext *context);

/* A pool of our own, because the default one returns its memory at every synchronisation. */
CUresult cuda_pool(int ordinal, CUmemoryPool *pool);

CUresult cuda_kernel(int module, GpuKernel which, CUkernel *kernel);

/* Puts the module's kernels into the current context, as their first launches would. The driver
 * waits meanwhile for all work in that context. */
CUresult cuda_load_module(int module);

#endif
