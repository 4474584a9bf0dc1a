/* A program built for the first release has structs of these sizes, whatever they have grown to. */
#include "samebits/plugin.h"
#include "tests/support/states.h"

#include <stdlib.h>
#include <string.h>

static void *copies[16];
static int copy_count;

static void free_copies(void) {
    while (copy_count > 0)
        free(copies[--copy_count]);
}

TestSuite(first_release, .fini = free_copies);

/* In memory of just that size, so that ASan sees any use of a later field. */
static void *cut_to(size_t size, const void *whole) {
    size_t *copy = copies[copy_count++] = memcpy(malloc(size), whole, size);
    *copy = size;
    return copy;
}

#define ASSERT_OK(call) cr_assert_eq(call, SAMEBITS_OK, "%s", samebits_last_error())

Test(first_release, needs_folded_and_states_are_taken) {
    const SamebitsOp *max = samebits_op_find("max");
    TestTensor *x = test_vector(type_named("int8"), 2, (long double[]){3, 5});
    SamebitsNeeds *needs = cut_to(536, &(SamebitsNeeds){.rank = -1});
    ASSERT_OK(samebits_query(max, ARGUMENTS(TENSOR_VALUE(&x->dl), NONE_VALUE), needs));
    cr_assert_eq(needs->rank, 0);

    SamebitsFolded *folded = cut_to(32, &(SamebitsFolded){0});
    const SamebitsValue numbers[] = {INT_VALUE(3), INT_VALUE(5), NONE_VALUE};
    ASSERT_OK(samebits_fold(max, x->dl.dtype, numbers, 2, 3, folded));
    cr_assert_eq(folded->bits[0], 5);

    TestState made =
        state_of(&(Reduction){.op = "max", .input = x, .axes = ALL_AXES}, NULL, 0, NULL);
    SamebitsState *state = cut_to(48, &made.state);
    ASSERT_OK(
        samebits_merge(max, cut_to(64, &(SamebitsContext){0}),
                       ARGUMENTS(STATE_VALUE(state), STATE_VALUE(state), STATE_VALUE(state))));
    cr_assert(state->length == 4 && state->size == 48);
    state_free(made);
    test_tensor_free(x);
}

static SamebitsStatus succeed(const SamebitsKernelCall *call) {
    (void)call;
    return SAMEBITS_OK;
}

static SamebitsStatus init(const SamebitsPluginApi *api, SamebitsRegistrar *registrar, void *data) {
    (void)data;
    SamebitsRow row = *samebits_op_row(samebits_op_find("sum"));
    const SamebitsOption *options[] = {cut_to(32, row.options[0]), cut_to(32, row.options[1])};
    row.name = "mine";
    row.options = options;
    row.option_count = 2;
    row.float_laws = row.integer_laws = cut_to(40, row.float_laws);
    api->add_op(registrar, cut_to(176, &row));
    const SamebitsKernel kernel = {0, "mine", kDLCPU, {kDLInt, 8, 1}, succeed, NULL};
    return api->add_kernel(registrar, cut_to(40, &kernel));
}

Test(first_release, a_plugin_is_taken) {
    const SamebitsPlugin plugin = {.abi_version = 2, .name = "old", .init = init};
    ASSERT_OK(samebits_register_plugin(cut_to(40, &plugin)));
    cr_assert_eq(samebits_op_row(samebits_op_find("mine"))->size, sizeof(SamebitsRow));
    const SamebitsRow *row = samebits_op_row(samebits_op_find("mine"));
    cr_assert_str_eq(row->shape_rule, "reduce");
    cr_assert_str_eq(row->cuts, "kept");
    cr_assert_str_eq(row->input_rules[0]->type_rule, "own");
    cr_assert_str_eq(row->options[0]->default_value, "");
}
