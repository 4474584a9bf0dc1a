/* A plugin with an op of each kind, and a kernel for a type that absmax lacks. The variable
 * PLUGIN_FAULT names a way for it to break a row. */
#include <math.h>
#include <samebits/plugin.h>
#include <stdlib.h>
#include <string.h>

static int has_fault(const char *name) {
    const char *fault = getenv("PLUGIN_FAULT");
    return fault && strcmp(fault, name) == 0;
}

static float load(const void *at) {
    float x;
    memcpy(&x, at, sizeof x);
    return x;
}

static void store(void *at, float x) {
    x = isnan(x) ? NAN : x;
    memcpy(at, &x, sizeof x);
}

static float larger(float a, float b, int skips_nan) {
    if (isnan(a) || isnan(b))
        return skips_nan ? (isnan(a) ? b : a) : NAN;
    return a > b || (a == b && !signbit(a)) ? a : b;
}

static int is_in_slice(const SamebitsKernelCall *call, int64_t index) {
    return !call->where || *(const char *)samebits_element(call->where, index);
}

/* With `data`, it is nanmax under a name that check does not know; without, it is max. */
static SamebitsStatus peak(const SamebitsKernelCall *call) {
    const int skips = call->data ? !has_fault("keeps_nan") : has_fault("loses_nan");
    for (int64_t slice = 0, index = 0; slice < call->slice_count; slice++) {
        void *out = samebits_element(call->outputs, slice);
        float best = skips ? NAN : -INFINITY;
        if (call->initial)
            best = larger(best, load(call->initial), skips);
        if (call->accumulate)
            best = larger(best, load(out), skips);
        for (int64_t i = 0; i < call->slice_length; i++, index++)
            if (is_in_slice(call, index))
                best = larger(best, load(samebits_element(call->inputs, index)), skips);
        store(out, best);
    }
    return SAMEBITS_OK;
}

static SamebitsStatus magnitude(const SamebitsKernelCall *call) {
    const int keeps_sign = has_fault("keeps_minus_zero");
    for (int64_t i = 0; i < call->slice_count; i++) {
        const float x = load(samebits_element(call->inputs, i));
        store(samebits_element(call->outputs, i), keeps_sign && x == 0 ? x : fabsf(x));
    }
    return SAMEBITS_OK;
}

static SamebitsStatus greater_of(const SamebitsKernelCall *call) {
    for (int64_t i = 0; i < call->slice_count; i++)
        store(samebits_element(call->outputs, i),
              larger(load(samebits_element(&call->inputs[0], i)),
                     load(samebits_element(&call->inputs[1], i)), 0));
    return SAMEBITS_OK;
}

static SamebitsStatus absmax_uint8(const SamebitsKernelCall *call) {
    const uint8_t start = has_fault("starts_at_one");
    for (int64_t slice = 0, index = 0; slice < call->slice_count; slice++) {
        uint8_t *out = samebits_element(call->outputs, slice);
        uint8_t best = call->initial ? *(const uint8_t *)call->initial : start;
        best = call->accumulate && *out > best ? *out : best;
        for (int64_t i = 0; i < call->slice_length; i++, index++) {
            const uint8_t x = *(const uint8_t *)samebits_element(call->inputs, index);
            best = is_in_slice(call, index) && x > best ? x : best;
        }
        *out = best;
    }
    return SAMEBITS_OK;
}

static SamebitsStatus unplugged(const SamebitsKernelCall *call) {
    return call->api->fail(SAMEBITS_ERROR_DEVICE, "the card is unplugged");
}

#define OPTION(name, word)                                                                         \
    &(const SamebitsOption) { sizeof(SamebitsOption), name, "", .kind = SAMEBITS_OPTION_##word }

static void add_rows(const SamebitsPluginApi *api, SamebitsRegistrar *registrar) {
    const SamebitsOption *options[] = {OPTION("axis", AXES), OPTION("keepdims", FLAG),
                                       OPTION("where", MASK), OPTION("initial", NUMBER),
                                       OPTION("accumulate", FLAG)};
    const SamebitsLaws laws = {sizeof laws, .identity = "", .absorbing = ""};
    // clang-format off
    SamebitsRow row = {
        .size = sizeof row, .kind = "reduction", .name = "peak", .summary = "", .computes = "max",
        .input_count = 1, .inputs = (const char *[]){"x", "y"}, .option_count = 5,
        .options = options, .output_count = 1, .output_type = "input", .accuracy = "exact",
        .nan = "propagate", .all_nan = "nan", .empty = "error", .signed_zeros = "ordered",
        .ties = "identical", .float_laws = &laws, .integer_laws = &laws, .sibling = "nanpeak",
        .numpy = "", .pytorch = "", .onnx = "ReduceMax"};
    // clang-format on
    api->add_op(registrar, &row);

    row.name = row.computes = "nanpeak";
    row.nan = "skip";
    row.sibling = row.onnx = "";
    row.option_count = 2;
    api->add_op(registrar, &row);

    row.name = "greater_of";
    row.computes = "maximum";
    row.kind = "elementwise";
    row.nan = "propagate";
    row.empty = "";
    row.input_count = 2;
    row.option_count = 0;
    api->add_op(registrar, &row);

    row.name = row.computes = "magnitude";
    row.signed_zeros = "positive";
    row.input_count = 1;
    api->add_op(registrar, &row);
}

static SamebitsStatus init(const SamebitsPluginApi *api, SamebitsRegistrar *registrar, void *data) {
    static int is_nanpeak;
    const DLDataType float32 = {kDLFloat, 32, 1};
    const size_t size = sizeof(SamebitsKernel);
    const SamebitsKernel kernels[] = {{size, "peak", kDLCPU, float32, peak, NULL},
                                      {size, "nanpeak", kDLCPU, float32, peak, &is_nanpeak},
                                      {size, "greater_of", kDLCPU, float32, greater_of, data},
                                      {size, "magnitude", kDLCPU, float32, magnitude, data},
                                      {size, "absmax", kDLCPU, {kDLUInt, 8, 1}, absmax_uint8, data},
                                      {size, "peak", kDLROCM, {kDLFloat, 64, 1}, unplugged, data}};
    add_rows(api, registrar);
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++)
        api->add_kernel(registrar, &kernels[i]);
    return has_fault("init") ? unplugged(&(SamebitsKernelCall){.api = api}) : SAMEBITS_OK;
}

#ifndef PLUGIN_ABI_VERSION
#define PLUGIN_ABI_VERSION SAMEBITS_ABI_VERSION
#endif

const SamebitsPlugin samebits_plugin = {sizeof samebits_plugin, PLUGIN_ABI_VERSION, "test", init,
                                        NULL};
