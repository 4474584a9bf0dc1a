/* Making states: everyday data stays on the fast path, and hard data still gives the right bits. */
#include "tests/support/exact_slices.h"
#include "tests/support/hard_data.h"
#include "tests/support/oracle.h"
#include "tests/support/states.h"

#include <math.h>

static int64_t count_redone(const char *op, const TestTensor *input, uint64_t axes,
                            const char *isa) {
    SamebitsContext context = cpu_context(isa, 1);
    int64_t before = exact_slice_count();
    state_free(state_of(&(Reduction){.op = op, .input = input, .axes = axes}, &context, 0, NULL));
    return exact_slice_count() - before;
}

TEST_EACH_ISA(partial, seldom_takes_the_exact_path_on_everyday_data) {
    const char *ops[] = {"sum", "nanmean", "sum_abs", "norm", "var", "nanstd", "logsumexp"};
    const char *types[] = {"float32", "bfloat16"};
    const DataKind kinds[] = {DATA_NORMAL, DATA_RARE_NAN, DATA_NONFINITE, DATA_ZEROS};
    enum { SIDE = 300 };
    for (int i = 0; i < COUNT_OF(types) * COUNT_OF(kinds); i++) {
        TestTensor *input = test_tensor(type_named(types[i % 2]), SHAPE(SIDE, SIDE));
        fill_slices(input, AXIS(1), kinds[i / 2], &(Random){1});
        for (int op = 0; op < COUNT_OF(ops); op++)
            for (int axis = 0; axis < 2; axis++)
                cr_expect_leq(count_redone(ops[op], input, AXIS(axis), isa), SIDE / 50,
                              "%s of %s, kind %d, axis %d", ops[op], types[i % 2], kinds[i / 2],
                              axis);
        test_tensor_free(input);
    }
}

static void assert_same_in_chunks(const char *op, const TestTensor *input, const char *isa,
                                  Random *random) {
    Reduction reduction = {.op = op, .input = input, .axes = AXIS(1)};
    SamebitsContext context = cpu_context(isa, 2);
    TestTensor *expected = expected_output(&reduction, 0), *output = test_tensor_like(expected);
    cr_assert_eq(call_in_chunks(&reduction, &context, &output, random), SAMEBITS_OK);
    assert_same_elements(&reduction, output, expected, isa);
    test_tensor_free(output);
    test_tensor_free(expected);
}

/* The rest cancels, so the result is the one element that a piece's Total cannot hold. */
TEST_EACH_ISA(partial, redoes_only_the_piece_that_was_rounded) {
    enum { HALF = 100000 };
    TestTensor *input = test_tensor(type_named("float32"), SHAPE(1, 2 * HALF + 1));
    Random random = {2};
    for (int64_t i = 0; i < HALF; i++) {
        long double value = 1 + (long double)random_below(&random, 1000);
        test_tensor_set(input, i, element_bits(input->type, value));
        test_tensor_set(input, 2 * (int64_t)HALF - i, element_bits(input->type, -value));
    }
    test_tensor_set(input, HALF, element_bits(input->type, 0x1.234p-100));
    cr_assert_eq(count_redone("sum", input, AXIS(1), isa), 1);
    assert_same_in_chunks("sum", input, isa, &random);
    test_tensor_free(input);
}

/* Around the edges of logsumexp's bins, of its fast paths, and of the elements that have terms. */
TEST_EACH_ISA(partial, logsumexp_merges_across_every_boundary) {
    const long double centres[] = {0, 88, 88.72, 266.2, 300, 443.6, 0x1p40, 0x1.3p47, 0x1p60};
    const long double widths[] = {0.5, 4, 60, 700};
    Random random = {3};
    for (int i = 0; i < 4 * COUNT_OF(centres); i++) {
        TestTensor *input = test_tensor(type_named(i & 1 ? "float32" : "float64"), SHAPE(40, 6));
        for (int64_t at = 0; at < shape_count(&input->shape); at++) {
            long double away = ldexpl((int64_t)random_bits(&random), -63) * widths[at / 6 % 4];
            long double value = (i & 2 ? -1 : 1) * centres[i / 4] + away;
            test_tensor_set(
                input, at,
                element_bits(input->type, random_one_in(&random, 9) ? -INFINITY : value));
        }
        for (int again = 0; again < 3; again++)
            assert_same_in_chunks("logsumexp", input, isa, &random);
        test_tensor_free(input);
    }
}
