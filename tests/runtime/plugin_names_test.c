/* Plugins and the ops that are newer than the first release: a plugin may take such a name, or add
 * a kernel to the built-in op. Each test has a process, and so a registry, of its own. */
#include "samebits/plugin.h"
#include "tests/support/kept.h"
#include "tests/support/matmul.h"
#include "tests/support/normalisation.h"
#include "tests/support/oracle.h"
#include "tests/support/states.h"

#include <stdlib.h>
#include <string.h>

TestSuite(plugin_names, .fini = free_kept_tensors);

#define ASSERT_OK(call) cr_assert_eq(call, SAMEBITS_OK, "%s", samebits_last_error())

static const DLDataType float32 = {kDLFloat, 32, 1}, float64 = {kDLFloat, 64, 1};

typedef struct Addition {
    const SamebitsRow *row; /* or NULL */
    SamebitsKernel kernel;
} Addition;

static SamebitsStatus init(const SamebitsPluginApi *api, SamebitsRegistrar *registrar, void *data) {
    const Addition *addition = data;
    if (addition->row)
        api->add_op(registrar, addition->row);
    return api->add_kernel(registrar, &addition->kernel);
}

static SamebitsStatus add(const char *plugin_name, Addition *addition) {
    return samebits_register_plugin(
        &(SamebitsPlugin){sizeof(SamebitsPlugin), 2, plugin_name, init, addition});
}

static SamebitsStatus write_seven(const SamebitsKernelCall *call) {
    for (int64_t i = 0; i < call->slice_count; i++)
        *(float *)samebits_element(call->outputs, i) = 7;
    return SAMEBITS_OK;
}

/* A reduction of one input, in a row of the first release's size. */
static SamebitsStatus take_name(const char *plugin_name, const char *name) {
    SamebitsRow row = *samebits_op_row(samebits_op_find("sum"));
    row.size = 176;
    row.name = row.computes = name;
    row.sibling = "";
    return add(
        plugin_name,
        &(Addition){&row, {sizeof(SamebitsKernel), name, kDLCPU, float32, write_seven, NULL}});
}

static uint64_t folded_bits(const char *op, DLDataType type, int operand_count,
                            const SamebitsValue *arguments, int count) {
    SamebitsFolded folded = {.size = sizeof folded};
    ASSERT_OK(samebits_fold(samebits_op_find(op), type, arguments, operand_count, count, &folded));
    return folded.bits[0];
}

static int place_of(const SamebitsOp *op) {
    int place = 0;
    while (samebits_op_at(place) && samebits_op_at(place) != op)
        place++;
    return place;
}

Test(plugin_names, a_plugin_gets_a_newer_name_and_its_place_and_the_prefix_finds_the_built_in) {
    enum { SEVEN = 0x40e00000 };
    const char *names[][2] = {{"exp", "samebits.exp"},
                              {"vecdot", "samebits.vecdot"},
                              {"pow", "samebits.pow"},
                              {"softmax", "samebits.softmax"}};
    for (int i = 0; i < COUNT_OF(names); i++) {
        const SamebitsOp *built_in = samebits_op_find(names[i][0]);
        const int place = place_of(built_in);
        cr_assert_eq(samebits_op_find(names[i][1]), built_in);
        ASSERT_OK(take_name(names[i][0], names[i][0]));
        cr_assert_neq(samebits_op_find(names[i][0]), built_in);
        cr_assert_eq(samebits_op_at(place), samebits_op_find(names[i][0]));
        cr_assert_eq(samebits_op_find(names[i][1]), built_in);
        cr_assert_eq(folded_bits(names[i][0], float32, 1, ARGUMENTS(INT_VALUE(0), NONE_VALUE)),
                     SEVEN);
    }
    cr_assert_null(
        samebits_op_at(oracle_total_count() + ORACLE_PRODUCT_COUNT + NORMALISATION_COUNT));
    cr_assert_eq(folded_bits("samebits.exp", float32, 1, ARGUMENTS(INT_VALUE(0), NONE_VALUE)),
                 0x3f800000);
    cr_assert_eq(folded_bits("samebits.softmax", float32, 1, ARGUMENTS(INT_VALUE(0), NONE_VALUE)),
                 0x3f800000);
    cr_assert_eq(folded_bits("samebits.vecdot", float32, 2,
                             ARGUMENTS(INT_VALUE(2), INT_VALUE(3), NONE_VALUE)),
                 0x40c00000);
}

Test(plugin_names, only_one_plugin_gets_a_name_and_the_prefix_never_finds_its_op) {
    ASSERT_OK(take_name("first", "exp"));
    cr_assert_eq(take_name("second", "exp"), SAMEBITS_ERROR_VALUE);
    ASSERT_MENTIONS(samebits_last_error(), "exp", "registered already");
    ASSERT_OK(take_name("third", "mine"));
    cr_assert_null(samebits_op_find("samebits.mine"));
}

Test(plugin_names, exactly_the_names_of_the_first_release_are_refused) {
    for (int op = 0; op < oracle_total_count(); op++) {
        const char *name = oracle_op_name(op);
        if (op >= ORACLE_OP_COUNT + ORACLE_ELEMENTWISE_COUNT) {
            ASSERT_OK(take_name(name, name));
            continue;
        }
        cr_assert_eq(take_name(name, name), SAMEBITS_ERROR_VALUE, "%s", name);
        ASSERT_MENTIONS(samebits_last_error(), name, "registered already");
    }
    for (int op = 0; op < NORMALISATION_COUNT; op++)
        ASSERT_OK(take_name(normalisation_names[op], normalisation_names[op]));
}

Test(plugin_names, a_refused_plugin_leaves_the_name_with_the_built_in) {
    const SamebitsOp *built_in = samebits_op_find("exp");
    SamebitsRow row = *samebits_op_row(samebits_op_find("sum"));
    row.name = "exp";
    cr_assert_neq(
        add("broken",
            &(Addition){&row, {sizeof(SamebitsKernel), "exp", kDLCPU, float32, NULL, NULL}}),
        SAMEBITS_OK);
    cr_assert_eq(samebits_op_find("exp"), built_in);
}

Test(plugin_names, a_stored_state_still_means_the_built_in) {
    TestTensor *x = keep(test_vector(type_named("float32"), 2, (long double[]){3, 4}));
    TestTensor *out = keep(test_tensor(x->type, SCALAR_SHAPE));
    const Reduction reduction = {
        .op = "samebits.vecdot", .input = x, .second_input = x, .axes = ALL_AXES};
    TestState before = state_of(&reduction, NULL, 0, NULL);
    size_t size;
    unsigned char *bytes = state_bytes(&before, &size);
    ASSERT_OK(take_name("taker", "vecdot"));
    TestState after = state_from_bytes(bytes, size);
    cr_assert_eq(after.state.op, samebits_op_find("samebits.vecdot"));
    ASSERT_OK(state_merge(&before, &after, &after, NULL));
    ASSERT_OK(state_finish(&after, &reduction, NULL, &out));
    cr_assert(test_tensor_value(out, 0) == 50);
    free(bytes);
    state_free(before);
    state_free(after);
}

static SamebitsStatus add_one(const SamebitsKernelCall *call) {
    for (int64_t i = 0; i < call->slice_count; i++)
        *(double *)samebits_element(call->outputs, i) =
            1 + *(const double *)samebits_element(call->inputs, i);
    return SAMEBITS_OK;
}

Test(plugin_names, a_plugin_can_give_a_function_another_type) {
    const SamebitsOp *built_in = samebits_op_find("exp");
    ASSERT_OK(
        add("wide",
            &(Addition){NULL, {sizeof(SamebitsKernel), "exp", kDLCPU, float64, add_one, NULL}}));
    cr_assert_eq(samebits_op_find("exp"), built_in);
    TestTensor *x = keep(test_vector(type_named("float64"), 2, (long double[]){3, 4}));
    ASSERT_OK(
        samebits_call(built_in, NULL, ARGUMENTS(TENSOR_VALUE(&x->dl), TENSOR_VALUE(&x->dl)), NULL));
    cr_assert(test_tensor_value(x, 0) == 4 && test_tensor_value(x, 1) == 5);
    cr_assert_eq(folded_bits("exp", float32, 1, ARGUMENTS(INT_VALUE(0), NONE_VALUE)), 0x3f800000);
}

Test(plugin_names, the_prefix_gives_a_kernel_to_the_built_in_whose_name_is_taken) {
    ASSERT_OK(take_name("taker", "exp"));
    const SamebitsKernel kernel = {sizeof kernel, "samebits.exp", kDLCPU, float64, add_one, NULL};
    ASSERT_OK(add("wide", &(Addition){NULL, kernel}));
    cr_assert_eq(folded_bits("samebits.exp", float64, 1, ARGUMENTS(INT_VALUE(3), NONE_VALUE)),
                 0x4010000000000000);
}

static SamebitsStatus plain_dot(const SamebitsKernelCall *call) {
    for (int64_t slice = 0, index = 0; slice < call->slice_count; slice++) {
        float sum = call->initial ? *(const float *)call->initial : 0;
        for (int64_t i = 0; i < call->slice_length; i++, index++)
            sum += *(const float *)samebits_element(&call->inputs[0], index) *
                   *(const float *)samebits_element(&call->inputs[1], index);
        *(float *)samebits_element(call->outputs, slice) = sum;
    }
    return SAMEBITS_OK;
}

Test(plugin_names, a_plugin_can_give_vecdot_a_device_for_inputs_of_one_type) {
    ASSERT_OK(add("card", &(Addition){NULL,
                                      {sizeof(SamebitsKernel), "vecdot", kDLExtDev, float32,
                                       plain_dot, NULL}}));
    float matrix[] = {1, 2, 3, 4, 5, 6}, weights[] = {1, 10}, sums[3] = {0};
    const DLDevice card = {kDLExtDev, 0};
    const DLTensor x1 = {matrix, card, 2, float32, (int64_t[]){2, 3}, NULL, 0};
    DLTensor x2 = {weights, card, 1, float32, (int64_t[]){2}, NULL, 0};
    const DLTensor out = {sums, card, 1, float32, (int64_t[]){3}, NULL, 0};
    const SamebitsValue arguments[] = {TENSOR_VALUE(&x1), TENSOR_VALUE(&x2), INT_VALUE(0),
                                       NONE_VALUE,        NONE_VALUE,        INT_VALUE(100),
                                       TENSOR_VALUE(&out)};
    const SamebitsOp *vecdot = samebits_op_find("vecdot");
    ASSERT_OK(samebits_call(vecdot, NULL, arguments, COUNT_OF(arguments), NULL));
    cr_assert(sums[0] == 141 && sums[1] == 152 && sums[2] == 163);
    x2.dtype = (DLDataType){kDLInt, 32, 1};
    cr_assert_eq(samebits_call(vecdot, NULL, arguments, COUNT_OF(arguments), NULL),
                 SAMEBITS_ERROR_TYPE);
    ASSERT_MENTIONS(samebits_last_error(), "x2 has type int32", "plugin's kernel", "float32");
}

Test(plugin_names, a_kernel_is_refused_for_an_op_whose_call_it_could_not_be_told) {
    const char *ops[][2] = {
        {"matmul", "'matmul'"}, {"softmax", "'slices'"}, {"layer_norm", "'slices'"}};
    for (int i = 0; i < COUNT_OF(ops); i++) {
        Addition addition = {
            NULL, {sizeof(SamebitsKernel), ops[i][0], kDLExtDev, float32, write_seven, NULL}};
        cr_assert_eq(add("card", &addition), SAMEBITS_ERROR_UNSUPPORTED);
        ASSERT_MENTIONS(samebits_last_error(), ops[i][0], "shape rule", ops[i][1]);
    }
    cr_assert_null(samebits_device_at(2));
}
