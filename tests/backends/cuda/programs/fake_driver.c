#include "tests/backends/cuda/fake_driver.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

static struct CUctx_st primary_contexts[FAKE_DEVICES] = {{.device = 0}, {.device = 1}};

_Thread_local FakeDriver fake = {.version = CUDA_VERSION,
                                 .device_count = FAKE_DEVICES,
                                 .capabilities = {[FAKE_SM80] = 80, [FAKE_SM90] = 90},
                                 .primary_contexts = primary_contexts};

static CUresult outcome(const char *function) {
    if (fake.is_forked_child && strcmp(function, "cuDriverGetVersion") != 0)
        return fake.failure = CUDA_ERROR_NOT_INITIALIZED;
    if (++fake.calls != fake.failing_call)
        return CUDA_SUCCESS;
    fake.failed_function = function;
    return fake.failure;
}

#define MAY_FAIL()                                                                                 \
    if (outcome(__func__) != CUDA_SUCCESS)                                                         \
    return fake.failure

static CUcontext current_context(void) {
    return fake.context_depth > 0 ? fake.context_stack[fake.context_depth - 1] : NULL;
}

static bool capture_forbids_set_up(void) {
    bool forbids = (fake.is_capturing || fake.another_captures) &&
                   fake.capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    fake.ruined_a_capture |= forbids;
    return forbids;
}

/* For what is allowed on a stream that captures, but on no other while some stream does. */
static bool capture_forbids_stream_memory(void) {
    return !fake.is_capturing && capture_forbids_set_up();
}

static CUcontext context_of(CUstream stream) {
    bool is_special = !stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
    return is_special ? current_context() : stream->context;
}

static unsigned largest_cluster(CUstream stream) {
    int limit = context_of(stream)->cluster_limit;
    return limit ? (unsigned)limit : MAX_CLUSTER;
}

static void meet_other_threads(void) {
    if (fake.meeting)
        pthread_barrier_wait(fake.meeting);
}

/* The signatures are the driver's. Most parameters mean nothing here, and have shorter names. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

CUresult cuDriverGetVersion(int *version) {
    MAY_FAIL();
    *version = fake.version;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult result, const char **text) {
    *text = "a staged failure";
    return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) { return outcome(__func__); }

CUresult cuDeviceGetCount(int *count) {
    MAY_FAIL();
    *count = fake.device_count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    MAY_FAIL();
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
    MAY_FAIL();
    (void)snprintf(name, (size_t)size, "Fake GPU %d", device);
    return CUDA_SUCCESS;
}

/* Those of an A100 and an H100. */
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    MAY_FAIL();
    if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
        *value = fake.capabilities[device] / 10;
    else if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
        *value = fake.capabilities[device] % 10;
    else if (attribute == CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)
        *value = !fake.lacks_pools;
    else if (attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)
        *value = device == FAKE_SM90 ? 132 : 108;
    else if (attribute == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)
        *value = fake_most_shared_bytes(device);
    else
        return CUDA_ERROR_INVALID_VALUE;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    MAY_FAIL();
    *context = &fake.primary_contexts[device];
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
    MAY_FAIL();
    if (!current_context())
        return CUDA_ERROR_INVALID_CONTEXT;
    *device = current_context()->device;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetId(CUcontext context, unsigned long long *id) {
    MAY_FAIL();
    *id = (uintptr_t)context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
    MAY_FAIL();
    if (!context || fake.context_depth == FAKE_MAX_CONTEXTS)
        return CUDA_ERROR_INVALID_CONTEXT;
    fake.context_stack[fake.context_depth++] = context;
    return CUDA_SUCCESS;
}

/* This and cuMemFreeAsync take effect even when they fail: no caller could do more than try. */
CUresult cuCtxPopCurrent(CUcontext *context) {
    *context = current_context();
    fake.context_depth--;
    return outcome(__func__);
}

/* Going back to the default takes effect likewise. */
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    CUresult result = outcome(__func__);
    if (result != CUDA_SUCCESS && *mode != CU_STREAM_CAPTURE_MODE_GLOBAL)
        return result;
    CUstreamCaptureMode before = fake.capture_mode;
    fake.capture_mode = *mode;
    *mode = before;
    return result;
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context) {
    MAY_FAIL();
    *context = context_of(stream);
    return *context ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
    MAY_FAIL();
    *status = fake.is_capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr address) {
    MAY_FAIL();
    if (!current_context())
        return CUDA_ERROR_INVALID_CONTEXT;
    if (address < FAKE_MEMORY || current_context() == fake.cut_off ||
        attribute != CU_POINTER_ATTRIBUTE_DEVICE_POINTER)
        return CUDA_ERROR_INVALID_VALUE;
    *(CUdeviceptr *)value = address;
    return CUDA_SUCCESS;
}

CUresult cuLibraryLoadData(CUlibrary *library, const void *code, CUjit_option *jit_options,
                           void **jit_values, unsigned jit_count, CUlibraryOption *options,
                           void **values, unsigned count) {
    MAY_FAIL();
    if (capture_forbids_set_up())
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (*(const uint32_t *)code != 0xba55ed50) /* how a fatbin starts */
        return CUDA_ERROR_INVALID_IMAGE;
    meet_other_threads();
    *library = (CUlibrary)code;
    fake.libraries++;
    return CUDA_SUCCESS;
}

CUresult cuLibraryUnload(CUlibrary library) {
    fake.libraries--;
    return CUDA_SUCCESS;
}

struct CUkern_st {
    const void *fatbin;
    const char *name;
    atomic_bool is_loaded[FAKE_DEVICES];
    atomic_uint most_shared_bytes[FAKE_DEVICES];
};

static void load_kernel(CUkernel kernel) {
    fake.log.loads += !atomic_exchange(&kernel->is_loaded[current_context()->device], true);
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name) {
    static struct CUkern_st kernels[FAKE_MAX_KERNELS];
    static atomic_int count;
    MAY_FAIL();
    if (fake.absent_kernel && strcmp(name, fake.absent_kernel) == 0)
        return CUDA_ERROR_NOT_FOUND;
    int next = count++;
    if (!library || next >= FAKE_MAX_KERNELS)
        return CUDA_ERROR_INVALID_HANDLE;
    kernels[next] = (struct CUkern_st){.fatbin = library, .name = name};
    *kernel = &kernels[next];
    return CUDA_SUCCESS;
}

/* Only Hopper's machine code for multiply_residues has a larger block. */
static int most_threads(CUkernel kernel, CUdevice device) {
    bool is_for_hopper = device == FAKE_SM90 && !fake.compiles_ptx;
    return is_for_hopper && strcmp(kernel->name, "multiply_residues") == 0 ? RESIDUE_THREADS
                                                                           : BLOCK_THREADS;
}

CUresult cuKernelGetAttribute(int *value, CUfunction_attribute attribute, CUkernel kernel,
                              CUdevice device) {
    MAY_FAIL();
    *value = most_threads(kernel, device);
    return attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? CUDA_SUCCESS
                                                                : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel,
                              CUdevice device) {
    MAY_FAIL();
    if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ||
        value > fake_most_shared_bytes(device))
        return CUDA_ERROR_INVALID_VALUE;
    kernel->most_shared_bytes[device] = (unsigned)value;
    return CUDA_SUCCESS;
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel) {
    MAY_FAIL();
    load_kernel(kernel);
    *function = (CUfunction)kernel;
    return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxPotentialClusterSize(int *blocks, CUfunction function,
                                            const CUlaunchConfig *config) {
    MAY_FAIL();
    *blocks = (int)largest_cluster(config->hStream);
    return CUDA_SUCCESS;
}

static bool take_attribute(FakeLaunch *launch, const CUlaunchAttribute *attribute) {
    if (attribute->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
        memcpy(launch->cluster, &attribute->value.clusterDim, sizeof launch->cluster);
    else if (attribute->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
        launch->may_start_early = attribute->value.programmaticStreamSerializationAllowed;
    else
        return false;
    return launch->context->device == FAKE_SM90;
}

static bool is_of_products(const char *kernel) {
    return strstr(kernel, "multiply_") ||
           strstr("merge_product_parts survey_lines split_lines rebuild_results", kernel);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments,
                          void **extra) {
    MAY_FAIL();
    CUkernel kernel = (CUkernel)function;
    if (!kernel || !current_context() || fake.log.launch_count == FAKE_MAX_LAUNCHES)
        return CUDA_ERROR_INVALID_VALUE;
    FakeLaunch launch = {.fatbin = kernel->fatbin,
                         .kernel = kernel->name,
                         .grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
                         .threads = config->blockDimX * config->blockDimY * config->blockDimZ,
                         .shared_bytes = config->sharedMemBytes,
                         .stream = config->hStream,
                         .context = current_context(),
                         .had_allocation = fake.log.allocations > fake.log.frees};
    for (unsigned i = 0; i < config->numAttrs; i++)
        if (!take_attribute(&launch, &config->attrs[i]))
            return CUDA_ERROR_NOT_SUPPORTED;
    if (launch.cluster[1] > largest_cluster(config->hStream))
        return CUDA_ERROR_INVALID_CLUSTER_SIZE;
    if (launch.threads > (unsigned)most_threads(kernel, launch.context->device) ||
        config->sharedMemBytes >
            larger(48 << 10, kernel->most_shared_bytes[launch.context->device]))
        return CUDA_ERROR_INVALID_VALUE;
    load_kernel(kernel);
    if (fake.watch_launch)
        fake.watch_launch(kernel->name, config->gridDimX, arguments[0]);
    else if (strcmp(kernel->name, "map") == 0)
        launch.map = *(const GpuMap *)arguments[0];
    else if (strcmp(kernel->name, "map_staged") == 0)
        launch.staged_map = *(const StagedMap *)arguments[0];
    else if (strcmp(kernel->name, "normalise") == 0)
        launch.normalisation = *(const NormJob *)arguments[0];
    else if (is_of_products(kernel->name))
        launch.product = *(const ProductJob *)arguments[0];
    else
        launch.job = *(const GpuJob *)arguments[0];
    fake.log.launches[fake.log.launch_count++] = launch;
    return CUDA_SUCCESS;
}

/* A pool's handle is its device's primary context. */
CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties) {
    MAY_FAIL();
    if (capture_forbids_set_up())
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (fake.lacks_pools)
        return CUDA_ERROR_NOT_SUPPORTED;
    meet_other_threads();
    *pool = (CUmemoryPool)&fake.primary_contexts[properties->location.id];
    fake.pools++;
    return CUDA_SUCCESS;
}

CUresult cuMemPoolDestroy(CUmemoryPool pool) {
    fake.pools--;
    return CUDA_SUCCESS;
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value) {
    return outcome(__func__);
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t bytes, CUmemoryPool pool,
                                 CUstream stream) {
    MAY_FAIL();
    if (capture_forbids_stream_memory())
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    *address = FAKE_POOL_MEMORY;
    fake.log.allocations++;
    fake.log.allocated_bytes = bytes;
    fake.log.allocated_device = ((CUcontext)pool)->device;
    fake.log.allocated_on = stream;
    return CUDA_SUCCESS;
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
    if (address != FAKE_POOL_MEMORY)
        return CUDA_ERROR_INVALID_VALUE;
    if (capture_forbids_stream_memory())
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    fake.log.frees++;
    fake.log.freed_on = stream;
    return outcome(__func__);
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
    static _Atomic CUdeviceptr next = FAKE_PLAIN_MEMORY;
    MAY_FAIL();
    if (capture_forbids_set_up())
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    *address = atomic_fetch_add(&next, (bytes + 255) / 256 * 256);
    fake.log.plain_allocations++;
    fake.log.allocated_bytes = bytes;
    return CUDA_SUCCESS;
}

struct CUevent_st {
    CUcontext context;
    CUstream stream; /* where it was last recorded */
};

CUresult cuEventCreate(CUevent *event, unsigned flags) {
    static struct CUevent_st events[FAKE_MAX_EVENTS];
    static atomic_int count;
    MAY_FAIL();
    int next = count++;
    if (next >= FAKE_MAX_EVENTS)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *event = &events[next];
    (*event)->context = current_context();
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) { return CUDA_SUCCESS; }

CUresult cuEventRecord(CUevent event, CUstream stream) {
    MAY_FAIL();
    if (event->context != context_of(stream))
        return CUDA_ERROR_INVALID_HANDLE;
    event->stream = stream;
    return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event) {
    if (capture_forbids_set_up())
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    return event->stream && event->stream->is_busy ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    MAY_FAIL();
    fake.log.event_waits++;
    return CUDA_SUCCESS;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
