#include "tests/support/normalisation.h"

#include "tests/support/calls.h"
#include "tests/support/rational.h"
#include "tests/support/setting.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

const char *const normalisation_names[NORMALISATION_COUNT] = {"softmax", "log_softmax",
                                                              "layer_norm", "rms_norm"};

bool is_normalisation(const char *op) {
    for (int i = 0; i < NORMALISATION_COUNT; i++)
        if (strcmp(op, normalisation_names[i]) == 0)
            return true;
    return false;
}

bool normalisation_scales(const char *op) { return strstr(op, "_norm") != NULL; }

bool normalisation_centres(const char *op) { return strstr(op, "layer_norm") != NULL; }

static Reduction over_slices(const char *op, const TestTensor *input, uint64_t axes) {
    return (Reduction){.op = op, .input = input, .axes = axes, .keepdims = true};
}

static SamebitsValue tensor_or_none(const TestTensor *tensor) {
    return tensor ? TENSOR_VALUE(&tensor->dl) : NONE_VALUE;
}

SamebitsStatus call_normalisation(const NormalisationCall *call, const SamebitsContext *context,
                                  TestTensor *output) {
    const Reduction slices = over_slices(call->op, call->x, call->axes);
    PackedCall packed;
    pack_inputs(&slices, &packed);
    packed.arguments[packed.count++] = pack_option(&slices, "axis", &packed);
    if (normalisation_scales(call->op)) {
        packed.arguments[packed.count++] = tensor_or_none(call->weight);
        if (normalisation_centres(call->op))
            packed.arguments[packed.count++] = tensor_or_none(call->bias);
        packed.arguments[packed.count++] = FLOAT_VALUE(call->eps);
    }
    packed.arguments[packed.count++] = TENSOR_VALUE(&output->dl);
    return samebits_call(packed.op, context, packed.arguments, packed.count, NULL);
}

/* ---- The steps. Each works on compact float32 tensors. ---- */

static float *floats(const TestTensor *tensor) { return (float *)tensor->memory; }

static TestTensor *widened(const TestTensor *tensor) {
    TestTensor *wide = test_tensor(type_named("float32"), tensor->shape);
    for (int64_t i = 0, count = shape_count(&wide->shape); i < count; i++)
        floats(wide)[i] = (float)test_tensor_value(tensor, i);
    return wide;
}

static TestTensor *reduced(const char *op, const TestTensor *values, uint64_t axes) {
    const Reduction reduction = over_slices(op, values, axes);
    TestTensor *result = test_tensor(values->type, reduction_output_shape(&reduction));
    if (call_reduction(&reduction, &(SamebitsContext){sizeof(SamebitsContext), .threads = 1},
                       result) != SAMEBITS_OK)
        cr_assert_fail("%s", samebits_last_error());
    return result;
}

static TestTensor *mapped(const char *op, const TestTensor *values) {
    TestTensor *result = test_tensor_like(values);
    if (samebits_call(samebits_op_find(op), NULL,
                      ARGUMENTS(TENSOR_VALUE(&values->dl), TENSOR_VALUE(&result->dl)),
                      NULL) != SAMEBITS_OK)
        cr_assert_fail("%s", samebits_last_error());
    return result;
}

static float add(float a, float b) { return a + b; }
static float subtract(float a, float b) { return a - b; }
static float multiply(float a, float b) { return a * b; }
static float divide(float a, float b) { return a / b; }

/* Broadcasts `operand`, and frees it. */
static void combine(TestTensor *values, float (*step)(float, float), TestTensor *operand) {
    for (int64_t i = 0, count = shape_count(&values->shape); i < count; i++)
        floats(values)[i] =
            step(floats(values)[i],
                 floats(operand)[shape_broadcast_index(&operand->shape, &values->shape, i)]);
    test_tensor_free(operand);
}

/* The caller frees `at`. */
static Values slice_values(const NormalisationCall *call, int64_t slice) {
    const Reduction slices = over_slices(call->op, call->x, call->axes);
    Values values = {.count = reduction_slice_length(&slices),
                     .unit_exponent = type_lowest_exponent(call->x->type)};
    values.at = calloc((size_t)values.count, sizeof *values.at);
    if (!values.at)
        abort();
    for (int64_t i = 0; i < values.count; i++)
        values.at[i] = test_tensor_value(call->x, reduction_input_index(&slices, slice, i));
    return values;
}

static TestTensor *oracle_scales(const NormalisationCall *call) {
    const Reduction slices = over_slices(call->op, call->x, call->axes);
    TestTensor *scales = test_tensor(type_named("float32"), reduction_output_shape(&slices));
    for (int64_t slice = 0; slice < shape_count(&scales->shape); slice++) {
        const Values values = slice_values(call, slice);
        floats(scales)[slice] =
            (float)rational_scale(values, normalisation_centres(call->op), call->eps);
        free(values.at);
    }
    return scales;
}

double tying_eps(const NormalisationCall *call, int64_t slice) {
    const Values values = slice_values(call, slice);
    const double eps = rational_tying_eps(values, normalisation_centres(call->op));
    free(values.at);
    return eps;
}

static void scale(const NormalisationCall *call, TestTensor *values) {
    if (normalisation_centres(call->op))
        combine(values, subtract, reduced("mean", values, call->axes));
    combine(values, multiply, oracle_scales(call));
    if (call->weight)
        combine(values, multiply, widened(call->weight));
    if (call->bias && normalisation_centres(call->op))
        combine(values, add, widened(call->bias));
}

static void exponentiate(const NormalisationCall *call, TestTensor *values) {
    combine(values, subtract, reduced("max", values, call->axes));
    TestTensor *terms = mapped("exp", values), *sums = reduced("sum", terms, call->axes);
    if (strcmp(call->op, "softmax") == 0) {
        test_tensor_copy(values, terms);
        combine(values, divide, sums);
    } else {
        combine(values, subtract, mapped("log", sums));
        test_tensor_free(sums);
    }
    test_tensor_free(terms);
}

TestTensor *stepwise_output(const NormalisationCall *call, const ElementType *type) {
    TestTensor *output = test_tensor(type, call->x->shape);
    const int64_t count = shape_count(&output->shape);
    if (count == 0)
        return output;
    TestTensor *values = widened(call->x);
    (normalisation_scales(call->op) ? scale : exponentiate)(call, values);
    for (int64_t i = 0; i < count; i++) {
        const float value = floats(values)[i];
        if (isnan(value))
            test_tensor_set(output, i, type_output_nan(type));
        else
            test_tensor_set(output, i,
                            type == values->type ? test_tensor_get(values, i)
                                                 : element_bits(type, rounded_to(value, type)));
    }
    test_tensor_free(values);
    return output;
}

/* ---- Comparing ---- */

static void fail_on_difference(const NormalisationCall *call, const TestTensor *output,
                               const TestTensor *expected, const char *isa, uint64_t turn) {
    const Reduction slices = over_slices(call->op, call->x, call->axes);
    for (int64_t i = 0, count = shape_count(&expected->shape); i < count; i++)
        if (test_tensor_get(output, i) != test_tensor_get(expected, i))
            cr_assert_fail("%s, eps %a%s, %s, turn %" PRIu64 ": %s %" PRId64 " is %La, not %La",
                           reduction_text(&slices), call->eps,
                           call->x == output ? ", in place" : "", isa, turn, output->type->name, i,
                           test_tensor_value(output, i), test_tensor_value(expected, i));
    cr_assert_fail("%s, %s, turn %" PRIu64 ": wrote outside the output's elements",
                   reduction_text(&slices), isa, turn);
}

void assert_normalisation_gives(const NormalisationCall *call, TestTensor *output,
                                const TestTensor *expected, uint64_t turn) {
    TestTensor *before = test_tensor_like(output), *wanted = test_tensor_like(output);
    memcpy(before->memory, output->memory, output->memory_bytes);
    memcpy(wanted->memory, output->memory, output->memory_bytes);
    test_tensor_copy(wanted, expected);
    const char *isa;
    for (int i = 0; (isa = usable_isa(i)); i++) {
        const Setting *setting = &settings[(turn + 3 * (uint64_t)i) % SETTING_COUNT];
        SamebitsContext context = cpu_context(isa, setting->threads);
        setting_enter(setting);
        SamebitsStatus status = call_normalisation(call, &context, output);
        setting_leave(setting);
        if (status != SAMEBITS_OK)
            cr_assert_fail("turn %" PRIu64 ": %s", turn, samebits_last_error());
        if (memcmp(output->memory, wanted->memory, output->memory_bytes) != 0)
            fail_on_difference(call, output, expected, isa, turn);
        memcpy(output->memory, before->memory, output->memory_bytes);
    }
    test_tensor_free(wanted);
    test_tensor_free(before);
}

void assert_normalisation_has_its_steps(const NormalisationCall *call, TestTensor *output,
                                        uint64_t turn) {
    TestTensor *expected = stepwise_output(call, output->type);
    assert_normalisation_gives(call, output, expected, turn);
    test_tensor_free(expected);
}
