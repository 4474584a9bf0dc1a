/* A plugin that adds the op count_negative, for float32 on the CPU. */
#include <samebits/plugin.h>
#include <string.h>

static SamebitsStatus count_negative(const SamebitsKernelCall *call) {
    for (int64_t slice = 0; slice < call->slice_count; slice++) {
        int64_t count = 0;
        for (int64_t i = slice * call->slice_length; i < (slice + 1) * call->slice_length; i++) {
            if (call->where && !*(const char *)samebits_element(call->where, i))
                continue;
            float x; /* memcpy, since the data may be misaligned */
            memcpy(&x, samebits_element(&call->inputs[0], i), sizeof x);
            count += x < 0;
        }
        memcpy(samebits_element(&call->outputs[0], slice), &count, sizeof count);
    }
    return SAMEBITS_OK;
}

static SamebitsStatus init(const SamebitsPluginApi *api, SamebitsRegistrar *registrar, void *data) {
    const SamebitsOption axis = {sizeof axis, "axis", "", SAMEBITS_OPTION_AXES};
    const SamebitsOption keepdims = {sizeof keepdims, "keepdims", "", SAMEBITS_OPTION_FLAG};
    const SamebitsOption where = {sizeof where, "where", "", SAMEBITS_OPTION_MASK};
    const SamebitsLaws laws = {sizeof laws, .commutative = 1, .identity = "", .absorbing = ""};
    // clang-format off
    const SamebitsRow row = {
        .size = sizeof row, .kind = "reduction", .name = "count_negative",
        .summary = "How many elements are below zero.", .computes = "count_negative",
        .input_count = 1, .inputs = (const char *[]){"x"},
        .option_count = 3, .options = (const SamebitsOption *[]){&axis, &keepdims, &where},
        .output_count = 1, .output_type = "int64", .accuracy = "exact",
        .nan = "skip", .all_nan = "0", .empty = "0", .signed_zeros = "equal", .ties = "",
        .float_laws = &laws, .integer_laws = &laws,
        .sibling = "", .numpy = "", .pytorch = "", .onnx = ""};
    const SamebitsKernel kernel = {
        sizeof kernel, "count_negative", kDLCPU, {kDLFloat, 32, 1}, count_negative, data};
    // clang-format on
    api->add_op(registrar, &row); /* if this is refused, so is the plugin */
    return api->add_kernel(registrar, &kernel);
}

const SamebitsPlugin samebits_plugin = {sizeof samebits_plugin, SAMEBITS_ABI_VERSION, "example",
                                        init, NULL};
