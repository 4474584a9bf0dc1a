/* Enqueues a call on the caller's stream and the tensor's device. It never synchronises. */
#include "backends/cuda/cuda.h"

#include "backends/cuda/resources.h"
#include "backends/cuda/visit.h"
#include "backends/cuda/workspace.h"
#include "ops/table.h"
#include "runtime/error.h"
#include "runtime/overlap.h"

#include <inttypes.h>
#include <pthread.h>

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

static CUlaunchConfig launch_config(const Launch *launch, CUstream stream) {
    return (CUlaunchConfig){.gridDimX = launch->groups,
                            .gridDimY = launch->parts,
                            .gridDimZ = 1,
                            .blockDimX = BLOCK_THREADS,
                            .blockDimY = 1,
                            .blockDimZ = 1,
                            .hStream = stream};
}

static CUresult launch_kernel(const Launch *launch, CUkernel kernel, void *job, CUstream stream,
                              bool overlap) {
    CUlaunchAttribute attributes[] = {
        {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
         .value.programmaticStreamSerializationAllowed = 1},
        {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value.clusterDim = {1, launch->parts, 1}}};
    CUlaunchConfig config = launch_config(launch, stream);
    config.attrs = attributes;
    config.numAttrs = overlap ? 1 + launch->clustered : 0;
    return cuda_driver()->cuLaunchKernelEx(&config, (CUfunction)kernel, &job, NULL);
}

static SamebitsStatus enqueue(const Call *call, int ordinal, Launches *launches) {
    CUkernel kernels[sizeof launches->list / sizeof *launches->list];
    for (int i = 0; i < launches->count; i++)
        TRY(cuda_checked(call->name, "load its kernels",
                         cuda_kernel(launches->module, launches->list[i].kernel, &kernels[i])));
    for (int i = 0; i < launches->count; i++) {
        if (!call->op->elementwise)
            launches->job.is_followed = i + 1 < launches->count;
        TRY((i ? cuda_checked_late : cuda_checked)(
            call->name, "launch a kernel",
            launch_kernel(&launches->list[i], kernels[i], &launches->job, call->context.stream,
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

/* A part of a GPU, such as a green context or a MIG slice, may launch only smaller clusters than
 * the whole, or none. */
static SamebitsStatus plan_reduction_launches(const Call *call, const Gpu *gpu,
                                              Reduction *reduction, Launches *launches) {
    Capacity capacity = {gpu->multiprocessors, gpu->has_sm90 ? MAX_CLUSTER : 1};
    reduction_prepare(call, reduction);
    launch_plan(reduction, capacity, launches);
    const Launch *fold = launches->list;
    if (!fold->clustered)
        return SAMEBITS_OK;
    CUkernel kernel;
    CUlaunchConfig config = launch_config(fold, call->context.stream);
    TRY(cuda_checked(call->name, "load its kernels",
                     cuda_kernel(launches->module, fold->kernel, &kernel)));
    TRY(cuda_checked(call->name, "find the largest cluster",
                     cuda_driver()->cuOccupancyMaxPotentialClusterSize(
                         &capacity.cluster_blocks, (CUfunction)kernel, &config)));
    if (capacity.cluster_blocks < (int)fold->parts) {
        reduction_prepare(call, reduction);
        launch_plan(reduction, capacity, launches);
    }
    return SAMEBITS_OK;
}

static SamebitsStatus reduce(const Call *call, int ordinal) {
    Reduction reduction;
    Launches launches;
    TRY(plan_reduction_launches(call, &cuda_driver()->gpus[ordinal], &reduction, &launches));
    if (launches.workspace_bytes == 0)
        return enqueue(call, ordinal, &launches);
    if (call->context.workspace) {
        TRY(check_workspace(call, launches.workspace_bytes));
        launch_use_workspace(&launches, reduction.build, call->context.workspace);
        return enqueue(call, ordinal, &launches);
    }
    Workspace workspace;
    TRY(cuda_checked(
        call->name, "allocate the workspace",
        workspace_take(ordinal, call->context.stream, launches.workspace_bytes, &workspace)));
    launch_use_workspace(&launches, reduction.build,
                         (char *)workspace.memory); // NOLINT(*-int-to-ptr)
    SamebitsStatus status = enqueue(call, ordinal, &launches);
    CUresult freed = workspace_give_back(&workspace);
    return status != SAMEBITS_OK ? status
                                 : cuda_checked_late(call->name, "free the workspace", freed);
}

static SamebitsStatus run_on_gpu(const Call *call, const Visit *visit) {
    TRY(check_stream(call, visit->device));
    const Tensor *tensors[MAX_TENSORS];
    for (int i = 0, count = list_tensors(call, tensors); i < count; i++)
        TRY(check_pointer(call, tensors[i]->name, tensors[i]->data));
    Launches launches;
    if (call->op->elementwise)
        launch_plan_map(call, &launches);
    else if (call->stage == STAGE_MERGE || call->stage == STAGE_FINISH)
        launch_plan_states(call, &launches);
    else
        return reduce(call, visit->ordinal);
    return enqueue(call, visit->ordinal, &launches);
}

static SamebitsStatus run(const Kernel *kernel, const Call *call) {
    (void)kernel;
    if (call->slice_count > MAX_GPU_OUTPUTS)
        return FAIL(SAMEBITS_ERROR_VALUE, call->name,
                    "out has %" PRId64 " elements; on a GPU, wanted at most 2^38",
                    call->slice_count);
    Visit visit;
    TRY(visit_begin(call->name, call->lead->name, call->lead->device.device_id, &visit));
    return visit_end(&visit, run_on_gpu(call, &visit));
}

static SamebitsStatus load_modules(const SamebitsOp *op, const Visit *visit) {
    for (int module = 0; module < MODULE_COUNT; module++)
        if (launch_may_use(op, module))
            TRY(cuda_checked(visit->subject, "load its kernels", cuda_load_module(module)));
    return SAMEBITS_OK;
}

static SamebitsStatus preload(const SamebitsOp *op, int ordinal) {
    Visit visit;
    TRY(visit_begin(op->row->name, "the work to preload", ordinal, &visit));
    return visit_end(&visit, load_modules(op, &visit));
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
    static const Backend backend = {"cuda", kDLCUDA, true, describe, preload};
    static const Kernel kernel = {run, workspace_bytes, true};
    (void)registry_add_backend(&backend);
    table_register_kernels(&backend, &kernel);
}
