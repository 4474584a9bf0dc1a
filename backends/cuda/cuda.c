/* Enqueues a call on the caller's stream and the tensor's device. It never synchronises. */
#include "backends/cuda/cuda.h"

#include "backends/cuda/resources.h"
#include "ops/table.h"
#include "runtime/error.h"
#include "runtime/overlap.h"

#include <inttypes.h>
#include <pthread.h>

static SamebitsStatus checked(const Call *call, const char *action, CUresult result) {
    if (result == CUDA_SUCCESS)
        return SAMEBITS_OK;
    return FAIL(result == CUDA_ERROR_OUT_OF_MEMORY ? SAMEBITS_ERROR_MEMORY : SAMEBITS_ERROR_DEVICE,
                call->name, "CUDA could not %s: %s (error %d)", action, cuda_error_text(result),
                (int)result);
}

/* Once work is enqueued, a failure is no refusal: the output may be written. */
static SamebitsStatus checked_late(const Call *call, const char *action, CUresult result) {
    return checked(call, action, result) == SAMEBITS_OK ? SAMEBITS_OK : SAMEBITS_ERROR_DEVICE;
}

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
    TRY(checked(call, "inspect the stream",
                driver->cuStreamIsCapturing(call->context.stream, &capture)));
    if (capture != CU_STREAM_CAPTURE_STATUS_NONE)
        return SAMEBITS_OK;
    if (result != CUDA_ERROR_INVALID_VALUE)
        TRY(checked(call, "inspect a pointer", result));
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
    TRY(checked(call, "inspect the stream",
                driver->cuStreamGetCtx(call->context.stream, &context)));
    TRY(checked(call, "enter the stream's context", driver->cuCtxPushCurrent(context)));
    CUresult found = driver->cuCtxGetDevice(&device);
    TRY(checked(call, "leave the stream's context", driver->cuCtxPopCurrent(&context)));
    TRY(checked(call, "find the stream's device", found));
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
    for (int i = 0; i < row->input_count + (call->stage == STAGE_MERGE); i++)
        if (!call->inputs[i].is_constant)
            tensors[count++] = &call->inputs[i];
    if (call->options.has_mask)
        tensors[count++] = &call->mask;
    for (int i = 0; i < row->output_count; i++)
        tensors[count++] = &call->outputs[i];
    return count;
}

static SamebitsStatus check_workspace(const Call *call, size_t wanted) {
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

static CUresult launch_kernel(const Launch *launch, CUkernel kernel, void *job, CUstream stream,
                              bool overlap) {
    CUlaunchAttribute attributes[] = {
        {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
         .value.programmaticStreamSerializationAllowed = 1},
        {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value.clusterDim = {1, launch->parts, 1}}};
    CUlaunchConfig config = {.gridDimX = launch->groups,
                             .gridDimY = launch->parts,
                             .gridDimZ = 1,
                             .blockDimX = BLOCK_THREADS,
                             .blockDimY = 1,
                             .blockDimZ = 1,
                             .hStream = stream,
                             .attrs = attributes,
                             .numAttrs = overlap ? 1 + launch->clustered : 0};
    return cuda_driver()->cuLaunchKernelEx(&config, (CUfunction)kernel, &job, NULL);
}

static SamebitsStatus enqueue(const Call *call, int ordinal, Launches *launches) {
    CUkernel kernels[sizeof launches->list / sizeof *launches->list];
    for (int i = 0; i < launches->count; i++)
        TRY(checked(call, "load its kernels",
                    cuda_kernel(launches->module, launches->list[i].kernel, &kernels[i])));
    for (int i = 0; i < launches->count; i++) {
        if (!call->op->elementwise)
            launches->job.is_followed = i + 1 < launches->count;
        TRY((i ? checked_late : checked)(call, "launch a kernel",
                                         launch_kernel(&launches->list[i], kernels[i],
                                                       &launches->job, call->context.stream,
                                                       cuda_driver()->gpus[ordinal].has_sm90)));
    }
    return SAMEBITS_OK;
}

static size_t workspace_bytes(const Call *call) {
    if (call->op->elementwise)
        return 0;
    Reduction reduction;
    reduction_choose(call, &reduction);
    return launch_workspace_bound(&reduction, call->slice_count, call->slice_length);
}

static SamebitsStatus reduce(const Call *call, int ordinal) {
    Reduction reduction;
    Launches launches;
    reduction_prepare(call, &reduction);
    launch_plan(&reduction, cuda_driver()->gpus[ordinal], &launches);
    if (launches.workspace_bytes == 0)
        return enqueue(call, ordinal, &launches);
    if (call->context.workspace) {
        TRY(check_workspace(call, launches.workspace_bytes));
        launch_use_workspace(&launches, reduction.build, call->context.workspace);
        return enqueue(call, ordinal, &launches);
    }
    const Driver *driver = cuda_driver();
    CUmemoryPool pool;
    CUdeviceptr workspace;
    TRY(checked(call, "create a memory pool", cuda_pool(ordinal, &pool)));
    TRY(checked(call, "allocate the workspace",
                driver->cuMemAllocFromPoolAsync(&workspace, launches.workspace_bytes, pool,
                                                call->context.stream)));
    launch_use_workspace(&launches, reduction.build, (char *)workspace); // NOLINT(*-int-to-ptr)
    SamebitsStatus status = enqueue(call, ordinal, &launches);
    CUresult freed = driver->cuMemFreeAsync(workspace, call->context.stream);
    return status != SAMEBITS_OK ? status : checked_late(call, "free the workspace", freed);
}

static SamebitsStatus run_in_context(const Call *call, int ordinal, CUdevice device) {
    TRY(check_stream(call, device));
    const Tensor *tensors[MAX_TENSORS];
    for (int i = 0, count = list_tensors(call, tensors); i < count; i++)
        TRY(check_pointer(call, tensors[i]->name, tensors[i]->data));
    Launches launches;
    if (call->op->elementwise)
        launch_plan_map(call, &launches);
    else if (call->stage == STAGE_MERGE || call->stage == STAGE_FINISH)
        launch_plan_states(call, &launches);
    else
        return reduce(call, ordinal);
    return enqueue(call, ordinal, &launches);
}

/* Uses the thread's context if it is on the tensor's device, and else that device's primary one. */
static SamebitsStatus run(const Kernel *kernel, const Call *call) {
    (void)kernel;
    const Driver *driver = cuda_driver();
    int ordinal = call->lead->device.device_id;
    if (ordinal < 0 || ordinal >= driver->device_count)
        return FAIL(SAMEBITS_ERROR_UNSUPPORTED, call->name,
                    "%s is on cuda:%d; wanted one of the %d GPUs here (%s)", call->lead->name,
                    ordinal, driver->device_count, driver->detail);
    if (call->slice_count > MAX_GPU_OUTPUTS)
        return FAIL(SAMEBITS_ERROR_VALUE, call->name,
                    "out has %" PRId64 " elements; on a GPU, wanted at most 2^38",
                    call->slice_count);
    CUdevice device, current;
    TRY(checked(call, "find the device", driver->cuDeviceGet(&device, ordinal)));
    if (driver->cuCtxGetDevice(&current) == CUDA_SUCCESS && current == device)
        return run_in_context(call, ordinal, device);
    CUcontext context;
    TRY(checked(call, "open the device", cuda_primary_context(ordinal, device, &context)));
    TRY(checked(call, "enter the device's context", driver->cuCtxPushCurrent(context)));
    SamebitsStatus status = run_in_context(call, ordinal, device);
    CUresult left = driver->cuCtxPopCurrent(&context);
    return status != SAMEBITS_OK ? status : checked_late(call, "leave the device's context", left);
}

static SamebitsBackend description;

static void fill_description(void) {
    const Driver *driver = cuda_driver();
    description = (SamebitsBackend){sizeof description,   "cuda", "cuda", driver->detail,
                                    driver->device_count, 1,      0};
}

static const SamebitsBackend *describe(const Backend *backend) {
    (void)backend;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_description);
    return &description;
}

void cuda_register(void) {
    static const Backend backend = {"cuda", kDLCUDA, true, describe};
    static const Kernel kernel = {run, workspace_bytes, true};
    (void)registry_add_backend(&backend);
    table_register_kernels(&backend, &kernel);
}
