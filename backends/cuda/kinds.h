/* What the CUDA back end has for each kind of op, in the folder of that kind's name. */
#ifndef SAMEBITS_BACKENDS_CUDA_KINDS_H
#define SAMEBITS_BACKENDS_CUDA_KINDS_H

#include "backends/cuda/visit.h"
#include "runtime/call.h"

typedef struct CudaKind {
    /* Gets a checked call, with a context of its GPU current. */
    SamebitsStatus (*enqueue)(const Call *call, const Visit *visit);
    size_t (*workspace_bytes)(const Call *call); /* as a Runner's */
    /* Whether some call of the op may run kernels of the module. */
    bool (*may_use)(const SamebitsOp *op, int module);
} CudaKind;

extern const CudaKind cuda_reduction, cuda_elementwise, cuda_function, cuda_product,
    cuda_normalisation;

/* For a reduction that has a slicing. */
extern const CudaKind cuda_slicing;

/* For samebits_accumulate. It is not preloaded, so has no `may_use`. */
extern const CudaKind cuda_accumulation;

#endif
