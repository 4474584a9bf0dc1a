/* An op for CUDA that needs no GPU: it takes the addresses for the host's. Each result is its
 * input, plus the stream's handle, plus 1000 times the GPU's number. */
#include <samebits/plugin.h>

static SamebitsStatus run(const SamebitsKernelCall *call) {
    const intptr_t added =
        (intptr_t)call->context->stream + (intptr_t)1000 * call->inputs->device.device_id;
    for (int64_t i = 0; i < call->slice_count; i++)
        *(float *)samebits_element(call->outputs, i) =
            *(const float *)samebits_element(call->inputs, i) + (float)added;
    return SAMEBITS_OK;
}

static SamebitsStatus init(const SamebitsPluginApi *api, SamebitsRegistrar *registrar, void *data) {
    static const SamebitsLaws laws = {.size = sizeof laws, .identity = "", .absorbing = ""};
    static const char *const inputs[] = {"x"};
    // clang-format off
    const SamebitsRow row = {.size = sizeof row, .name = "plus_stream", .summary = "A plugin's op.",
        .kind = "elementwise", .computes = "plus_stream", .input_count = 1, .inputs = inputs,
        .output_count = 1, .output_type = "input", .accuracy = "exact", .nan = "propagate",
        .all_nan = "nan", .empty = "", .signed_zeros = "", .ties = "", .float_laws = &laws,
        .integer_laws = &laws, .sibling = "", .numpy = "", .pytorch = "", .onnx = ""};
    // clang-format on
    const SamebitsKernel kernel = {sizeof kernel, row.name, kDLCUDA, {kDLFloat, 32, 1}, run, data};
    api->add_op(registrar, &row);
    return api->add_kernel(registrar, &kernel);
}

const SamebitsPlugin samebits_plugin = {sizeof samebits_plugin, SAMEBITS_ABI_VERSION, "stream",
                                        init, NULL};
