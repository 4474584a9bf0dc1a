/* What average, covariance and correlation need beyond the random calls of binary_reduction_test.c:
 * known values, results at every distance from a tie, and the fast path for everyday data. */
#include "tests/support/draws.h"
#include "tests/support/exact_slices.h"
#include "tests/support/hard_products.h"
#include "tests/support/hard_statistics.h"
#include "tests/support/oracle.h"
#include "tests/support/states.h"

#include <float.h>
#include <math.h>
#include <string.h>

static const char *const statistics[] = {"average",       "nanaverage",  "covariance",
                                         "nancovariance", "correlation", "nancorrelation"};

/* ---- Results worked out from the definitions, which hold the oracle to account too ---- */

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order in which a row reads best
typedef struct Known {
    const char *op, *types[2];
    long double result;
    int count;
    long double x1[4], x2[4];
    double correction;
} Known;

#define SINGLES                                                                                    \
    { "float32", "float32" }
#define DOUBLES                                                                                    \
    { "float64", "float64" }

static const Known known[] = {
    {"average", SINGLES, 2.5, 2, {1, 3}, {1, 3}, 0},
    {"average", {"float32", "int8"}, 4, 2, {1, 2}, {2, -3}, 0},
    {"average", {"int8", "float32"}, 4, 2, {1, 2}, {2, -3}, 0},
    {"average", {"float16", "float16"}, 5, 2, {3, 9}, {60000, 30000}, 0},
    {"average", {"uint64", "int64"}, 0x1p64, 2, {UINT64_MAX, UINT64_MAX}, {INT64_MIN, -1}, 0},
    {"average", SINGLES, 0x1p24, 2, {0x1p24, 0x1p24 + 2}, {3, 3}, 0},
    {"average", SINGLES, 0x1p24 + 2, 3, {0x1p24, 0x1p24 + 2, 0x1p25}, {3, 3, 0x1p-149}, 0},
    {"average", DOUBLES, DBL_MAX, 2, {DBL_MAX, DBL_MAX}, {DBL_MAX, DBL_MAX}, 0},
    {"average", DOUBLES, 3, 3, {1, 1, 3}, {DBL_MAX, -DBL_MAX, 0x1p-1074}, 0},
    {"average", DOUBLES, 0.0, 2, {1, -1}, {-2, -2}, 0},
    {"average", DOUBLES, -0.0, 2, {0x1p-1074, 0}, {1, -4}, 0},
    {"average", SINGLES, NAN, 2, {1, 2}, {1, -1}, 0},
    {"average", SINGLES, NAN, 2, {1, 2}, {INFINITY, 1}, 0},
    {"average", SINGLES, NAN, 2, {INFINITY, 2}, {1, -1}, 0},
    {"average", SINGLES, -INFINITY, 2, {INFINITY, 2}, {1, -2}, 0},
    {"average", SINGLES, -INFINITY, 3, {INFINITY, 2, 2}, {0x1p100, -0x1p100, -0x1p-100}, 0},
    {"average", SINGLES, NAN, 0, {0}, {0}, 0},
    {"nanaverage", SINGLES, 2, 3, {NAN, 2, INFINITY}, {INFINITY, 5, NAN}, 0},
    {"nanaverage", SINGLES, NAN, 2, {INFINITY, 2}, {0, 1}, 0},
    {"nanaverage", {"float32", "int64"}, 3, 2, {3, NAN}, {INT64_MAX, 1}, 0},

    {"covariance", SINGLES, -1.5, 2, {1, 3}, {4, 1}, 0},
    {"covariance", SINGLES, -3, 2, {1, 3}, {4, 1}, 1},
    {"covariance", SINGLES, NAN, 2, {1, 3}, {4, 1}, 2},
    {"covariance", DOUBLES, 0.0, 3, {0.1, 0.1, 0.1}, {DBL_MAX, -DBL_MAX, 0.3}, 0},
    {"covariance", DOUBLES, 1, 2, {0x1p1023, -0x1p1023}, {0x1p-1023, -0x1p-1023}, 0},
    {"covariance", DOUBLES, -INFINITY, 2, {1e200, -1e200}, {-1e200, 1e200}, 0},
    {"covariance", DOUBLES, -0.0, 2, {1e-200, -1e-200}, {-1e-200, 1e-200}, 0},
    {"covariance", {"int64", "int8"}, 0.25, 2, {INT64_MAX, INT64_MAX - 1}, {1, 0}, 0},
    {"covariance", SINGLES, NAN, 2, {1, 1}, {INFINITY, 1}, 0},
    {"nancovariance", SINGLES, -1.5, 4, {INFINITY, 1, NAN, 3}, {NAN, 4, 7, 1}, 0},

    {"correlation", SINGLES, 0.5, 3, {1, 2, 3}, {1, 3, 2}, 0},
    {"correlation", SINGLES, 0.0, 3, {1, 2, 3}, {1, -5, 1}, 0},
    {"correlation", DOUBLES, -1, 2, {DBL_MAX, -DBL_MAX}, {0, 0x1p-1074}, 0},
    {"correlation", DOUBLES, 1, 3, {0.1, 0.7, 1e-9}, {0.1, 0.7, 1e-9}, 0},
    {"correlation", DOUBLES, 0x1p-1074, 4, {1, -1, 0, 0}, {0x1p-1074, -0x1p-1074, 1, -1}, 0},
    {"correlation", DOUBLES, NAN, 3, {0.1, 0.1, 0.1}, {1, 2, 4}, 0},
    {"correlation", SINGLES, NAN, 1, {1}, {2}, 0},
    {"nancorrelation", SINGLES, NAN, 3, {1, 2, 3}, {5, NAN, 5}, 0},
    {"nancorrelation", {"bool", "float16"}, -1, 3, {1, 0, 0}, {2, NAN, 5}, 0},
};

TEST_EACH_ISA(statistics, have_their_known_values_in_a_call_and_in_chunks) {
    SamebitsContext context = cpu_context(isa, 1);
    for (int i = 0; i < COUNT_OF(known); i++) {
        const Known *row = &known[i];
        TestTensor *x1 = test_vector(type_named(row->types[0]), row->count, row->x1);
        TestTensor *x2 = test_vector(type_named(row->types[1]), row->count, row->x2);
        Reduction reduction = {.op = row->op,
                               .input = x1,
                               .second_input = x2,
                               .axes = ALL_AXES,
                               .correction = row->correction};
        TestTensor *expected = oracle_reduce(&reduction), *output = test_tensor_like(expected);
        cr_assert_eq(test_tensor_get(expected, 0), element_bits(expected->type, row->result),
                     "case %d: the oracle gives %La", i, test_tensor_value(expected, 0));
        assert_matches_oracle(&reduction, &context);
        cr_assert_eq(call_in_chunks(&reduction, &context, &output, &(Random){i}), SAMEBITS_OK);
        assert_same_elements(&reduction, output, expected, "in chunks");
        test_tensor_free(output);
        test_tensor_free(expected);
        test_tensor_free(x2);
        test_tensor_free(x1);
    }
}

TEST_EACH_ISA(statistics, the_covariance_of_an_input_with_itself_is_its_variance) {
    SamebitsContext context = cpu_context(isa, 1);
    for (int i = 0; i < 2 * ELEMENT_TYPE_COUNT * DATA_KIND_COUNT; i++) {
        TestTensor *x = test_tensor(&element_types[i / 2 % ELEMENT_TYPE_COUNT], SHAPE(3, 21));
        fill_slices(x, AXIS(1), (DataKind)(i / 2 / ELEMENT_TYPE_COUNT), &(Random){i});
        Reduction variance = {
            .op = i % 2 ? "var" : "nanvar", .input = x, .axes = AXIS(1), .correction = i % 3 * 0.5};
        Reduction covariance = variance;
        covariance.op = i % 2 ? "covariance" : "nancovariance";
        covariance.second_input = x;
        TestTensor *expected = test_tensor(oracle_output_type(&variance), SHAPE(3));
        TestTensor *output = test_tensor_like(expected);
        cr_assert_eq(call_reduction(&variance, &context, expected), SAMEBITS_OK);
        cr_assert_eq(call_reduction(&covariance, &context, output), SAMEBITS_OK);
        assert_same_elements(&covariance, output, expected, isa);
        test_tensor_free(output);
        test_tensor_free(expected);
        test_tensor_free(x);
    }
}

/* ---- The two paths ---- */

enum { SLICES = 64 };

typedef struct Trial {
    const char *op, *types[2];
    int64_t length;
    int axis;
    Reduction reduction;
    TestTensor *inputs[2];
} Trial;

static void trial_begin(Trial *trial) {
    Shape shape = trial->axis ? SHAPE(SLICES, trial->length) : SHAPE(trial->length, SLICES);
    for (int i = 0; i < 2; i++)
        trial->inputs[i] = test_tensor(type_named(trial->types[i]), shape);
    trial->reduction = (Reduction){.op = trial->op,
                                   .input = trial->inputs[0],
                                   .second_input = trial->inputs[1],
                                   .axes = AXIS(trial->axis)};
}

static void trial_fill(Trial *trial, StatisticKind kind, uint64_t seed) {
    fill_statistics(&trial->reduction, oracle_output_type(&trial->reduction), kind,
                    &(Random){seed});
}

static void trial_end(Trial *trial) {
    test_tensor_free(trial->inputs[0]);
    test_tensor_free(trial->inputs[1]);
}

/* The least and the most slices that an instruction set gave to the exact path. */
typedef struct Redone {
    int64_t least, most;
} Redone;

static Redone check_each_isa(const Trial *trial) {
    const Reduction *reduction = &trial->reduction;
    TestTensor *expected = oracle_reduce(reduction), *output = test_tensor_like(expected);
    Redone redone = {SLICES, 0};
    const char *isa;
    for (int i = 0; (isa = usable_isa(i)); i++) {
        SamebitsContext context = cpu_context(isa, 1);
        int64_t before = exact_slice_count();
        cr_assert_eq(call_reduction(reduction, &context, output), SAMEBITS_OK);
        int64_t count = exact_slice_count() - before;
        redone = (Redone){count < redone.least ? count : redone.least,
                          count > redone.most ? count : redone.most};
        assert_same_elements(reduction, output, expected, isa);
    }
    test_tensor_free(output);
    test_tensor_free(expected);
    return redone;
}

/* The slices lie at every distance from a tie, so some are just inside the fast path's bound and
 * some just outside. With a bound that is too small, those inside come out wrong. */
static void check_near_ties(const char *op, StatisticKind kind) {
    const char *types[] = {"float32", "float64", "bfloat16"};
    for (int t = 0; t < COUNT_OF(types); t++) {
        int64_t rounds = (int64_t)draw_count(t < 2 ? 24 : 6), least = 0, most = 0;
        for (int64_t round = 0; round < rounds; round++) {
            int64_t shortest = kind == STATISTICS_CORRELATION_TIE ? 34 : 7;
            Trial trial = {.op = op,
                           .types = {types[t], types[t]},
                           .length = shortest + round % 6 * (round % 6),
                           .axis = (int)(round / 6 % 2)};
            trial_begin(&trial);
            trial_fill(&trial, kind, (uint64_t)round);
            Redone redone = check_each_isa(&trial);
            least += redone.least;
            most += redone.most;
            trial_end(&trial);
        }
        cr_expect(least > rounds * SLICES / 10 && most < rounds * SLICES * 9 / 10,
                  "%s of %s: %jd to %jd of %jd slices took the exact path; wanted both paths tried",
                  op, types[t], (intmax_t)least, (intmax_t)most, (intmax_t)(rounds * SLICES));
    }
}

Test(statistics, averages_are_right_near_ties) {
    check_near_ties("average", STATISTICS_AVERAGE_TIE);
}

Test(statistics, covariances_are_right_near_ties) {
    check_near_ties("covariance", STATISTICS_COVARIANCE_TIE);
}

Test(statistics, correlations_are_right_near_ties) {
    check_near_ties("correlation", STATISTICS_CORRELATION_TIE);
}

static const char *const everyday_types[][2] = {SINGLES,
                                                DOUBLES,
                                                {"bfloat16", "bfloat16"},
                                                {"float32", "float64"},
                                                {"float32", "int64"},
                                                {"int16", "int16"}};

Test(statistics, everyday_data_is_decided_on_the_fast_path) {
    const int64_t lengths[] = {70, 10, 40};
    int turn = 0;
    for (int op = 0; op < COUNT_OF(statistics); op++)
        for (int t = 0; t < COUNT_OF(everyday_types); t++)
            for (StatisticKind kind = 0; kind <= STATISTICS_GAPS; kind++, turn++) {
                /* Beside int64, a NaN may stand for an integer that a float64 cannot hold. */
                if (kind == STATISTICS_GAPS && strcmp(everyday_types[t][1], "int64") == 0 &&
                    strncmp(statistics[op], "nan", 3) != 0)
                    continue;
                Trial trial = {.op = statistics[op],
                               .types = {everyday_types[t][0], everyday_types[t][1]},
                               .length = lengths[turn % 3],
                               .axis = turn % 3 < 2};
                trial_begin(&trial);
                trial_fill(&trial, kind, (uint64_t)turn);
                int64_t redone = check_each_isa(&trial).most;
                /* With weights so nearly equal, about one mean in `length` really is a tie. */
                bool has_ties = strstr(trial.op, "average") &&
                                (kind == STATISTICS_CONSTANT_X2 || kind == STATISTICS_LARGE_MEANS);
                cr_expect_leq(redone, has_ties ? SLICES / 8 : 1, "%s, kind %d: %jd of %d slices",
                              reduction_text(&trial.reduction), kind, (intmax_t)redone, SLICES);
                trial_end(&trial);
            }
}

/* ---- States ---- */

TEST_EACH_ISA(statistics, states_of_everyday_float32_come_from_the_fast_path) {
    SamebitsContext context = cpu_context(isa, 1);
    for (int i = 0; i < 2 * COUNT_OF(statistics); i++) {
        Trial trial = {.op = statistics[i / 2], .types = SINGLES, .length = 300, .axis = i % 2};
        trial_begin(&trial);
        fill_products(&trial.reduction, trial.inputs[0]->type, PRODUCTS_NORMAL, &(Random){i});
        int64_t before = exact_slice_count();
        state_free(state_of(&trial.reduction, &context, 0, NULL));
        cr_expect_leq(exact_slice_count() - before, 1, "%s", reduction_text(&trial.reduction));
        trial_end(&trial);
    }
}

/* Stored states must keep their meaning, whichever input led the loops: the narrower one does. */
Test(statistics, a_state_has_the_documented_words) {
    enum { COUNTERS = 4, SUM = 6, PRODUCTS = 9, WEIGHTED_PRODUCTS = 8 };
    const struct {
        const char *op;
        int length;
        int64_t words[COUNTERS + 2 * SUM + 3 * PRODUCTS];
    } states[] = {{"average", COUNTERS + SUM + WEIGHTED_PRODUCTS, {[4] = 12, [10] = 31}},
                  {"covariance", COUNTERS + 2 * SUM + PRODUCTS, {2, [4] = 5, [10] = 12, [16] = 31}},
                  {"correlation",
                   COUNTERS + 2 * SUM + 3 * PRODUCTS,
                   {2, [4] = 5, [10] = 12, [16] = 31, [25] = 13, [34] = 74}}};
    const char *types[] = {"int8", "int16", "int8"};
    for (int i = 0; i < 2 * COUNT_OF(states); i++) {
        TestTensor *x1 = test_vector(type_named(types[i % 2]), 2, (long double[]){2, 3});
        TestTensor *x2 = test_vector(type_named(types[i % 2 + 1]), 2, (long double[]){5, 7});
        Reduction reduction = {
            .op = states[i / 2].op, .input = x1, .second_input = x2, .axes = ALL_AXES};
        TestState state = state_of(&reduction, NULL, 0, NULL);
        cr_assert_eq(shape_count(&state.words->shape), states[i / 2].length, "case %d", i);
        for (int word = 0; word < states[i / 2].length; word++)
            cr_assert_eq((int64_t)test_tensor_get(state.words, word), states[i / 2].words[word],
                         "case %d, word %d", i, word);
        state_free(state);
        test_tensor_free(x2);
        test_tensor_free(x1);
    }
}
