#include "tests/support/calls.h"

#include "tests/support/oracle.h"
#include "tests/support/slicings.h"

#include <inttypes.h>
#include <string.h>

const char *backend_or_skip(const char *name) {
    const SamebitsBackend *backend;
    for (int32_t i = 0; (backend = samebits_backend_at(i)); i++) {
        if (strcmp(backend->name, name) != 0)
            continue;
        if (backend->device_count == 0)
            cr_skip_test("no %s: %s", name, backend->detail);
        return name;
    }
    cr_skip_test("no %s in this build", name);
    return name;
}

const char *usable_isa(int index) {
    const SamebitsBackend *backend;
    for (int32_t i = 0; (backend = samebits_backend_at(i)); i++)
        if (strcmp(backend->device, "cpu") == 0 && backend->device_count > 0 && index-- == 0)
            return backend->name;
    return NULL;
}

SamebitsContext cpu_context(const char *isa, int threads) {
    return (SamebitsContext){.size = sizeof(SamebitsContext), .isa = isa, .threads = threads};
}

static SamebitsValue pack_axes(const Reduction *reduction, PackedCall *call) {
    if (reduction->slicing)
        return SLICING_VALUE(reduction->slicing);
    if (reduction->axes == ALL_AXES)
        return NONE_VALUE;
    /* Inputs of unequal rank need negative axes. */
    const TestTensor *second = reduction->second_input;
    bool from_end = second && second->shape.rank != reduction->input->shape.rank;
    for (int axis = 0, rank = reduction_shape(reduction).rank; axis < rank; axis++)
        if (reduction->axes & AXIS(axis))
            call->axes[call->axis_count++] = from_end ? axis - rank : axis;
    if (call->axis_count == 1)
        return INT_VALUE(call->axes[0]);
    call->axis_list = (DLTensor){.data = call->axes,
                                 .device = {kDLCPU, 0},
                                 .ndim = 1,
                                 .dtype = {kDLInt, 64, 1},
                                 .shape = &call->axis_count};
    return TENSOR_VALUE(&call->axis_list);
}

SamebitsValue pack_option(const Reduction *reduction, const char *name, PackedCall *call) {
    if (strcmp(name, "axis") == 0)
        return pack_axes(reduction, call);
    if (strcmp(name, "keepdims") == 0)
        return BOOL_VALUE(reduction->keepdims);
    if (strcmp(name, "last") == 0)
        return BOOL_VALUE(reduction->last);
    if (strcmp(name, "where") == 0 && reduction->where)
        return TENSOR_VALUE(&reduction->where->dl);
    if (strcmp(name, "initial") == 0 && reduction->initial)
        return TEXT_VALUE(reduction->initial);
    if (strcmp(name, "accumulate") == 0)
        return BOOL_VALUE(reduction->old[0] != NULL);
    if (strcmp(name, "correction") == 0)
        return FLOAT_VALUE(reduction->correction);
    return NONE_VALUE;
}

void pack_inputs(const Reduction *reduction, PackedCall *call) {
    *call = (PackedCall){.op = samebits_op_find(reduction->op)};
    call->arguments[call->count++] = TENSOR_VALUE(&reduction->input->dl);
    if (reduction->second_input)
        call->arguments[call->count++] = TENSOR_VALUE(&reduction->second_input->dl);
}

/* Without `outputs`, packs a query. */
static void pack(const Reduction *reduction, TestTensor *const *outputs, PackedCall *call) {
    pack_inputs(reduction, call);
    const SamebitsRow *row = samebits_op_row(call->op);
    for (int i = 0; i < row->option_count; i++)
        call->arguments[call->count++] = pack_option(reduction, row->options[i]->name, call);
    const ElementType *chosen = reduction->output_type;
    for (int i = 0; i < row->output_count; i++)
        call->arguments[call->count++] = outputs  ? TENSOR_VALUE(&outputs[i]->dl)
                                         : chosen ? DTYPE_VALUE(chosen->dlpack)
                                                  : NONE_VALUE;
}

SamebitsStatus call_with_outputs(const Reduction *reduction, const SamebitsContext *context,
                                 TestTensor *const *outputs) {
    PackedCall call;
    pack(reduction, outputs, &call);
    return samebits_call(call.op, context, call.arguments, call.count, NULL);
}

SamebitsStatus call_reduction(const Reduction *reduction, const SamebitsContext *context,
                              TestTensor *output) {
    return call_with_outputs(reduction, context, (TestTensor *[MOST_OUTPUTS]){output, output});
}

SamebitsStatus loaded_call(void *library, const char *op, const SamebitsContext *context,
                           const TestTensor *input, TestTensor *output) {
    return LOAD(library, samebits_call)(
        LOAD(library, samebits_op_find)(op), context,
        ARGUMENTS(TENSOR_VALUE(&input->dl), TENSOR_VALUE(&output->dl)), NULL);
}

SamebitsStatus query_reduction(const Reduction *reduction, SamebitsNeeds *needs) {
    PackedCall call;
    pack(reduction, NULL, &call);
    return samebits_query(call.op, call.arguments, call.count, needs);
}

TestTensor *expected_output(const Reduction *reduction, int which) {
    if (reduction->slicing)
        return sliced_output(reduction, which);
    if (oracle_gives_bits(reduction->op))
        return oracle_output(reduction, which);
    TestTensor *output =
        test_tensor(oracle_output_type(reduction), reduction_output_shape(reduction));
    SamebitsContext scalar = cpu_context("scalar", 1);
    if (call_reduction(reduction, &scalar, output) != SAMEBITS_OK)
        cr_assert_fail("%s: %s", reduction_text(reduction), samebits_last_error());
    for (int64_t i = 0; i < shape_count(&output->shape); i++) {
        long double ulps = oracle_logsumexp_error(reduction, i, test_tensor_get(output, i));
        if (ulps > 2)
            cr_assert_fail("%s: element %" PRId64 " is %La, %Lg ulps off",
                           reduction_text(reduction), i, test_tensor_value(output, i), ulps);
    }
    return output;
}

void assert_same_elements(const Reduction *reduction, const TestTensor *output,
                          const TestTensor *expected, const char *circumstances) {
    int64_t count = shape_count(&expected->shape);
    for (int64_t i = 0; i < count; i++) {
        uint64_t got = test_tensor_get(output, i), wanted = test_tensor_get(expected, i);
        if (got != wanted)
            cr_assert_fail(
                "%s, %s: element %" PRId64 " is %" PRIx64 " (%La), not %" PRIx64 " (%La)",
                reduction_text(reduction), circumstances, i, got, element_value(output->type, got),
                wanted, element_value(expected->type, wanted));
    }
}

void assert_matches_oracle(const Reduction *reduction, const SamebitsContext *context) {
    TestTensor *expected[MOST_OUTPUTS] = {0}, *outputs[MOST_OUTPUTS] = {0};
    int count = oracle_output_count(reduction->op);
    for (int i = 0; i < count; i++) {
        expected[i] = expected_output(reduction, i);
        outputs[i] = test_tensor_like(expected[i]);
        if (reduction->old[i])
            test_tensor_copy(outputs[i], reduction->old[i]);
    }
    if (call_with_outputs(reduction, context, outputs) != SAMEBITS_OK)
        cr_assert_fail("%s: %s", reduction_text(reduction), samebits_last_error());
    for (int i = 0; i < count; i++) {
        assert_same_elements(reduction, outputs[i], expected[i], "against the oracle");
        test_tensor_free(outputs[i]);
        test_tensor_free(expected[i]);
    }
}

void assert_every_op_matches_oracle(const TestTensor *input, uint64_t axes,
                                    const SamebitsContext *context) {
    for (int op = 0; op < ORACLE_OP_COUNT; op++)
        if (oracle_takes_type(oracle_op_name(op), input->type))
            assert_matches_oracle(
                &(Reduction){.op = oracle_op_name(op), .input = input, .axes = axes}, context);
}

void assert_mentions(const char *text, const char *const *parts) {
    for (; *parts; parts++)
        cr_assert_not_null(strstr(text, *parts), "\"%s\" is not in \"%s\"", *parts, text);
}
