/* Where the GPU has memory pools, a workspace is allocated and freed on the stream.
 *
 * Some virtual GPUs have none, and there freeing memory waits for the whole GPU. So the library
 * keeps what it has allocated as spares, and lends one again once its last work has run. */
#include "backends/cuda/workspace.h"

#include "backends/cuda/resources.h"

#include <stdatomic.h>
#include <stdlib.h>

/* Sizes double from the least, by at most the step. */
enum { LEAST_SPARE_BYTES = 1 << 20, SPARE_STEP_BYTES = 128 << 20 };

typedef struct Spare {
    struct Spare *next;
    unsigned long long context; /* its id, which no later context has again */
    CUdeviceptr memory;
    size_t bytes;
    atomic_bool is_lent;
    /* Only whoever has set is_lent may touch these two. */
    CUstream last_stream;
    CUevent last_work;
} Spare;

/* The list only grows, at its head. */
static Spare *_Atomic spares;

/* NULL if none is free. One that the same stream used last need not have finished. */
static Spare *borrow_spare(unsigned long long context, CUstream stream, size_t bytes) {
    for (Spare *spare = spares; spare; spare = spare->next) {
        if (spare->context != context || spare->bytes < bytes ||
            atomic_exchange(&spare->is_lent, true))
            continue;
        if (spare->last_stream == stream ||
            cuda_driver()->cuEventQuery(spare->last_work) == CUDA_SUCCESS)
            return spare;
        spare->is_lent = false;
    }
    return NULL;
}

/* In the current context. It comes lent. */
static CUresult add_spare(unsigned long long context, size_t bytes, Spare **added) {
    const Driver *driver = cuda_driver();
    Spare *spare = malloc(sizeof *spare);
    if (!spare)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *spare = (Spare){.context = context, .bytes = LEAST_SPARE_BYTES, .is_lent = true};
    while (spare->bytes < bytes)
        spare->bytes += spare->bytes < SPARE_STEP_BYTES ? spare->bytes : SPARE_STEP_BYTES;
    CUresult result = driver->cuEventCreate(&spare->last_work, CU_EVENT_DISABLE_TIMING);
    if (result == CUDA_SUCCESS) {
        result = driver->cuMemAlloc(&spare->memory, spare->bytes);
        if (result != CUDA_SUCCESS)
            (void)driver->cuEventDestroy(spare->last_work);
    }
    if (result != CUDA_SUCCESS) {
        free(spare);
        return result;
    }
    spare->next = spares;
    while (!atomic_compare_exchange_weak(&spares, &spare->next, spare))
        continue;
    *added = spare;
    return CUDA_SUCCESS;
}

/* An event can be recorded only on a stream of its own context. */
static CUresult find_spare(CUstream stream, size_t bytes, Spare **spare) {
    const Driver *driver = cuda_driver();
    CUcontext context;
    unsigned long long id;
    CUDA_TRY(driver->cuStreamGetCtx(stream, &context));
    CUDA_TRY(driver->cuCtxGetId(context, &id));
    if ((*spare = borrow_spare(id, stream, bytes)))
        /* The same handle may by now be another stream, or another thread's default stream. */
        return driver->cuStreamWaitEvent(stream, (*spare)->last_work, 0);
    CUDA_TRY(driver->cuCtxPushCurrent(context));
    CUresult result = add_spare(id, bytes, spare);
    CUresult left = driver->cuCtxPopCurrent(&context);
    return result != CUDA_SUCCESS ? result : left;
}

static CUresult take_without_pool(size_t bytes, Workspace *workspace) {
    const Driver *driver = cuda_driver();
    CUstreamCaptureStatus capture;
    CUDA_TRY(driver->cuStreamIsCapturing(workspace->stream, &capture));
    /* A graph may run at any later time, so it keeps its memory for good. */
    if (capture != CU_STREAM_CAPTURE_STATUS_NONE)
        return driver->cuMemAlloc(&workspace->memory, bytes);
    CUresult result = find_spare(workspace->stream, bytes, &workspace->spare);
    if (result == CUDA_SUCCESS)
        workspace->memory = workspace->spare->memory;
    else if (workspace->spare)
        workspace->spare->is_lent = false;
    return result;
}

CUresult workspace_take(int ordinal, CUstream stream, size_t bytes, Workspace *workspace) {
    const Driver *driver = cuda_driver();
    *workspace = (Workspace){.stream = stream, .is_pooled = driver->gpus[ordinal].has_pools};
    if (!workspace->is_pooled)
        return take_without_pool(bytes, workspace);
    CUmemoryPool pool;
    CUDA_TRY(cuda_pool(ordinal, &pool));
    return driver->cuMemAllocFromPoolAsync(&workspace->memory, bytes, pool, stream);
}

CUresult workspace_give_back(const Workspace *workspace) {
    const Driver *driver = cuda_driver();
    if (workspace->is_pooled)
        return driver->cuMemFreeAsync(workspace->memory, workspace->stream);
    Spare *spare = workspace->spare;
    if (!spare)
        return CUDA_SUCCESS;
    /* If this fails, nothing says when the work ends, and the spare stays lent. */
    CUDA_TRY(driver->cuEventRecord(spare->last_work, workspace->stream));
    spare->last_stream = workspace->stream;
    spare->is_lent = false;
    return CUDA_SUCCESS;
}
