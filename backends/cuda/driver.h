/* The CUDA driver, opened on first use so that the library loads where there is none. */
#ifndef SAMEBITS_BACKENDS_CUDA_DRIVER_H
#define SAMEBITS_BACKENDS_CUDA_DRIVER_H

#include <cuda.h>
#include <stdbool.h>

/* cuda.h renames some of these to their _v2 versions: members and symbols alike. */
#define DRIVER_FUNCTIONS(X)                                                                        \
    X(cuInit)                                                                                      \
    X(cuGetErrorString)                                                                            \
    X(cuDeviceGetCount)                                                                            \
    X(cuDeviceGet)                                                                                 \
    X(cuDeviceGetName)                                                                             \
    X(cuDeviceGetAttribute)                                                                        \
    X(cuDevicePrimaryCtxRetain)                                                                    \
    X(cuCtxGetDevice)                                                                              \
    X(cuCtxGetId)                                                                                  \
    X(cuCtxPushCurrent)                                                                            \
    X(cuCtxPopCurrent)                                                                             \
    X(cuThreadExchangeStreamCaptureMode)                                                           \
    X(cuStreamGetCtx)                                                                              \
    X(cuStreamIsCapturing)                                                                         \
    X(cuStreamWaitEvent)                                                                           \
    X(cuEventCreate)                                                                               \
    X(cuEventDestroy)                                                                              \
    X(cuEventQuery)                                                                                \
    X(cuEventRecord)                                                                               \
    X(cuPointerGetAttribute)                                                                       \
    X(cuLibraryLoadData)                                                                           \
    X(cuLibraryUnload)                                                                             \
    X(cuLibraryGetKernel)                                                                          \
    X(cuKernelGetAttribute)                                                                        \
    X(cuKernelSetAttribute)                                                                        \
    X(cuKernelGetFunction)                                                                         \
    X(cuOccupancyMaxPotentialClusterSize)                                                          \
    X(cuLaunchKernelEx)                                                                            \
    X(cuMemAlloc)                                                                                  \
    X(cuMemPoolCreate)                                                                             \
    X(cuMemPoolDestroy)                                                                            \
    X(cuMemPoolSetAttribute)                                                                       \
    X(cuMemAllocFromPoolAsync)                                                                     \
    X(cuMemFreeAsync)

enum { MAX_GPUS = 64 };

typedef struct Gpu {
    int capability; /* 86 for 8.6 */
    int multiprocessors;
    int most_shared_bytes; /* that a block may ask for */
    bool has_kernels;      /* this build has code that runs on it */
    bool has_sm90;         /* it and that code have clusters, and can overlap launches */
    bool has_pools;
} Gpu;

typedef struct Driver {
    int device_count; /* 0 if the driver cannot be used; then the functions may be NULL */
    int version;      /* as CUDA_VERSION */
    char detail[512]; /* the GPUs' names, or why there are none */
    Gpu gpus[MAX_GPUS];
#define DRIVER_MEMBER(name) __typeof__(name) *name; // NOLINT(bugprone-macro-parentheses)
    DRIVER_FUNCTIONS(DRIVER_MEMBER)
#undef DRIVER_MEMBER
} Driver;

/* Never NULL. */
const Driver *cuda_driver(void);

const char *cuda_error_text(CUresult result);

/* Returns from the enclosing function if the driver's `call` fails. */
#define CUDA_TRY(call)                                                                             \
    do {                                                                                           \
        CUresult tried = (call);                                                                   \
        if (tried != CUDA_SUCCESS)                                                                 \
            return tried;                                                                          \
    } while (0)

#endif
