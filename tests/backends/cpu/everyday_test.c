/* Everyday data that leaves the plain loops: for handfuls, brief slices and the Sieve. The scalar
 * back end has none of those, and other tests hold it to the oracle, so here it is the reference.
 * That is fast enough for the many slices that it takes to meet a bound which is too tight. */
#include "tests/support/draws.h"
#include "tests/support/exact_slices.h"
#include "tests/support/hard_data.h"
#include "tests/support/oracle.h"
#include "tests/support/states.h"

#include <math.h>
#include <string.h>

typedef enum Data {
    NORMAL,
    SINE,
    GAUSSIAN,
    LOGITS,
    MASKED_LOGITS,
    TEMPERATURES,
    LOG_NORMAL,
    RARE_NAN,
    HUGE_AND_TINY,
    NEAR_ONE,
    DATA_COUNT
} Data;

static double element_of(Data data, int64_t index, int64_t count, Random *random) {
    double normal = 0, place = (double)index, sigmas = 80 * place / (double)count - 40;
    for (int i = 0; i < 3; i++)
        normal += ldexp((double)(int64_t)random_bits(random), -63);
    switch (data) {
    case SINE:
        return sin(place * M_PI / 32);
    case GAUSSIAN:
        return exp(-sigmas * sigmas / 2);
    case LOGITS:
        return 8 * normal - 90;
    case MASKED_LOGITS:
        return index % 512 < 100 ? -INFINITY : index % 512 > 400 ? -60000 : normal - 5.5;
    case TEMPERATURES:
        return 288 + 200 * sin(place / 3000) + normal / 4;
    case LOG_NORMAL:
        return ldexp(normal, (int)random_below(random, 24) - 12);
    case RARE_NAN:
        return random_one_in(random, 700) ? NAN : normal;
    case HUGE_AND_TINY:
        return ldexp(normal, index / 3000 % 2 ? 125 : -130);
    case NEAR_ONE:
        return (random_one_in(random, 3) ? -1 : 1) * (1 + normal / 64);
    default:
        return normal;
    }
}

enum { COUNT = 512 * 3 * 11 }; /* every layout below divides it */

static TestTensor *everyday_vector(const ElementType *type, Data data, int64_t count) {
    TestTensor *vector = test_tensor(type, SHAPE(count));
    Random random = {(uint64_t)data};
    for (int64_t i = 0; i < count; i++)
        test_tensor_set(vector, i, element_bits(type, element_of(data, i, count, &random)));
    return vector;
}

/* Shows a vector's elements in C order. It owns no memory. */
static void reshape(TestTensor *view, const TestTensor *vector, Shape shape) {
    *view = *vector;
    view->shape = shape;
    view->dl.ndim = shape.rank;
    view->dl.shape = view->shape.extents;
    view->dl.strides = view->strides;
    for (int64_t axis = shape.rank - 1, stride = 1; axis >= 0; stride *= shape.extents[axis--])
        view->strides[axis] = stride;
}

static const struct {
    Shape shape;
    uint64_t axes;
} layouts[] = {{{1, {COUNT}}, AXIS(0)},
               {{2, {COUNT / 512, 512}}, AXIS(1)},
               {{2, {COUNT / 132, 132}}, AXIS(1)},
               {{2, {COUNT / 33, 33}}, AXIS(1)},
               {{2, {COUNT / 8, 8}}, AXIS(1)},
               {{2, {COUNT / 128, 128}}, AXIS(0)},
               {{2, {COUNT / 44, 44}}, AXIS(0)},
               {{2, {2, COUNT / 2}}, AXIS(0)},
               {{3, {COUNT / 88, 8, 11}}, AXIS(1)},
               {{3, {COUNT / 88, 8, 11}}, AXIS(0) | AXIS(2)}};

static const char *const ops[] = {"sum",    "nanmean",   "sum_abs",     "norm", "var",
                                  "nanstd", "logsumexp", "sum_squares", "prod", "argmin"};

static void assert_as_scalar(const Reduction *reduction, const char *isa) {
    SamebitsContext scalar = cpu_context("scalar", 1), context = cpu_context(isa, 1);
    TestTensor *expected =
        test_tensor(oracle_output_type(reduction), reduction_output_shape(reduction));
    TestTensor *output = test_tensor_like(expected);
    cr_assert_eq(call_reduction(reduction, &scalar, expected), SAMEBITS_OK);
    cr_assert_eq(call_reduction(reduction, &context, output), SAMEBITS_OK);
    assert_same_elements(reduction, output, expected, isa);
    test_tensor_free(output);
    test_tensor_free(expected);
}

static void assert_state_as_scalar(const Reduction *reduction, const char *isa) {
    unsigned char *bytes[2];
    size_t sizes[2];
    for (int i = 0; i < 2; i++) {
        SamebitsContext context = cpu_context(i ? isa : "scalar", 1);
        TestState state = state_of(reduction, &context, 0, NULL);
        bytes[i] = state_bytes(&state, &sizes[i]);
        state_free(state);
    }
    cr_assert(sizes[0] == sizes[1] && memcmp(bytes[0], bytes[1], sizes[0]) == 0, "%s",
              reduction_text(reduction));
    free(bytes[0]);
    free(bytes[1]);
}

#define TEST_VECTOR_ISAS(suite, name)                                                              \
    static void name(const char *isa);                                                             \
    TEST_ON_VECTOR_ISAS(suite, name)                                                               \
    static void name(const char *isa)

/* Each type and kind of data meets every op and every layout, though not in every pairing. */
TEST_VECTOR_ISAS(everyday, results_and_states_are_those_of_the_scalar_loops) {
    for (int turn = 0; turn < OUTPUT_FLOAT_COUNT * DATA_COUNT; turn++) {
        TestTensor *vector =
            everyday_vector(&element_types[turn / DATA_COUNT], (Data)(turn % DATA_COUNT), COUNT);
        for (int i = 0; i < COUNT_OF(layouts); i++)
            for (int op = (turn + i) % 3; op < COUNT_OF(ops); op += 3) {
                TestTensor input;
                reshape(&input, vector, layouts[i].shape);
                Reduction reduction = {.op = ops[op], .input = &input, .axes = layouts[i].axes};
                assert_as_scalar(&reduction, isa);
                if (has_states(ops[op]) && reduction_slice_length(&reduction) > 100)
                    assert_state_as_scalar(&reduction, isa);
            }
        test_tensor_free(vector);
    }
}

/* About one of these slices in a thousand lies so near a tie that float32 cannot place it. */
TEST_VECTOR_ISAS(everyday, float16_results_near_ties_are_right) {
    const int64_t count = (int64_t)thinned_draw_count(48) * 8192;
    const char *loose_ops[] = {"var", "std", "norm", "sum_squares", "mean", "logsumexp"};
    TestTensor *vector = everyday_vector(type_named("float16"), NORMAL, count);
    for (int op = 0; op < COUNT_OF(loose_ops); op++)
        for (int64_t length = 4; length <= 256; length *= 8) {
            TestTensor input;
            reshape(&input, vector, SHAPE(length, count / length));
            assert_as_scalar(&(Reduction){.op = loose_ops[op], .input = &input, .axes = AXIS(0)},
                             isa);
        }
    test_tensor_free(vector);
}

static void assert_plain_sums_as_scalar(const TestTensor *input, const char *isa) {
    const char *sums[] = {"sum", "nansum", "sum_abs"}, *outputs[] = {"float32", "float64"};
    for (int i = 0; i < 2 * COUNT_OF(sums); i++)
        assert_as_scalar(&(Reduction){.op = sums[i / 2],
                                      .input = input,
                                      .axes = AXIS(1),
                                      .output_type = type_named(outputs[i % 2])},
                         isa);
}

TEST_VECTOR_ISAS(everyday, plain_sums_are_those_of_the_scalar_loops) {
    const int64_t rows[] = {1, 2, 3, 9, 41};
    Random random = {5};
    for (int turn = 0; turn < OUTPUT_FLOAT_COUNT * COUNT_OF(rows); turn++) {
        const ElementType *type = &element_types[turn / COUNT_OF(rows)];
        int64_t length = rows[turn % COUNT_OF(rows)], width = 520 + random_below(&random, 40);
        TestTensor *input = test_tensor(type, SHAPE(2, length, width));
        for (int draw = 0; draw < 6; draw++) {
            fill_slices(input, AXIS(1), draw ? random_data_kind(&random) : DATA_NORMAL, &random);
            for (int64_t row = 0; row < length; row++) {
                test_tensor_set(input, row * width, element_bits(type, -0.0));
                test_tensor_set(input, row * width + 1,
                                element_bits(type, row % 2 ? INFINITY : -INFINITY));
            }
            test_tensor_set(input, 2, element_bits(type, NAN) | 1);
            assert_plain_sums_as_scalar(input, isa);
        }
        test_tensor_free(input);
    }
}

TEST_VECTOR_ISAS(everyday, masks_of_rows_and_of_padding_leave_out_the_right_elements) {
    enum { ROWS = COUNT / 264, COLUMNS = 264 };
    const char *masked_ops[] = {"nanmean", "var", "logsumexp", "argmax", "count_nonzero"};
    const char *types[] = {"float32", "float64", "int8"};
    TestTensor *masks[] = {test_tensor(type_named("bool"), SHAPE(ROWS, 1)),
                           test_tensor(type_named("bool"), SHAPE(ROWS, COLUMNS))};
    Random random = {4};
    for (int64_t row = 0; row < ROWS; row++) {
        int64_t first = row % 3 ? 0 : random_below(&random, 99), end = random_below(&random, 300);
        test_tensor_set(masks[0], row, (uint64_t)random_below(&random, 2) * 0x80);
        for (int64_t column = 0; column < COLUMNS; column++)
            test_tensor_set(masks[1], row * COLUMNS + column, column >= first && column < end);
    }
    for (int t = 0; t < COUNT_OF(types); t++) {
        TestTensor *input = test_tensor(type_named(types[t]), SHAPE(ROWS, COLUMNS));
        fill_slices(input, AXIS(1), DATA_NORMAL, &random);
        SamebitsContext context = cpu_context(isa, 1);
        for (int i = 0; i < 6 * COUNT_OF(masked_ops); i++)
            assert_matches_oracle(&(Reduction){.op = masked_ops[i / 6],
                                               .input = input,
                                               .axes = 1 + (uint64_t)i % 3,
                                               .where = masks[i / 3 % 2]},
                                  &context);
        test_tensor_free(input);
    }
    test_tensor_free(masks[0]);
    test_tensor_free(masks[1]);
}

/* The fast path is skipped while it keeps failing, and must be tried again once it would not. */
TEST_VECTOR_ISAS(everyday, easy_rows_after_hard_ones_return_to_the_fast_path) {
    enum { ROWS = 8192, HARD_ROWS = 256, LENGTH = 160 };
    TestTensor *input = everyday_vector(type_named("float32"), NORMAL, (int64_t)ROWS * LENGTH),
               rows;
    for (int64_t row = 0; row < HARD_ROWS; row++) {
        test_tensor_set(input, row * LENGTH, element_bits(input->type, 0x1p90));
        test_tensor_set(input, (row + 1) * LENGTH - 1, element_bits(input->type, -0x1p90));
    }
    reshape(&rows, input, SHAPE(ROWS, LENGTH));
    int64_t before = exact_slice_count();
    assert_as_scalar(&(Reduction){.op = "sum", .input = &rows, .axes = AXIS(1)}, isa);
    int64_t redone = exact_slice_count() - before - HARD_ROWS; /* the scalar call took those */
    cr_expect(redone >= HARD_ROWS && redone <= 4 * (int64_t)HARD_ROWS, "%jd", (intmax_t)redone);
    test_tensor_free(input);
}
