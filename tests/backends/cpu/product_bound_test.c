/* The packed method's bound, held from both sides: data whose error all but reaches it must come
 * out right, and everyday data must seldom need settling. */
#include "backends/cpu/tuning.h"
#include "tests/support/calls.h"
#include "tests/support/exact_slices.h"
#include "tests/support/hard_data.h"
#include "tests/support/kept.h"
#include "tests/support/matmul.h"

#include <math.h>

TestSuite(product_bound, .fini = free_kept_tensors);

enum { SIDE = FEW_ROWS + 1 };

static void set(TestTensor *tensor, int64_t index, long double value) {
    test_tensor_set(tensor, index, element_bits(tensor->type, value));
}

static TestTensor *zeros(const char *type, Shape shape) {
    TestTensor *tensor = keep(test_tensor(type_named(type), shape));
    for (int64_t i = 0, count = shape_count(&shape); i < count; i++)
        test_tensor_set(tensor, i, 0);
    return tensor;
}

/* Makes `view` show the vector as every line of a factor. */
static const TestTensor *repeated(TestTensor *view, const TestTensor *line, int which) {
    int64_t length = line->shape.extents[0];
    *view = *line;
    view->shape = which ? SHAPE(length, SIDE) : SHAPE(SIDE, length);
    view->strides[which] = 0;
    view->strides[!which] = 1;
    view->dl.ndim = 2;
    view->dl.shape = view->shape.extents;
    view->dl.strides = view->strides;
    return view;
}

/* Every result has that row and column, and a call of its own for each bias: one that is undecided
 * would take its neighbours off the quickest path. The biases step from `first`. */
static void check_biases(const TestTensor *row, const TestTensor *column, long double first,
                         long double step, int count) {
    TestTensor views[2], *bias = zeros("float64", SCALAR_SHAPE);
    Matmul matmul = {repeated(&views[0], row, 0), repeated(&views[1], column, 1), bias, NULL};
    TestTensor *expected = keep(test_tensor(row->type, SHAPE(SIDE, SIDE)));
    TestTensor *output = keep(test_tensor_like(expected));
    uint64_t ends[2] = {0, 0};
    for (int i = 0; i < count; i++) {
        set(bias, 0, first + i * step);
        ends[i > 0] = oracle_matmul_element(&matmul, &(Sources){{0, 0}, 0});
        for (int result = 0; result < SIDE * SIDE; result++)
            test_tensor_set(expected, result, ends[i > 0]);
        assert_matmul_gives(&matmul, output, expected, (uint64_t)i);
    }
    cr_assert_neq(ends[0], ends[1], "the biases do not carry the result across a tie");
}

/* A row times itself: 1, and then terms of all but half its last place, or a little more. Each
 * addition is off by that much, in one direction. Later stretches have one such term each. */
static void check_worst_sum(int stretches, int count) {
    const long double below = 0x1.6a09e6p-27, above = 0x1.6a09e8p-27; /* the root of 2^-53 */
    int terms = PACKED_DEPTH - 1 + stretches - 1;
    for (int up = 0; up < 2; up++) {
        TestTensor *line = zeros("float32", SHAPE(stretches * PACKED_DEPTH));
        for (int i = 0; i < stretches * PACKED_DEPTH; i += i < PACKED_DEPTH ? 1 : PACKED_DEPTH)
            set(line, i, i == 0 ? 1 : up ? above : below);
        long double on_tie = 0x1p-24L - terms * 0x1p-53L, step = 0x1p-52L * 48 / count;
        check_biases(line, line, on_tie - step * (count - 1) / 2, step, count);
    }
}

Test(product_bound, covers_the_worst_sum_of_a_stretch) { check_worst_sum(1, 48); }
Test(product_bound, covers_the_worst_sum_of_stretches) { check_worst_sum(PLAIN_STRETCHES / 2, 4); }

/* After a 1, each product is too small for the head, and as large as such a one can be. Adding it
 * to the tail drops almost half of the tail's last place. */
Test(product_bound, covers_the_worst_tail_of_a_pair) {
    const long double kept = 0x1p-50L - 0x1p-60L;
    TestTensor *row = zeros("float64", SHAPE(PACKED_DEPTH));
    TestTensor *column = zeros("float64", SHAPE(PACKED_DEPTH));
    set(row, 0, 1);
    set(column, 0, 1);
    long double tail = 0, dropped = 0;
    for (int i = 1; i < PACKED_DEPTH; i++) {
        tail += kept;
        long double lost = ldexpl(1, ilogbl(tail) - 53) - 0x1p-103L;
        lost = lost > 0 ? lost : 0;
        dropped += lost;
        set(row, i, 0x1p-25L);
        set(column, i, (kept + lost) * 0x1p25L);
    }
    check_biases(row, column, 0x1p-53L - tail - dropped - 0x1p-92L, 0x1p-95L, 32);
}

/* Whole numbers whose sum needs one bit more than a float64 has. The bias uncovers that bit. */
Test(product_bound, a_sum_of_54_bits_is_not_taken_for_exact) {
    TestTensor *line = keep(test_vector(type_named("float32"), 2, (long double[]){0x3p25, 3}));
    check_biases(line, line, -0x9p50L, 2, 2);
}

/* The same for a pair's tail: 255 remainders of 48 bits. */
Test(product_bound, a_tail_of_56_bits_is_not_taken_for_exact) {
    TestTensor *row = zeros("float64", SHAPE(PACKED_DEPTH));
    TestTensor *column = zeros("float64", SHAPE(PACKED_DEPTH));
    const long double odd = 0x1p24L - 1;
    for (int i = 0; i < PACKED_DEPTH; i++) {
        set(row, i, i ? odd : 0x1p49L);
        set(column, i, i ? odd : 0x1p49L);
    }
    long double to_tie = 0x1p45L - (PACKED_DEPTH - 1) * odd * odd;
    check_biases(row, column, to_tie - 64, 8, 16);
}

/* A float64 loses the smaller of sum and bias, and the larger lies on a tie. */
Test(product_bound, what_adding_the_bias_drops_breaks_a_tie) {
    const ElementType *type = type_named("float32");
    TestTensor *ones = keep(test_vector(type, 2, (long double[]){1, 1}));
    TestTensor *tie = keep(test_vector(type, 2, (long double[]){1, 0x1p-24}));
    check_biases(tie, ones, -0x1p-80L, 0x1p-80L, 3);
    TestTensor *tiny = keep(test_vector(type, 2, (long double[]){0x1p-70, 0x1p-140}));
    check_biases(tiny, ones, 1 + 0x1p-24L - 0x1p-52L, 0x1p-52L, 2);
}

/* Sums that come out as zero, although a term was lost: within a stretch, and between two. */
Test(product_bound, terms_that_cancel_are_not_taken_for_zeros) {
    const char *types[] = {"float32", "float64"};
    for (int turn = 0; turn < 4; turn++) {
        int gap = turn / 2 ? PACKED_DEPTH : 1;
        TestTensor *row = zeros(types[turn % 2], SHAPE(6 * PACKED_DEPTH));
        TestTensor *column = zeros(types[turn % 2], SHAPE(6 * PACKED_DEPTH));
        const long double terms[] = {0x1p120, 0x1p60, 1, -0x1p60, -0x1p120};
        for (int i = 0; i < COUNT_OF(terms); i++) {
            set(row, i * gap, terms[i]);
            set(column, i * gap, 1);
        }
        check_biases(row, column, 0, 1, 2);
    }
}

/* Lines whose squares overflow or underflow, and a lowest bit that is subnormal. */
Test(product_bound, float64_lines_may_reach_either_end_of_the_range) {
    const long double lines[][2][3] = {
        {{0x1p600, 0x1p600, 3}, {0x1p-600, 0x1p-653, 0}},
        {{0x1p1023, 0x1p1023, -0x1p1023}, {1, 1, 1}},
        {{0x1p1023, 1, 0}, {-0x1p1023, INFINITY, 0}},
        {{0x1p1023, 0x1p1023, 0x1p1023}, {0, 0, 0}},
        {{0x1p-537, 0x1p-538, 0x1p-600}, {0x1p-537, 0x1p-537, -0x1p-600}},
        {{0x1p-600, 0, 0}, {-0x1p-600, 0, 0}},
        {{1, 0x1p-53, 0x1p-1074}, {1, 1, 1}},
        {{1, 0x1p-53, 0x1p-500}, {1, 1, 0x1p-600}}};
    for (int i = 0; i < COUNT_OF(lines); i++) {
        TestTensor views[2];
        const TestTensor *row = keep(test_vector(type_named("float64"), 3, lines[i][0]));
        const TestTensor *column = keep(test_vector(type_named("float64"), 3, lines[i][1]));
        assert_matmul_matches_oracle(
            &(Matmul){repeated(&views[0], row, 0), repeated(&views[1], column, 1), NULL, NULL});
    }
}

/* ---- No cliffs ---- */

typedef enum Pattern {
    NORMAL,
    SPARSE,
    SPARSE_ONES,
    ONE_HOT,
    IDENTITY,
    LOWER,
    UPPER,
    WHOLE,
    OUTLIERS,
    NONFINITE,
    ZEROS
} Pattern;

enum { LINES = 48, LENGTH = PACKED_DEPTH + 44 };

static long double patterned(Pattern pattern, int line, int position, long double normal,
                             Random *random) {
    switch (pattern) {
    case SPARSE:
        return random_one_in(random, 20) ? normal : 0;
    case SPARSE_ONES:
        return random_one_in(random, 100);
    case ONE_HOT:
        return position == line * 37 % LENGTH;
    case IDENTITY:
        return position == line;
    case LOWER:
        return position <= line * LENGTH / LINES ? normal : 0;
    case UPPER:
        return position >= line * LENGTH / LINES ? normal : 0;
    case WHOLE:
        return (long double)random_below(random, 7) - 3;
    case OUTLIERS:
        return position == line * 37 % LENGTH ? 1000 * normal : normal;
    case NONFINITE:
        return position != line ? normal : line % 2 ? NAN : INFINITY;
    case ZEROS:
        return 0;
    default:
        return normal;
    }
}

static TestTensor *patterned_factor(const ElementType *type, int lines, int which,
                                    Pattern pattern) {
    Random random = {(uint64_t)which};
    TestTensor *factor = test_tensor(type, which ? SHAPE(LENGTH, lines) : SHAPE(lines, LENGTH));
    fill_slices(factor, ALL_AXES, DATA_NORMAL, &random);
    for (int line = 0; line < lines; line++)
        for (int position = 0; position < LENGTH; position++) {
            int64_t i = matmul_element_index(factor, which, line, position);
            set(factor, i,
                patterned(pattern, line, position, test_tensor_value(factor, i), &random));
        }
    return factor;
}

/* The oracle would take too long, so vecdot gives the results. */
static TestTensor *by_vecdot(const TestTensor *x1, const TestTensor *x2) {
    int64_t rows = x1->shape.extents[0];
    DLTensor widened = x1->dl;
    widened.ndim = 3;
    widened.shape = (int64_t[]){rows, LENGTH, 1};
    widened.strides = NULL;
    TestTensor *output = test_tensor(x1->type, SHAPE(rows, LINES));
    cr_assert_eq(samebits_call(samebits_op_find("vecdot"), NULL,
                               ARGUMENTS(TENSOR_VALUE(&widened), TENSOR_VALUE(&x2->dl),
                                         INT_VALUE(-2), TENSOR_VALUE(&output->dl)),
                               NULL),
                 SAMEBITS_OK, "%s", samebits_last_error());
    return output;
}

/* A second try costs as much as some tens of results. */
Test(product_bound, structured_matrices_seldom_need_a_second_try) {
    const Pattern pairs[][2] = {{NORMAL, NORMAL},      {SPARSE, SPARSE},   {SPARSE, NORMAL},
                                {SPARSE_ONES, NORMAL}, {ONE_HOT, NORMAL},  {ONE_HOT, SPARSE},
                                {NORMAL, IDENTITY},    {LOWER, UPPER},     {UPPER, UPPER},
                                {WHOLE, WHOLE},        {OUTLIERS, NORMAL}, {NONFINITE, SPARSE},
                                {NORMAL, NONFINITE},   {ZEROS, NORMAL}};
    for (int turn = 0; turn < COUNT_OF(pairs) * OUTPUT_FLOAT_COUNT * 2; turn++) {
        const Pattern *pair = pairs[turn / 2 / OUTPUT_FLOAT_COUNT];
        const ElementType *type = &element_types[turn / 2 % OUTPUT_FLOAT_COUNT];
        int rows = turn % 2 ? LINES : FEW_ROWS;
        TestTensor *x1 = patterned_factor(type, rows, 0, pair[0]);
        TestTensor *x2 = patterned_factor(type, LINES, 1, pair[1]);
        TestTensor *expected = by_vecdot(x1, x2), *output = test_tensor_like(expected);
        int64_t before = second_try_count();
        assert_matmul_gives(&(Matmul){x1, x2, NULL, NULL}, output, expected, (uint64_t)turn);
        cr_expect_leq(second_try_count() - before, rows * LINES / 100, "%d by %d, %d rows of %s",
                      pair[0], pair[1], rows, type->name);
        TestTensor *tensors[] = {x1, x2, expected, output};
        for (int i = 0; i < COUNT_OF(tensors); i++)
            test_tensor_free(tensors[i]);
    }
}

Test(product_bound, the_second_try_decides_everyday_terms_that_cancel) {
    TestTensor *x1 = keep(patterned_factor(type_named("float32"), LINES, 0, NORMAL));
    TestTensor *x2 = keep(patterned_factor(x1->type, LINES, 1, NORMAL));
    for (int line = 0; line < LINES; line++)
        for (int i = 0; i < LENGTH / 2; i++) {
            set(x1, (line + 1) * LENGTH - 1 - i, -test_tensor_value(x1, line * LENGTH + i));
            set(x2, (LENGTH - 1 - i) * LINES + line, test_tensor_value(x2, i * LINES + line));
        }
    TestTensor *expected = zeros("float32", SHAPE(LINES, LINES));
    assert_matmul_gives(&(Matmul){x1, x2, NULL, NULL}, keep(test_tensor_like(expected)), expected,
                        0);
    cr_assert_geq(second_try_count(), LINES * LINES / 2);
    cr_assert_leq(exact_result_count(), second_try_count() / 100);
}

/* With 2^24 terms and more, the sums of stretches are joined exactly. Each line is one element. */
Test(product_bound, the_longest_lines_need_no_second_try) {
    const int64_t length = (1 << 24) + 1;
    const long double element = 0x1.555556p-2;
    TestTensor views[2], *line = keep(test_vector(type_named("float32"), 1, &element));
    Matmul matmul = {repeated(&views[0], line, 0), repeated(&views[1], line, 1), NULL, NULL};
    for (int which = 0; which < 2; which++) {
        views[which].shape.extents[!which] = length;
        views[which].strides[!which] = 0;
    }
    TestTensor *output = keep(test_tensor(line->type, SHAPE(SIDE, SIDE)));
    cr_assert_eq(call_matmul(&matmul, NULL, output), SAMEBITS_OK, "%s", samebits_last_error());
    for (int i = 0; i < SIDE * SIDE; i++) /* it is far from a tie, so two roundings do no harm */
        cr_assert_eq(test_tensor_value(output, i), (float)(element * element * length));
    cr_assert_eq(second_try_count(), 0);
}
