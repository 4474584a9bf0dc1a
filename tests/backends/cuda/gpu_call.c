#include "tests/backends/cuda/gpu_call.h"

#include "backends/cuda/architectures.h"
#include "tests/support/states.h"

#include <dlfcn.h>
#include <string.h>

_Thread_local FakeDriver *fake;

int built_architecture;

static void claim_kernels_for_both_gpus(void) {
    built_architecture = cuda_architectures.ptx;
    cuda_architectures = (Architectures){{80, 90}, 90};
}

void load_fake_driver(void) {
    void *library = dlopen(SAMEBITS_FAKE_DRIVER_PATH, RTLD_NOW);
    cr_assert_not_null(library, "%s", dlerror());
    fake = dlsym(library, "fake");
    cr_assert_not_null(fake);
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, claim_kernels_for_both_gpus);
}

const SamebitsBackend *cuda_backend(void) {
    int32_t index = 0;
    while (strcmp(samebits_backend_at(index)->name, "cuda") != 0)
        index++;
    return samebits_backend_at(index);
}

void *gpu_address(uint64_t offset) { return (void *)(uintptr_t)(FAKE_MEMORY + offset); }

void gpu_tensor(TestTensor *tensor, DLDataType dtype, Shape shape, void *data) {
    tensor->shape = shape;
    int64_t stride = 1;
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        tensor->strides[axis] = stride;
        stride *= shape.extents[axis];
    }
    tensor->dl = (DLTensor){.data = data,
                            .device = {kDLCUDA, 0},
                            .ndim = shape.rank,
                            .dtype = dtype,
                            .shape = tensor->shape.extents,
                            .strides = tensor->strides};
}

/* Returns the type of the outputs. */
static DLDataType query(GpuCall *call) {
    SamebitsNeeds needs = {.size = sizeof needs};
    if (query_reduction(&call->reduction, &needs) != SAMEBITS_OK)
        cr_assert_fail("%s", samebits_last_error());
    call->queried_workspace_bytes = needs.workspace_bytes;
    return needs.dtype;
}

static void make_outputs(GpuCall *call) {
    DLDataType output_type = query(call);
    for (int i = 0; i < MOST_OUTPUTS; i++)
        gpu_tensor(&call->outputs[i], output_type, reduction_output_shape(&call->reduction),
                   gpu_address(2 * FAKE_MEMORY + i * (FAKE_MEMORY / 2)));
}

void gpu_call_prepare(GpuCall *call, const char *op, const ElementType *type, Shape shape,
                      uint64_t axes) {
    *call = (GpuCall){.input.type = type,
                      .reduction = {.op = op, .input = &call->input, .axes = axes},
                      .context.size = sizeof call->context};
    gpu_tensor(&call->input, type->dlpack, shape, gpu_address(FAKE_MEMORY));
    const SamebitsRow *row = samebits_op_row(samebits_op_find(op));
    if (strcmp(row->kind, "binary_reduction") == 0)
        call->reduction.second_input = &call->input;
    make_outputs(call);
}

void gpu_call_slice(GpuCall *call, const SamebitsSlicing *slicing) {
    call->reduction.slicing = slicing;
    make_outputs(call);
}

void gpu_call_mask(GpuCall *call, Shape shape) {
    gpu_tensor(&call->mask, type_named("bool")->dlpack, shape, gpu_address(FAKE_MEMORY / 2));
    call->mask.dl.device = call->input.dl.device;
    call->reduction.where = &call->mask;
    call->reduction.initial = "0";
    query(call);
}

void gpu_call_move(GpuCall *call, int device) {
    call->input.dl.device.device_id = call->mask.dl.device.device_id = device;
    for (int i = 0; i < MOST_OUTPUTS; i++)
        call->outputs[i].dl.device.device_id = device;
}

static SamebitsStatus make_state(const GpuCall *call) {
    PackedCall packed;
    SamebitsNeeds needs = {.size = sizeof needs};
    pack_partial(&call->reduction, 0, NULL, &packed);
    SamebitsStatus status =
        samebits_partial_query(packed.op, packed.arguments, packed.count, &needs);
    if (status != SAMEBITS_OK)
        return status;
    const DLTensor *place = &call->outputs[0].dl;
    DLTensor words = {place->data, place->device, needs.rank, needs.dtype, needs.shape, NULL, 0};
    SamebitsState state = {.size = sizeof state, .tensor = &words};
    packed.arguments[packed.count - 1] = STATE_VALUE(&state);
    return samebits_partial(packed.op, &call->context, packed.arguments, packed.count);
}

SamebitsStatus gpu_call_run(GpuCall *call) {
    if (fake)
        fake->log = (FakeLog){0};
    if (call->makes_state)
        return make_state(call);
    return call_with_outputs(&call->reduction, &call->context,
                             (TestTensor *[]){&call->outputs[0], &call->outputs[1]});
}

void assert_gpu_call_succeeds(GpuCall *call) {
    if (gpu_call_run(call) != SAMEBITS_OK)
        cr_assert_fail("%s: %s", reduction_text(&call->reduction), samebits_last_error());
}
