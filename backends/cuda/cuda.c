/* Enqueues a call on the caller's stream and the tensor's device. It never synchronises. */
#include "backends/cuda/cuda.h"

#include "backends/cuda/checks.h"
#include "backends/cuda/kinds.h"
#include "backends/cuda/resources.h"
#include "ops/accumulation/accumulation.h"
#include "ops/table.h"
#include "runtime/error.h"

#include <inttypes.h>
#include <pthread.h>

/* The outputs of one call, which the grid limits. At a byte each they would fill 256 GiB. */
#define MAX_GPU_OUTPUTS (INT64_C(1) << 38)

static const CudaKind *const kinds[KIND_COUNT] = {
    [KIND_reduction] = &cuda_reduction, [KIND_elementwise] = &cuda_elementwise,
    [KIND_function] = &cuda_function,   [KIND_binary_reduction] = &cuda_reduction,
    [KIND_product] = &cuda_product,     [KIND_normalisation] = &cuda_normalisation};

static const CudaKind *kind_of_call(const Call *call) {
    if (call_accumulates(call))
        return &cuda_accumulation;
    return call->options.has_slicing ? &cuda_slicing : kinds[kind_id_of(call->op)];
}

static size_t workspace_bytes(const Call *call) {
    const CudaKind *kind = kind_of_call(call);
    return kind->workspace_bytes ? kind->workspace_bytes(call) : 0;
}

static SamebitsStatus run_on_gpu(const Call *call, const Visit *visit) {
    TRY(cuda_check_call(call, visit));
    return kind_of_call(call)->enqueue(call, visit);
}

static SamebitsStatus run(const Runner *runner, const Call *call) {
    (void)runner;
    if (call->slice_count > MAX_GPU_OUTPUTS)
        return FAIL(SAMEBITS_ERROR_VALUE, call->name,
                    "out has %" PRId64 " elements; on a GPU, wanted at most 2^38",
                    call->slice_count);
    Visit visit;
    TRY(visit_begin(call->name, call->lead->name, call->lead->device.device_id, &visit));
    return visit_end(&visit, run_on_gpu(call, &visit));
}

static SamebitsStatus load_modules(const SamebitsOp *op, const Visit *visit) {
    const CudaKind *kind = kinds[kind_id_of(op)];
    for (int module = 0; kind && module < MODULE_COUNT; module++)
        if (kind->may_use(op, module) || cuda_slicing.may_use(op, module))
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
    static const Runner runner = {run, workspace_bytes, true, NULL};
    (void)registry_add_backend(&backend);
    for (KindId kind = 0; kind < KIND_COUNT; kind++)
        if (kinds[kind])
            table_register_runner(&backend, kind, &runner);
}
