/* A GPU for machines without one: the driver calls that the tool makes, and a "cuda" back end that
 * runs on the CPU. It tests the tool as a host, not the kernels. MUTATION may name a fault.
 *
 * Device addresses are host addresses with one bit flipped, so the tool crashes if it reads one. */
#include "mutant.h"

#include <samebits/accumulate.h>
#include <samebits/slicing.h>

enum { MAX_ARGUMENTS = 20, WORKSPACE_BYTES = 48 };
enum { ILLEGAL_ADDRESS = 700, CAPTURE_UNSUPPORTED = 900 };
static const uintptr_t device_bit = (uintptr_t)1 << 62;

static void *on_host(const void *address) { return (void *)((uintptr_t)address & ~device_bit); }

typedef struct Call {
    const SamebitsOp *op;
    SamebitsValue arguments[MAX_ARGUMENTS];
    int32_t count;
    DLTensor tensors[MAX_ARGUMENTS]; /* in the places of the arguments that are on the GPU */
    SamebitsSlicing slicing;         /* its labels or its start have the tensor in its place */
    SamebitsState start;
    void *workspace;
} Call;

static Call captured;
static bool is_capturing;
static bool has_faulted;
static int handle; /* its address serves as every context, stream, event, module and graph */

/* ---- The library ---- */

static bool is_on_gpu(const SamebitsValue *value) {
    const DLDeviceType device =
        value->type == SAMEBITS_VALUE_TENSOR ? value->as.tensor->device.device_type : kDLCPU;
    return device == kDLCUDA || device == kDLCUDAManaged;
}

static const DLTensor *copy_for_cpu(const DLTensor *tensor, DLTensor *copy) {
    *copy = *tensor;
    copy->data = on_host(tensor->data);
    copy->device.device_type = kDLCPU;
    return copy;
}

static void move_slicing(Call *call, int32_t position) {
    SamebitsSlicing *slicing = &call->slicing;
    *slicing = *call->arguments[position].as.slicing;
    call->arguments[position].as.slicing = slicing;
    if (slicing->labels)
        slicing->labels = copy_for_cpu(slicing->labels, &call->tensors[position]);
    if (slicing->start) {
        call->start = *slicing->start;
        call->start.tensor = copy_for_cpu(call->start.tensor, &call->tensors[position]);
        slicing->start = &call->start;
    }
}

/* Makes `call` the same call on the CPU. Returns whether it was for the GPU. */
static bool move_to_cpu(Call *call, const SamebitsOp *op, const SamebitsValue *arguments,
                        int32_t count) {
    bool has_moved = false;
    *call = (Call){.op = op, .count = count};
    for (int32_t i = 0; i < count; i++) {
        call->arguments[i] = arguments[i];
        if (has_moved && arguments[i].type == SAMEBITS_VALUE_SLICING)
            move_slicing(call, i);
        if (!is_on_gpu(&arguments[i]))
            continue;
        call->arguments[i].as.tensor = copy_for_cpu(arguments[i].as.tensor, &call->tensors[i]);
        has_moved = true;
    }
    return has_moved;
}

static SamebitsStatus execute(const Call *call) {
    if (call->workspace)
        memset(on_host(call->workspace), 0x33, WORKSPACE_BYTES + mutation_is("workspace_overrun"));
    has_faulted |= mutation_is("fault");
    const SamebitsStatus status =
        REAL(samebits_call)(call->op, NULL, call->arguments, call->count, NULL);
    const DLTensor *output = &call->tensors[call->count - 1];
    if (mutation_is("other_last_bit"))
        ((unsigned char *)output->data)[output->byte_offset] ^= 1;
    return status;
}

SamebitsStatus samebits_call(const SamebitsOp *op, const SamebitsContext *context,
                             const SamebitsValue *arguments, int32_t count, SamebitsValue *result) {
    Call call;
    if (!move_to_cpu(&call, op, arguments, count))
        return REAL(samebits_call)(op, context, arguments, count, result);
    call.workspace = context ? context->workspace : NULL;
    if (!is_capturing || !context || !context->stream || mutation_is("ignore_stream"))
        return execute(&call);
    move_to_cpu(&captured, op, arguments, count);
    captured.workspace = context->workspace;
    return SAMEBITS_OK;
}

typedef SamebitsStatus Query(const SamebitsOp *op, const SamebitsValue *arguments, int32_t count,
                             SamebitsNeeds *needs);

static SamebitsStatus run_query(Query *query, const SamebitsOp *op, const SamebitsValue *arguments,
                                int32_t count, SamebitsNeeds *needs) {
    Call call;
    const bool is_for_gpu = move_to_cpu(&call, op, arguments, count);
    const SamebitsStatus status = query(op, call.arguments, count, needs);
    if (is_for_gpu)
        needs->workspace_bytes = WORKSPACE_BYTES;
    return status;
}

SamebitsStatus samebits_query(const SamebitsOp *op, const SamebitsValue *arguments, int32_t count,
                              SamebitsNeeds *needs) {
    return run_query(REAL(samebits_query), op, arguments, count, needs);
}

SamebitsStatus samebits_partial_query(const SamebitsOp *op, const SamebitsValue *arguments,
                                      int32_t count, SamebitsNeeds *needs) {
    return run_query(REAL(samebits_partial_query), op, arguments, count, needs);
}

typedef SamebitsStatus Stage(const SamebitsOp *op, const SamebitsContext *context,
                             const SamebitsValue *arguments, int32_t count);

/* The fault named `fault` flips a bit of what the stage writes, which is its last argument. */
static SamebitsStatus run_stage(Stage *stage, const char *fault, const SamebitsOp *op,
                                const SamebitsContext *context, const SamebitsValue *arguments,
                                int32_t count) {
    Call call;
    bool is_for_gpu = move_to_cpu(&call, op, arguments, count);
    const DLTensor *on_gpu[MAX_ARGUMENTS] = {0};
    for (int32_t i = 0; i < count; i++) {
        if (arguments[i].type != SAMEBITS_VALUE_STATE ||
            arguments[i].as.state->tensor->device.device_type != kDLCUDA)
            continue;
        on_gpu[i] = arguments[i].as.state->tensor;
        call.tensors[i] = *on_gpu[i];
        call.tensors[i].data = on_host(on_gpu[i]->data);
        call.tensors[i].device.device_type = kDLCPU;
        arguments[i].as.state->tensor = &call.tensors[i];
        is_for_gpu = true;
    }
    const SamebitsStatus status = stage(op, is_for_gpu ? NULL : context, call.arguments, count);
    const SamebitsValue *last = &call.arguments[count - 1];
    const DLTensor *written =
        last->type == SAMEBITS_VALUE_STATE ? last->as.state->tensor : last->as.tensor;
    if (is_for_gpu && mutation_is(fault))
        ((unsigned char *)written->data)[written->byte_offset] ^= 1;
    for (int32_t i = 0; i < count; i++)
        if (on_gpu[i])
            arguments[i].as.state->tensor = on_gpu[i];
    return status;
}

SamebitsStatus samebits_partial(const SamebitsOp *op, const SamebitsContext *context,
                                const SamebitsValue *arguments, int32_t count) {
    if (is_on_gpu(&arguments[0]) && context && context->workspace)
        memset(on_host(context->workspace), 0x33,
               WORKSPACE_BYTES + mutation_is("workspace_overrun"));
    return run_stage(REAL(samebits_partial), "wrong_partial", op, context, arguments, count);
}

SamebitsStatus samebits_merge(const SamebitsOp *op, const SamebitsContext *context,
                              const SamebitsValue *arguments, int32_t count) {
    return run_stage(REAL(samebits_merge), "wrong_merge", op, context, arguments, count);
}

SamebitsStatus samebits_finish(const SamebitsOp *op, const SamebitsContext *context,
                               const SamebitsValue *arguments, int32_t count) {
    return run_stage(REAL(samebits_finish), "wrong_finish", op, context, arguments, count);
}

SamebitsStatus samebits_accumulate(const SamebitsContext *context, const SamebitsValue *arguments,
                                   int32_t count) {
    Call call;
    const bool is_for_gpu = move_to_cpu(&call, NULL, arguments, count);
    return REAL(samebits_accumulate)(is_for_gpu ? NULL : context, call.arguments, count);
}

const SamebitsBackend *samebits_backend_at(int32_t index) {
    static const SamebitsBackend fake = {sizeof fake, "cuda", "cuda", "a fake GPU", 1, 1, 0};
    const SamebitsBackend *backend = REAL(samebits_backend_at)(index);
    return backend && strcmp(backend->name, "cuda") == 0 ? &fake : backend;
}

int32_t samebits_op_has_kernel(const SamebitsOp *op, const char *backend, DLDataType dtype) {
    return REAL(samebits_op_has_kernel)(op, strcmp(backend, "cuda") ? backend : "scalar", dtype);
}

/* ---- The driver ---- */

/* What a call returns that must wait for the GPU, or allocate. */
static int blocking_status(void) {
    if (has_faulted)
        return ILLEGAL_ADDRESS;
    return is_capturing ? CAPTURE_UNSUPPORTED : 0;
}

static int give_handle(void **slot) {
    *slot = &handle;
    return 0;
}

/* The tool keeps its buffers after a fault, so they are chained to stay reachable. */
typedef struct Block {
    struct Block *next;
    _Alignas(16) unsigned char memory[];
} Block;
static Block *blocks;

static int allocate(void **memory, size_t bytes, uintptr_t tag) {
    Block *block = bytes > 0 ? malloc(sizeof *block + bytes) : NULL;
    if (!block)
        return 1;
    block->next = blocks;
    blocks = block;
    *memory = (void *)((uintptr_t)block->memory | tag);
    return blocking_status();
}

static int release(void *memory, uintptr_t tag) {
    for (Block **link = &blocks; *link; link = &(*link)->next) {
        Block *block = *link;
        if (((uintptr_t)block->memory | tag) == (uintptr_t)memory) {
            *link = block->next;
            free(block);
            return blocking_status();
        }
    }
    return 1;
}

/* The signatures are the driver's, and most of their parameters mean nothing here. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
/* NOLINTBEGIN(misc-unused-parameters) */

int cuGetErrorString(int result, const char **text) {
    *text = result == ILLEGAL_ADDRESS ? "an illegal memory access" : "a misuse of the driver";
    return 0;
}

int cuInit(unsigned flags) { return 0; }
int cuDeviceGet(int *device, int ordinal) { return *device = 0; }
int cuDevicePrimaryCtxRetain(void **context, int device) { return give_handle(context); }
int cuCtxSetCurrent(void *context) { return 0; }
int cuCtxSynchronize(void) { return blocking_status(); }
int cuStreamCreate(void **stream, unsigned flags) { return give_handle(stream); }

int cuMemAlloc_v2(void **memory, size_t bytes) { return allocate(memory, bytes, device_bit); }
int cuMemAllocHost_v2(void **memory, size_t bytes) { return allocate(memory, bytes, 0); }
int cuMemFree_v2(void *memory) { return release(memory, device_bit); }
int cuMemFreeHost(void *memory) { return release(memory, 0); }

int cuMemAllocManaged(void **memory, size_t bytes, unsigned flags) {
    return allocate(memory, bytes, device_bit);
}

int cuMemcpy(void *target, const void *source, size_t bytes) {
    memcpy(on_host(target), on_host(source), bytes);
    return blocking_status();
}

int cuMemsetD8_v2(void *target, unsigned char byte, size_t bytes) {
    memset(on_host(target), byte, bytes);
    return blocking_status();
}

int cuStreamBeginCapture_v2(void *stream, int mode) {
    captured.op = NULL;
    is_capturing = true;
    return 0;
}

int cuStreamEndCapture(void *stream, void **graph) {
    is_capturing = false;
    return give_handle(graph);
}

int cuGraphInstantiateWithFlags(void **executable, void *graph, unsigned long long flags) {
    return give_handle(executable);
}

int cuGraphLaunch(void *graph, void *stream) { return captured.op ? (int)execute(&captured) : 0; }
int cuGraphExecDestroy(void *graph) { return 0; }
int cuGraphDestroy(void *graph) { return 0; }

int cuEventCreate(void **event, unsigned flags) { return give_handle(event); }
int cuEventRecord(void *event, void *stream) { return 0; }
int cuEventSynchronize(void *event) { return blocking_status(); }

/* Everything takes two milliseconds. */
int cuEventElapsedTime(float *milliseconds, void *start, void *stop) {
    *milliseconds = 2;
    return 0;
}

int cuModuleLoadData(void **module, const void *image) { return give_handle(module); }
int cuModuleGetFunction(void **kernel, void *module, const char *name) {
    return give_handle(kernel);
}

int cuLaunchKernel(void *kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                   void *stream, void **arguments, void **extra) {
    return 0;
}

/* NOLINTEND(misc-unused-parameters) */
