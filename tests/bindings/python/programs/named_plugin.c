/* A plugin whose names mean something else in Python. Each op gives 100, plus its first input, plus
 * ten times its last. It says that it was built for the first release. */
#include <samebits/plugin.h>
#include <string.h>

typedef struct Names {
    const char *op;
    int32_t input_count;
    const char *inputs[3];
} Names;

static Names all_names[] = {
    {"exp", 1, {"x"}},
    {"vecdot", 2, {"x1", "x2"}},
    {"preload", 1, {"x"}},
    {"merge", 1, {"x"}},
    {"torch", 1, {"x"}},
    {"lambda", 3, {"in", "in_", "is"}},
    {"lambda_", 1, {"x"}},
    {"options", 3, {"axis", "where", "accumulate"}},
    {"aliases", 3, {"a_min", "correction", "min"}},
};

static float load(const DLTensor *tensor, int64_t index) {
    float x;
    memcpy(&x, samebits_element(tensor, index), sizeof x);
    return x;
}

static SamebitsStatus run(const SamebitsKernelCall *call) {
    const Names *names = call->data;
    const DLTensor *last = &call->inputs[names->input_count - 1];
    for (int64_t i = 0; i < call->slice_count; i++) {
        const float result = 100 + load(call->inputs, i) + 10 * load(last, i);
        memcpy(samebits_element(call->outputs, i), &result, sizeof result);
    }
    return SAMEBITS_OK;
}

static SamebitsStatus init(const SamebitsPluginApi *api, SamebitsRegistrar *registrar, void *data) {
    (void)data;
    static const SamebitsLaws laws = {.size = sizeof laws, .identity = "", .absorbing = ""};
    for (size_t i = 0; i < sizeof all_names / sizeof *all_names; i++) {
        Names *names = &all_names[i];
        // clang-format off
        const SamebitsRow row = {.size = offsetof(SamebitsRow, input_rules), .name = names->op,
            .summary = "A plugin's op.", .kind = "elementwise", .computes = names->op,
            .input_count = names->input_count, .inputs = names->inputs, .output_count = 1,
            .output_type = "input", .accuracy = "exact", .nan = "propagate", .all_nan = "nan",
            .empty = "", .signed_zeros = "", .ties = "", .float_laws = &laws, .integer_laws = &laws,
            .sibling = "", .numpy = "", .pytorch = "", .onnx = ""};
        // clang-format on
        const SamebitsKernel kernel = {sizeof kernel,     names->op, kDLCPU,
                                       {kDLFloat, 32, 1}, run,       names};
        api->add_op(registrar, &row);
        api->add_kernel(registrar, &kernel);
    }
    return SAMEBITS_OK;
}

const SamebitsPlugin samebits_plugin = {sizeof samebits_plugin, 2, "named", init, NULL};
