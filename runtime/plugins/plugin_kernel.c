#include "runtime/plugins/plugin_kernel.h"

#include "runtime/error.h"

#include <fenv.h>
#include <stdio.h>

static _Thread_local char kept_reason[256];

SamebitsStatus plugin_fail(SamebitsStatus status, const char *reason) {
    (void)snprintf(kept_reason, sizeof kept_reason, "%s", reason ? reason : "");
    return status;
}

void plugin_forget_reason(void) { kept_reason[0] = '\0'; }

SamebitsStatus plugin_outcome(SamebitsStatus status, const char *subject, const char *function) {
    if (status == SAMEBITS_OK)
        return status;
    if (*kept_reason)
        error_set(subject, "%s", kept_reason);
    else
        error_set(subject, "%s failed with status %d, and gave no reason", function, (int)status);
    return (unsigned)status <= SAMEBITS_ERROR_DEVICE ? status : SAMEBITS_ERROR_DEVICE;
}

/* The shape that a call's views share, and where each of its axes comes from. */
typedef struct Frame {
    int rank, kept_count;
    int64_t shape[SAMEBITS_MAX_RANK];
    int source_axes[SAMEBITS_MAX_RANK];
} Frame;

static void add_axes(const Call *call, bool reduced, Frame *frame) {
    for (int axis = 0; axis < call->rank; axis++) {
        if ((call->options.axes >> axis & 1) != reduced)
            continue;
        frame->shape[frame->rank] = call->shape[axis];
        frame->source_axes[frame->rank++] = axis;
    }
}

static DLTensor view_of(const Tensor *tensor, Frame *frame, int rank, int64_t *strides) {
    return (DLTensor){.data = tensor->data,
                      .device = tensor->is_constant ? (DLDevice){kDLCPU, 0} : tensor->device,
                      .ndim = rank,
                      .dtype = dtype_to_dlpack(tensor->dtype),
                      .shape = frame->shape,
                      .strides = strides};
}

static DLTensor input_view(const Tensor *tensor, Frame *frame, int64_t *strides) {
    for (int i = 0; i < frame->rank; i++)
        strides[i] = broadcast_stride(tensor, frame->rank, frame->source_axes[i]) /
                     dtype_format(tensor->dtype)->bytes;
    return view_of(tensor, frame, frame->rank, strides);
}

static DLTensor output_view(const Tensor *tensor, Frame *frame, int64_t *strides) {
    bool has_every_axis = tensor->rank == frame->rank;
    for (int i = 0; i < frame->kept_count; i++)
        strides[i] = tensor->strides[has_every_axis ? frame->source_axes[i] : i] /
                     dtype_format(tensor->dtype)->bytes;
    return view_of(tensor, frame, frame->kept_count, strides);
}

static SamebitsStatus run_in_default_environment(const PluginRunner *kernel,
                                                 const SamebitsKernelCall *call) {
    fenv_t callers;
    (void)fegetenv(&callers);
    (void)fesetenv(FE_DFL_ENV);
    SamebitsStatus status = kernel->run(call);
    (void)fesetenv(&callers);
    return status;
}

static SamebitsStatus run(const Runner *base, const Call *call) {
    const PluginRunner *kernel = (const PluginRunner *)base;
    const SamebitsRow *row = call->op->row;
    const Options *options = &call->options;
    for (int i = 0; i < row->input_count; i++)
        if (call->inputs[i].dtype != call->input_dtype)
            return FAIL(SAMEBITS_ERROR_TYPE, call->name,
                        "%s has type %s; for a plugin's kernel, wanted every input to have type %s",
                        call->inputs[i].name, dtype_name(call->inputs[i].dtype),
                        dtype_name(call->input_dtype));
    Frame frame = {0};
    add_axes(call, false, &frame);
    frame.kept_count = frame.rank;
    add_axes(call, true, &frame);

    DLTensor inputs[MAX_INPUTS], outputs[MAX_OUTPUTS], mask;
    int64_t strides[MAX_INPUTS + MAX_OUTPUTS + 1][SAMEBITS_MAX_RANK];
    int used = 0;
    for (int i = 0; i < row->input_count; i++)
        inputs[i] = input_view(&call->inputs[i], &frame, strides[used++]);
    for (int i = 0; i < row->output_count; i++)
        outputs[i] = output_view(&call->outputs[i], &frame, strides[used++]);
    if (options->has_mask)
        mask = input_view(&call->mask, &frame, strides[used]);

    SamebitsContext context = call->context;
    context.size = sizeof context;
    SamebitsKernelCall given = {.size = sizeof given,
                                .api = kernel->api,
                                .data = kernel->data,
                                .row = row,
                                .context = &context,
                                .inputs = inputs,
                                .outputs = outputs,
                                .slice_count = call->slice_count,
                                .slice_length = call->slice_length,
                                .where = options->has_mask ? &mask : NULL};
    if (call->op->kind->export_options)
        call->op->kind->export_options(call, &given);
    plugin_forget_reason();
    return plugin_outcome(run_in_default_environment(kernel, &given), call->name,
                          "the plugin's kernel");
}

PluginRunner plugin_runner(const SamebitsPluginApi *api, const SamebitsKernel *given) {
    return (PluginRunner){{.run = run}, api, given->run, given->data};
}
