/* A plan that is told to keep order walks each slice in the slice's own order, in any layout. */
#include "runtime/call.h"
#include "runtime/plan.h"
#include "tests/support/draws.h"

#include <criterion/criterion.h>
#include <string.h>

enum { INPUT_PLACE };

static void make_plan(const TestTensor *input, uint64_t axes, bool keeps_order, Plan *plan) {
    const Reduction reduction = {.input = input, .axes = axes};
    const Shape results = reduction_output_shape(&reduction);
    Call call = {.op = samebits_op_find("sum"),
                 .options = {.axes = axes},
                 .slice_count = shape_count(&results),
                 .slice_length = reduction_slice_length(&reduction),
                 .rank = input->shape.rank,
                 .shape = input->shape.extents,
                 .output_rank = results.rank};
    const SamebitsValue value = {.type = SAMEBITS_VALUE_TENSOR, .as.tensor = &input->dl};
    cr_assert_eq(tensor_read("test", "x", &value, true, call.inputs), SAMEBITS_OK);
    const PlanRequest request = {.operands = {[INPUT_PLACE] = call.inputs},
                                 .keeps_order = keeps_order};
    plan_make(&call, &request, plan);
}

/* Each element is its position in its slice. */
static TestTensor *make_positions(Shape shape, uint64_t axes, Random *random) {
    TestTensor *input = test_tensor_scrambled(type_named("int32"), shape, random);
    const Reduction reduction = {.input = input, .axes = axes};
    int64_t length = reduction_slice_length(&reduction);
    for (int64_t i = 0; i < shape_count(&shape); i++)
        test_tensor_set(input, reduction_input_index(&reduction, i / length, i % length),
                        (uint64_t)(i % length));
    return input;
}

static bool walks_in_order(const Plan *plan) {
    for (int64_t slice = 0; slice < plan->slice_count; slice++)
        for (int64_t position = 0; position < plan->slice_length; position++) {
            int64_t offset = locate(kept_axes(plan), plan->kept_rank, slice).of[INPUT_PLACE] +
                             locate(plan->axes, plan->reduced_rank, position).of[INPUT_PLACE];
            int32_t element;
            memcpy(&element, plan->data[INPUT_PLACE] + offset, sizeof element);
            if (element != position)
                return false;
        }
    return true;
}

Test(plan, keeps_the_order_of_a_slice_if_told_to) {
    enum { TRIALS = 500 };
    int reordered = 0;
    for (uint64_t seed = 0; seed < TRIALS; seed++) {
        Random random = {seed};
        Shape shape = random_shape(300, &random);
        uint64_t axes = random_bits(&random) % AXIS(shape.rank);
        TestTensor *input = make_positions(shape, axes, &random);
        Plan plan;
        make_plan(input, axes, true, &plan);
        cr_assert(walks_in_order(&plan), "seed %d", (int)seed);
        make_plan(input, axes, false, &plan);
        reordered += !walks_in_order(&plan);
        test_tensor_free(input);
    }
    cr_assert_gt(reordered, TRIALS / 10, "the layouts never need the order to be kept");
}

Test(plan, still_joins_axes_that_continue_each_other_backwards) {
    TestTensor *input = test_tensor(type_named("int32"), SHAPE(3, 4));
    input->strides[0] = -4;
    input->strides[1] = -1;
    input->dl.byte_offset = input->memory_bytes - sizeof(int32_t);
    Plan plan;
    make_plan(input, AXIS(0) | AXIS(1), true, &plan);
    cr_assert(plan.reduced_rank == 1 && plan.axes[0].extent == 12);
    cr_assert_eq(plan.axes[0].stride.of[INPUT_PLACE], -(int64_t)sizeof(int32_t));
    test_tensor_free(input);
}
