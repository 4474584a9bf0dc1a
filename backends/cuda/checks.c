#include "backends/cuda/checks.h"

#include "runtime/arguments/overlap.h"
#include "runtime/error.h"

/* A kernel that touches memory out of its reach, the host's or another GPU's, would end the host's
 * whole CUDA context. Memory that a graph under capture allocates has no attributes yet, and is
 * taken on trust. */
static SamebitsStatus check_pointer(const Call *call, const char *name, const void *data) {
    if (!data)
        return SAMEBITS_OK;
    const Driver *driver = cuda_driver();
    CUdeviceptr reached = 0;
    CUresult result = driver->cuPointerGetAttribute(&reached, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                                                    (CUdeviceptr)data);
    if (result == CUDA_SUCCESS && reached == (CUdeviceptr)data)
        return SAMEBITS_OK;
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    TRY(cuda_checked(call->name, "inspect the stream",
                     driver->cuStreamIsCapturing(call->context.stream, &capture)));
    if (capture != CU_STREAM_CAPTURE_STATUS_NONE)
        return SAMEBITS_OK;
    if (result != CUDA_ERROR_INVALID_VALUE)
        TRY(cuda_checked(call->name, "inspect a pointer", result));
    return FAIL(SAMEBITS_ERROR_VALUE, call->name,
                "%s is at %p, which cuda:%d cannot reach; wanted memory of that GPU", name, data,
                call->lead->device.device_id);
}

/* A kernel runs on its stream's GPU, whichever context is current. cuStreamGetDevice would be
 * shorter, but is forbidden under graph capture. */
static SamebitsStatus check_stream(const Call *call, CUdevice wanted) {
    const Driver *driver = cuda_driver();
    if (!call->context.stream || driver->device_count == 1)
        return SAMEBITS_OK;
    CUcontext context;
    CUdevice device;
    TRY(cuda_checked(call->name, "inspect the stream",
                     driver->cuStreamGetCtx(call->context.stream, &context)));
    TRY(cuda_checked(call->name, "enter the stream's context", driver->cuCtxPushCurrent(context)));
    CUresult found = driver->cuCtxGetDevice(&device);
    TRY(cuda_checked(call->name, "leave the stream's context", driver->cuCtxPopCurrent(&context)));
    TRY(cuda_checked(call->name, "find the stream's device", found));
    if (device == wanted)
        return SAMEBITS_OK;
    return FAIL(SAMEBITS_ERROR_VALUE, call->name,
                "the stream belongs to another GPU; wanted one of cuda:%d, where %s is",
                call->lead->device.device_id, call->lead->name);
}

enum { MAX_TENSORS = MAX_INPUTS + 1 + MAX_OUTPUTS };

/* Those in the GPU's memory. Returns their count. */
static int list_tensors(const Call *call, const Tensor **tensors) {
    const SamebitsRow *row = call->op->row;
    int count = 0;
    for (int i = 0; i < call->input_count; i++)
        if (!call->inputs[i].is_constant)
            tensors[count++] = &call->inputs[i];
    if (call->options.has_mask)
        tensors[count++] = &call->mask;
    for (int i = 0; i < row->output_count; i++)
        tensors[count++] = &call->outputs[i];
    return count;
}

SamebitsStatus cuda_check_workspace(const Call *call, size_t wanted) {
    const SamebitsContext *context = &call->context;
    if (context->workspace_bytes < wanted || (uintptr_t)context->workspace % 16 != 0)
        return FAIL(SAMEBITS_ERROR_VALUE, call->name,
                    "the workspace has %zu bytes at %p; wanted %zu at a multiple of 16",
                    context->workspace_bytes, context->workspace, wanted);
    const Tensor *tensors[MAX_TENSORS];
    for (int i = 0, count = list_tensors(call, tensors); i < count; i++)
        if (overlap_of_span(tensors[i], context->workspace, wanted))
            return FAIL(SAMEBITS_ERROR_VALUE, call->name,
                        "the workspace lies among the elements of %s; wanted separate memory",
                        tensors[i]->name);
    return check_pointer(call, "the workspace", context->workspace);
}

SamebitsStatus cuda_check_call(const Call *call, const Visit *visit) {
    TRY(check_stream(call, visit->device));
    const Tensor *tensors[MAX_TENSORS];
    for (int i = 0, count = list_tensors(call, tensors); i < count; i++)
        TRY(check_pointer(call, tensors[i]->name, tensors[i]->data));
    return SAMEBITS_OK;
}
