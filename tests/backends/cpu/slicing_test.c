/* Seeded random groups, running totals and windows have the bits of the plain op on each slice: on
 * every instruction set, at any thread count and in any floating-point mode; in one call, and in
 * chunks that continue each other. */
#include "tests/backends/cpu/drawn_options.h"
#include "tests/support/draws.h"
#include "tests/support/oracle.h"
#include "tests/support/slicings.h"
#include "tests/support/states.h"

Test(slicing, the_turns_reach_every_reduction_with_states) {
    int count = 0;
    for (int op = 0; op < ORACLE_OP_COUNT; op++)
        if (has_states(oracle_op_name(op)))
            cr_assert_str_eq(op_with_states((uint64_t)count++), oracle_op_name(op));
    cr_assert_eq(count, OPS_WITH_STATES);
}

/* The seed also chooses the op and the kind of slicing. */
static void check_drawn_case(Shape shape, int axis, uint64_t seed) {
    const char *op = op_with_states(seed);
    Random random = {~seed};
    const ElementType *type = random_type(&random);
    while (!oracle_takes_type(op, type))
        type = random_type(&random);
    const int64_t length = shape.extents[axis], size = random_size(length + 2, &random);
    TestTensor *input = test_tensor_any_layout(type, shape, &random), *labels = NULL;
    fill_pieces(input, axis, random_size(length + 1, &random), random_data_kind(&random), &random);
    if (random_one_in(&random, 20))
        input->strides[random_below(&random, shape.rank)] = 0;

    SamebitsSlicing slicing = slicing_rolling(axis, random_one_in(&random, 30) ? INT64_MAX : size);
    if (seed / OPS_WITH_STATES % 3 == 1)
        slicing = slicing_running(axis, random_one_in(&random, 2));
    if (seed / OPS_WITH_STATES % 3 == 2) {
        const int64_t count = random_one_in(&random, 30) ? 0 : size;
        labels = random_labels(length, count, &random);
        slicing = slicing_grouped(axis, labels, count);
    }
    slicing.offset = random_one_in(&random, 2) ? random_size(INT64_C(1) << 41, &random) : 0;
    check_with_drawn_options(sliced_reduction(op, input, &slicing), seed, &random);
    test_tensor_free(labels);
    test_tensor_free(input);
}

/* Each test has seeds of its own, however many it draws. */
static uint64_t first_seed(int test) { return (uint64_t)test * 100000000; }

static void check_small(int test, int64_t room, uint64_t draws) {
    for (uint64_t seed = first_seed(test); seed < first_seed(test) + thinned_draw_count(draws);
         seed++) {
        Random random = {seed};
        Shape shape = SCALAR_SHAPE;
        while (shape.rank == 0)
            shape = random_shape(room, &random);
        check_drawn_case(shape, (int)random_below(&random, shape.rank), seed);
    }
}

Test(slicing, tiny_tensors) { check_small(0, 200, 50 * 3 * OPS_WITH_STATES); }
Test(slicing, small_tensors) { check_small(1, 6000, 6 * 3 * OPS_WITH_STATES); }

/* These have elements enough for several threads. A step of 28 changes both the op and the kind. */
static void check_large(int test, Shape shape, int axis) {
    for (uint64_t draw = 0; draw < thinned_draw_count(9); draw++)
        check_drawn_case(shape, axis, (9 * (uint64_t)test + draw) * (OPS_WITH_STATES + 1));
}

Test(slicing, large_vector) { check_large(0, SHAPE(120011), 0); }
Test(slicing, large_few_rows) { check_large(1, SHAPE(3, 20011), 1); }
Test(slicing, large_rows) { check_large(2, SHAPE(70, 1001), 1); }
Test(slicing, large_short_rows) { check_large(3, SHAPE(9001, 7), 1); }
Test(slicing, large_columns) { check_large(4, SHAPE(200, 300), 0); }
Test(slicing, large_few_columns) { check_large(5, SHAPE(13001, 5), 0); }

static TestTensor *result_of(const Reduction *reduction, const SamebitsContext *context) {
    TestTensor *output =
        test_tensor(oracle_output_type(reduction), reduction_output_shape(reduction));
    cr_assert_eq(call_reduction(reduction, context, output), SAMEBITS_OK, "%s",
                 samebits_last_error());
    return output;
}

static const DataKind finite_kinds[] = {DATA_NORMAL, DATA_SPREAD, DATA_CANCELLING, DATA_NEAR_TIE,
                                        DATA_FULL_RANGE};
static const int64_t widths[] = {1, 3, 40};

static TestTensor *random_series(int64_t length, uint64_t seed, Random *random) {
    TestTensor *series = test_tensor(&element_types[random_below(random, OUTPUT_FLOAT_COUNT)],
                                     SHAPE(length, widths[seed % COUNT_OF(widths)]));
    fill_pieces(series, 0, random_size(length, random), finite_kinds[seed % COUNT_OF(finite_kinds)],
                random);
    return series;
}

TEST_EACH_ISA(slicing, shuffling_rows_with_their_labels_changes_no_bit_of_a_sum) {
    for (uint64_t seed = 0; seed < thinned_draw_count(30); seed++) {
        Random random = {seed};
        const int64_t length = 60000 / widths[seed % COUNT_OF(widths)];
        const int64_t count = random_size(length, &random);
        TestTensor *rows = random_series(length, seed, &random);
        TestTensor *labels = random_labels(length, count, &random);
        TestTensor *moved_rows = test_tensor_like(rows), *moved_labels = test_tensor_like(labels);
        int64_t *order = random_order(&random, length), width = rows->shape.extents[1];
        for (int64_t i = 0; i < length; i++)
            test_tensor_set(moved_labels, i, test_tensor_get(labels, order[i]));
        for (int64_t i = 0; i < length * width; i++)
            test_tensor_set(moved_rows, i,
                            test_tensor_get(rows, order[i / width] * width + i % width));

        const SamebitsContext context = cpu_context(isa, 1 + (int)seed % 4);
        const SamebitsSlicing groups = slicing_grouped(0, labels, count);
        const SamebitsSlicing moved_groups = slicing_grouped(0, moved_labels, count);
        const Reduction sum = sliced_reduction("sum", rows, &groups);
        const Reduction moved_sum = sliced_reduction("sum", moved_rows, &moved_groups);
        TestTensor *before = result_of(&sum, &context), *after = result_of(&moved_sum, &context);
        assert_same_elements(&sum, after, before, "shuffled");
        TestTensor *made[] = {rows, labels, moved_rows, moved_labels, before, after};
        for (int i = 0; i < COUNT_OF(made); i++)
            test_tensor_free(made[i]);
        free(order);
    }
}

TEST_EACH_ISA(slicing, starting_a_series_later_changes_no_full_window) {
    for (uint64_t seed = 0; seed < thinned_draw_count(4 * OPS_WITH_STATES); seed++) {
        Random random = {seed};
        const int64_t length = 6000 / widths[seed % COUNT_OF(widths)];
        const int64_t skipped = random_size(length / 2, &random);
        TestTensor *series = random_series(length, seed, &random), later;
        view_positions(&later, series, 0, skipped, length - skipped);
        const SamebitsSlicing windows = slicing_rolling(0, random_size(length / 3, &random));
        SamebitsSlicing later_windows = windows;
        later_windows.offset = skipped;

        const SamebitsContext context = cpu_context(isa, 1);
        const Reduction whole = sliced_reduction(op_with_states(seed / 4), series, &windows);
        const Reduction rest = sliced_reduction(whole.op, &later, &later_windows);
        TestTensor *outputs[2][MOST_OUTPUTS];
        for (int i = 0; i < MOST_OUTPUTS; i++) {
            outputs[0][i] = test_tensor(oracle_output_type(&whole), series->shape);
            outputs[1][i] = test_tensor(oracle_output_type(&whole), later.shape);
        }
        cr_assert_eq(call_with_outputs(&whole, &context, outputs[0]), SAMEBITS_OK);
        cr_assert_eq(call_with_outputs(&rest, &context, outputs[1]), SAMEBITS_OK);
        const int64_t first_full = windows.window - 1, full = length - skipped - first_full;
        for (int i = 0; i < MOST_OUTPUTS; i++) {
            TestTensor wanted, got;
            view_positions(&wanted, outputs[0][i], 0, skipped + first_full, full);
            view_positions(&got, outputs[1][i], 0, first_full, full);
            assert_same_elements(&whole, &got, &wanted, "started later");
            test_tensor_free(outputs[0][i]);
            test_tensor_free(outputs[1][i]);
        }
        test_tensor_free(series);
    }
}
