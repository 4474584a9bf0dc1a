/* The launch of a fold of two inputs, as the driver receives it. */
#include "tests/backends/cuda/gpu_call.h"

#include <string.h>

TestSuite(cuda_two_inputs, .init = load_fake_driver);

enum { LONG = 1 << 13 };

static TestTensor inputs[2], output;

static void place(int input, const char *type, Shape shape) {
    gpu_tensor(&inputs[input], type_named(type)->dlpack, shape,
               gpu_address((input + 1) * (FAKE_MEMORY / 4)));
}

/* Runs vecdot in just the workspace that the query asked for. */
static const FakeLaunch *launch_vecdot(int axis) {
    const SamebitsOp *op = samebits_op_find("vecdot");
    SamebitsValue arguments[] = {
        TENSOR_VALUE(&inputs[0].dl), TENSOR_VALUE(&inputs[1].dl), INT_VALUE(axis), {0}};
    SamebitsNeeds needs = {.size = sizeof needs};
    cr_assert_eq(samebits_query(op, arguments, 4, &needs), SAMEBITS_OK, "%s",
                 samebits_last_error());
    gpu_tensor(&output, needs.dtype, SHAPE(needs.shape[0]), gpu_address(FAKE_MEMORY));
    arguments[3] = TENSOR_VALUE(&output.dl);
    SamebitsContext context = {sizeof context, .workspace = gpu_address(0),
                               .workspace_bytes = needs.workspace_bytes};
    fake->log = (FakeLog){0};
    cr_assert_eq(samebits_call(op, &context, arguments, 4, NULL), SAMEBITS_OK, "%s",
                 samebits_last_error());
    return fake->log.launches;
}

static void assert_runs(int axis, const char *kernel, int load_bytes) {
    const FakeLaunch *launch = launch_vecdot(axis);
    cr_assert_str_eq(launch->kernel, kernel);
    cr_assert_eq(launch->job.load_bytes, load_bytes);
}

Test(cuda_two_inputs, the_matrix_leads_whichever_input_it_is) {
    for (int matrix = 0; matrix < 2; matrix++) {
        place(matrix, "float32", SHAPE(LONG, LONG));
        place(1 - matrix, "float64", SHAPE(LONG));
        assert_runs(1, "fold_rows", 16);
        assert_runs(0, "fold_columns", 8);
        const GpuJob *job = &fake->log.launches->job;
        cr_assert_eq((void *)job->plan.data[INPUT], inputs[matrix].dl.data);
        cr_assert_eq((void *)job->plan.data[SECOND_INPUT], inputs[1 - matrix].dl.data);
        cr_assert(job->rule.input.bytes == 4 && job->rule.second_input.bytes == 8);
    }
}

Test(cuda_two_inputs, wide_loads_need_both_inputs_adjacent_and_aligned) {
    place(0, "float32", SHAPE(LONG, LONG));
    place(1, "float32", SHAPE(LONG, LONG));
    assert_runs(0, "fold_columns", 16);
    inputs[1].dl.byte_offset = 4;
    assert_runs(0, "fold_rows", 0);
    inputs[1].dl.byte_offset = 0;
    inputs[1].strides[0] = 1;
    inputs[1].strides[1] = LONG;
    assert_runs(0, "fold_rows", 0);
    assert_runs(1, "fold_rows", 16); /* of the first input alone */

    place(0, "float32", SHAPE(LONG, 4));
    place(1, "float32", SHAPE(4));
    assert_runs(1, "fold_short_rows", 16);
    inputs[1].dl.byte_offset = 4;
    assert_runs(1, "fold_short_rows", 4);
}

/* Python remembers a query's answer by shapes and types alone. */
Test(cuda_two_inputs, the_workspace_does_not_depend_on_which_input_leads) {
    const SamebitsOp *op = samebits_op_find("vecdot");
    for (int bits = 10; bits < 30; bits++) {
        size_t bytes[2];
        for (int repeated = 0; repeated < 2; repeated++) {
            place(0, "int8", SHAPE(1, 1 << bits));
            place(1, "float64", SHAPE(1, 1 << bits));
            inputs[repeated].strides[1] = 0;
            SamebitsValue arguments[] = {
                TENSOR_VALUE(&inputs[0].dl), TENSOR_VALUE(&inputs[1].dl), {0}};
            SamebitsNeeds needs = {.size = sizeof needs};
            cr_assert_eq(samebits_query(op, arguments, 3, &needs), SAMEBITS_OK);
            bytes[repeated] = needs.workspace_bytes;
            launch_vecdot(1);
        }
        cr_assert_eq(bytes[0], bytes[1]);
    }
}

Test(cuda_two_inputs, host_memory_is_refused_in_the_second_too) {
    static float host_memory[8];
    place(0, "float32", SHAPE(8));
    place(1, "float32", SHAPE(8));
    inputs[1].dl.data = host_memory;
    gpu_tensor(&output, inputs[0].dl.dtype, (Shape){0}, gpu_address(0));
    SamebitsValue arguments[] = {TENSOR_VALUE(&inputs[0].dl), TENSOR_VALUE(&inputs[1].dl),
                                 TENSOR_VALUE(&output.dl)};
    cr_assert_eq(samebits_call(samebits_op_find("vecdot"), NULL, arguments, 3, NULL),
                 SAMEBITS_ERROR_VALUE);
    ASSERT_MENTIONS(samebits_last_error(), "x2", "cannot reach");
}
