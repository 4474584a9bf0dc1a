/* The exact path is slow, so it must be taken when it is needed and hardly ever otherwise. */
#include "tests/support/calls.h"
#include "tests/support/exact_slices.h"
#include "tests/support/hard_products.h"
#include "tests/support/oracle.h"
#include "tests/support/states.h"

#include <math.h>

enum { SLICES = 100 };

/* Rows, short rows and columns. */
static const struct {
    Shape shape;
    uint64_t axes;
} layouts[] = {
    {{2, {SLICES, 300}}, AXIS(1)}, {{2, {SLICES, 10}}, AXIS(1)}, {{2, {300, SLICES}}, AXIS(0)}};

static TestTensor *make_input(const ElementType *type, int layout, DataKind kind) {
    TestTensor *input = test_tensor(type, layouts[layout].shape);
    fill_slices(input, layouts[layout].axes, kind, &(Random){1});
    return input;
}

static int64_t count_redone(const Reduction *reduction, const char *isa, TestTensor *output) {
    SamebitsContext context = cpu_context(isa, 1);
    int64_t before = exact_slice_count();
    if (call_reduction(reduction, &context, output) != SAMEBITS_OK)
        cr_assert_fail("%s", samebits_last_error());
    return exact_slice_count() - before;
}

static void expect_taken(const char *isa, const char *op, const char *type, DataKind kind) {
    for (int i = 0; i < COUNT_OF(layouts); i++) {
        TestTensor *input = make_input(type_named(type), i, kind);
        Reduction reduction = {.op = op, .input = input, .axes = layouts[i].axes};
        TestTensor *expected = expected_output(&reduction, 0), *output = test_tensor_like(expected);
        int64_t redone = count_redone(&reduction, isa, output);
        cr_expect_geq(redone, SLICES / 4, "%s, data kind %d: only %jd of %d slices",
                      reduction_text(&reduction), kind, (intmax_t)redone, SLICES);
        assert_same_elements(&reduction, output, expected, isa);
        test_tensor_free(output);
        test_tensor_free(expected);
        test_tensor_free(input);
    }
}

/* float16 is left out: its whole range fits the fast path's accumulator. */
TEST_EACH_ISA(exact_path, is_taken_for_sums_that_cancel) {
    const char *ops[] = {"sum", "nansum", "mean", "nanmean"};
    const char *types[] = {"bfloat16", "float32", "float64"};
    const DataKind kinds[] = {DATA_CANCELLING, DATA_TIE, DATA_NEAR_TIE};
    for (int op = 0; op < COUNT_OF(ops); op++)
        for (int t = 0; t < COUNT_OF(types); t++)
            for (int k = 0; k < COUNT_OF(kinds); k++)
                expect_taken(isa, ops[op], types[t], kinds[k]);
}

TEST_EACH_ISA(exact_path, is_taken_near_the_ties_of_each_op) {
    const struct {
        const char *op;
        DataKind kind;
    } ties[] = {{"sum_abs", DATA_MAGNITUDE_TIE},
                {"sum_squares", DATA_SQUARES_TIE},
                {"norm", DATA_NORM_TIE},
                {"std", DATA_DEVIATION_TIE},
                {"nanstd", DATA_DEVIATION_TIE},
                {"prod", DATA_PRODUCT_NEAR_TIE},
                {"nanprod", DATA_PRODUCT_NEAR_TIE},
                {"logsumexp", DATA_EXPONENTIAL_TIE}};
    for (int i = 0; i < COUNT_OF(ties); i++) {
        expect_taken(isa, ties[i].op, "float32", ties[i].kind);
        expect_taken(isa, ties[i].op, "float64", ties[i].kind);
    }
}

TEST_EACH_ISA(exact_path, is_taken_for_what_a_float64_cannot_hold) {
    const char *ops[] = {"mean", "norm", "var", "nanvar", "std"};
    for (int op = 0; op < COUNT_OF(ops); op++)
        expect_taken(isa, ops[op], "float64", DATA_HUGE);
    expect_taken(isa, "logsumexp", "int64", DATA_LARGE_MEAN);
}

static void expect_rare_and_right(const char *isa, const char *op, const char *type,
                                  DataKind kind) {
    for (int i = 0; i < COUNT_OF(layouts); i++) {
        TestTensor *input = make_input(type_named(type), i, kind);
        Reduction reduction = {.op = op, .input = input, .axes = layouts[i].axes};
        TestTensor *expected = expected_output(&reduction, 0), *output = test_tensor_like(expected);
        cr_expect_leq(count_redone(&reduction, isa, output), SLICES / 100, "%s, data kind %d",
                      reduction_text(&reduction), kind);
        assert_same_elements(&reduction, output, expected, isa);
        test_tensor_free(output);
        test_tensor_free(expected);
        test_tensor_free(input);
    }
}

TEST_EACH_ISA(exact_path, is_rare_for_large_integers) {
    const char *ops[] = {"mean", "norm", "var", "nanvar", "std"};
    const DataKind kinds[] = {DATA_FULL_RANGE, DATA_LARGE_MEAN, DATA_WHOLE_NUMBERS};
    for (int op = 0; op < COUNT_OF(ops); op++)
        for (int k = 0; k < COUNT_OF(kinds); k++) {
            expect_rare_and_right(isa, ops[op], "int64", kinds[k]);
            expect_rare_and_right(isa, ops[op], "uint64", kinds[k]);
        }
}

static void expect_rare(const char *isa, const ElementType *type, int layout, DataKind kind) {
    TestTensor *input = make_input(type, layout, kind);
    for (int op = 0; op < ORACLE_OP_COUNT; op++) {
        Reduction reduction = {
            .op = oracle_op_name(op), .input = input, .axes = layouts[layout].axes};
        if (!oracle_rounds(reduction.op))
            continue;
        TestTensor *output = test_tensor(oracle_output_type(&reduction), SHAPE(SLICES));
        int64_t redone = count_redone(&reduction, isa, output);
        cr_expect_leq(redone, SLICES / 100, "%s, data kind %d: %jd of %d slices",
                      reduction_text(&reduction), kind, (intmax_t)redone, SLICES);
        test_tensor_free(output);
    }
    test_tensor_free(input);
}

TEST_EACH_ISA(exact_path, is_rare_for_products_at_the_ends_of_the_range) {
    expect_rare_and_right(isa, "prod", "float64", DATA_RECIPROCALS);
}

TEST_EACH_ISA(exact_path, is_rare_for_everyday_data) {
    const DataKind kinds[] = {DATA_NORMAL,    DATA_WHOLE_NUMBERS, DATA_ZEROS,
                              DATA_NONFINITE, DATA_RARE_NAN,      DATA_ALL_NAN};
    for (int t = 0; t < FLOAT_TYPE_COUNT; t++)
        for (int k = 0; k < COUNT_OF(kinds); k++)
            for (int layout = 0; layout < COUNT_OF(layouts); layout++)
                expect_rare(isa, &element_types[t], layout, kinds[k]);
}

TEST_EACH_ISA(exact_path, is_not_taken_for_logsumexp_of_one_element_that_dwarfs_the_rest) {
    enum { LENGTH = 4000 };
    static long double values[LENGTH];
    const long double others[] = {-100, -1e6, -INFINITY}, tops[] = {0, 1.5, 1000};
    for (int i = 0; i < 2 * COUNT_OF(others) * COUNT_OF(tops); i++) {
        for (int at = 0; at < LENGTH; at++)
            values[at] = at == 7 ? tops[i / 6] : others[i / 2 % 3];
        TestTensor *input = test_vector(type_named(i % 2 ? "float32" : "float64"), LENGTH, values);
        Reduction reduction = {.op = "logsumexp", .input = input, .axes = ALL_AXES};
        TestTensor *output = test_tensor(input->type, SCALAR_SHAPE);
        cr_expect_eq(count_redone(&reduction, isa, output), 0, "case %d", i);
        cr_expect(test_tensor_value(output, 0) == tops[i / 6], "case %d", i);
        test_tensor_free(output);
        test_tensor_free(input);
    }
}

/* Of vecdot, with the second input a matrix like the first, or a vector. */
static int64_t count_products_redone(const char *isa, const char *type, int layout, bool is_vector,
                                     ProductKind kind, bool makes_state) {
    const Shape *shape = &layouts[layout].shape;
    TestTensor *x1 = test_tensor(type_named(type), *shape);
    TestTensor *x2 = test_tensor(x1->type, is_vector ? SHAPE(shape_count(shape) / SLICES) : *shape);
    Reduction reduction = {
        .op = "vecdot", .input = x1, .second_input = x2, .axes = layouts[layout].axes};
    fill_products(&reduction, x1->type, kind, &(Random){1});
    SamebitsContext context = cpu_context(isa, 1);
    int64_t before = exact_slice_count();
    if (makes_state)
        state_free(state_of(&reduction, &context, 0, NULL));
    else
        assert_matches_oracle(&reduction, &context);
    test_tensor_free(x2);
    test_tensor_free(x1);
    return exact_slice_count() - before;
}

TEST_EACH_ISA(exact_path, is_rare_for_everyday_products_in_a_call_and_in_a_state) {
    for (int t = 0; t < OUTPUT_FLOAT_COUNT; t++)
        for (int i = 0; i < 2 * COUNT_OF(layouts); i++) {
            const ElementType *type = &element_types[t];
            /* A state of float64 needs all 106 bits of each product. */
            for (int makes_state = 0; makes_state <= (type->bytes < 8); makes_state++) {
                int64_t redone = count_products_redone(isa, type->name, i / 2, i % 2,
                                                       PRODUCTS_NORMAL, makes_state);
                cr_expect_leq(redone, SLICES / 100, "%s, case %d, state %d: %jd slices", type->name,
                              i, makes_state, (intmax_t)redone);
            }
        }
}

TEST_EACH_ISA(exact_path, is_taken_for_products_near_a_tie) {
    const char *types[] = {"bfloat16", "float32", "float64"};
    for (int t = 0; t < COUNT_OF(types); t++)
        for (int i = 0; i < 2 * COUNT_OF(layouts); i++)
            cr_expect_geq(
                count_products_redone(isa, types[t], i / 2, i % 2, PRODUCTS_NEAR_TIE, false),
                SLICES / 4, "%s, case %d", types[t], i);
}
