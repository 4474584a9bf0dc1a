/* Series that random draws seldom make, and on which a slicing's own ways to a result are at their
 * limits. */
#include "tests/backends/cpu/drawn_options.h"
#include "tests/support/oracle.h"
#include "tests/support/slicings.h"
#include "tests/support/states.h"

#include <math.h>
#include <string.h>

static const Shape shapes[] = {{2, {1500, 1}}, {2, {150, 9}}};

static void set_value(TestTensor *tensor, int64_t index, long double value) {
    test_tensor_set(tensor, index, element_bits(tensor->type, value));
}

static void check_windows(const char *op, const TestTensor *series, int64_t window,
                          double correction) {
    const SamebitsSlicing windows = slicing_rolling(0, window);
    Reduction reduction = sliced_reduction(op, series, &windows);
    reduction.correction = correction;
    assert_right_everywhere(&reduction, 0, &(Random){0});
}

/* Each element is 0, or else `other`. Many windows then have an exact result, such as 0. */
static void check_logsumexp_of_zeros_and(long double other) {
    static const int64_t windows[] = {1, 2, 7, 100}, odds_of_zero[] = {2, 30};
    Random random = {1};
    for (int draw = 0; draw < COUNT_OF(shapes) * 2; draw++) {
        TestTensor *series = test_tensor(type_named("float64"), shapes[draw / 2]);
        for (int64_t i = 0; i < shape_count(&series->shape); i++)
            set_value(series, i, random_one_in(&random, odds_of_zero[draw % 2]) ? 0 : other);
        for (int i = 0; i < COUNT_OF(windows); i++)
            check_windows("logsumexp", series, windows[i], 0);
        test_tensor_free(series);
    }
}

Test(slicing_hard_data, rolling_logsumexp_of_a_mask) { check_logsumexp_of_zeros_and(-INFINITY); }
Test(slicing_hard_data, rolling_logsumexp_of_both_zeros) { check_logsumexp_of_zeros_and(-0.0L); }

static TestTensor *series_around(long double mean, Shape shape) {
    TestTensor *series = test_tensor(type_named("float64"), shape);
    fill_slices(series, AXIS(0), DATA_NORMAL, &(Random){2});
    for (int64_t i = 0; i < shape_count(&shape); i++)
        set_value(series, i, mean + test_tensor_value(series, i));
    return series;
}

/* Half the distance of two elements is often a tie. */
Test(slicing_hard_data, deviations_of_windows_of_two) {
    for (int draw = 0; draw < COUNT_OF(shapes) * 2; draw++) {
        TestTensor *series = series_around(draw % 2 ? 1e6L : 0, shapes[draw / 2]);
        for (int correction = 0; correction <= 1; correction++) {
            check_windows("std", series, 2, correction);
            check_windows("var", series, 2, correction);
        }
        test_tensor_free(series);
    }
}

static void check_variance_from_a_start(const TestTensor *series, int64_t started,
                                        const char *isa) {
    const SamebitsContext context = cpu_context(isa, 1);
    const int64_t rest = series->shape.extents[0] - started;
    SamebitsSlicing slicing = slicing_running(0, false);
    Reduction running = sliced_reduction("var", series, &slicing);
    TestTensor *whole = expected_output(&running, 0), head, tail, wanted;
    view_positions(&head, series, 0, 0, started);
    view_positions(&tail, series, 0, started, rest);
    view_positions(&wanted, whole, 0, started, rest);
    TestState start =
        state_of(&(Reduction){.op = "var", .input = &head, .axes = AXIS(0)}, &context, 0, NULL);
    slicing.start = &start.state;
    running.input = &tail;
    TestTensor *output = test_tensor(series->type, tail.shape);
    cr_assert_eq(call_reduction(&running, &context, output), SAMEBITS_OK, "%s",
                 samebits_last_error());
    assert_same_elements(&running, output, &wanted, "from a start");
    test_tensor_free(output);
    test_tensor_free(whole);
    state_free(start);
}

/* A state is measured from 0, so nearly all of its digits cancel. */
TEST_EACH_ISA(slicing_hard_data, running_variance_from_a_start_with_a_large_mean) {
    static const long double means[] = {1e6L, 1e12L, -1e12L};
    for (int draw = 0; draw < COUNT_OF(shapes) * COUNT_OF(means); draw++) {
        TestTensor *series =
            series_around(means[draw % COUNT_OF(means)], shapes[draw / COUNT_OF(means)]);
        check_variance_from_a_start(series, 1, isa);
        check_variance_from_a_start(series, 100, isa);
        test_tensor_free(series);
    }
}

/* ---- Ties at every exponent ---- */

/* Two whole numbers, whose result has one bit more than the output, but for a power of two. */
static void draw_tie(const char *op, int precision, long double *pair, Random *random) {
    const long double top = ldexpl(1, precision), root = sqrtl(top);
    const long double share = (long double)random_below(random, 1 << 30) / (1 << 30);
    if (strcmp(op, "std") == 0) { /* the highest is a tie with the next power of two */
        pair[0] = 2 * (top - 1 - (random_one_in(random, 2) ? 0 : floorl(share * top / 2)));
        pair[1] = -1;
    } else if (strcmp(op, "var") == 0) {
        pair[0] = 2 * floorl(root * (0.55L + share / 10)) + 1;
        pair[1] = 0;
    } else { /* the legs of a Pythagorean triple */
        const long double even = 2 * floorl(root * (0.48L + share / 30));
        const long double odd = 2 * floorl(root * 0.3L) + 1;
        pair[0] = even * even - odd * odd;
        pair[1] = 2 * even * odd;
    }
}

/* A pair for each exponent, from results of 0 to the highest elements or infinite results. The
 * second element is then moved by `nudge` last places. */
static TestTensor *tying_pairs(const char *op, const ElementType *input, const ElementType *output,
                               int nudge) {
    const int precision = output->fraction_bits + 1, power = strcmp(op, "var") == 0 ? 2 : 1;
    const int lowest = (type_lowest_exponent(output) - precision - 3) / power;
    const int highest = (type_exponent_bias(output) - precision + 4) / power;
    Random random = {3};
    TestTensor *pairs = test_tensor(input, SHAPE(highest - lowest + 1, 2));
    for (int64_t row = 0; row <= highest - lowest; row++) {
        long double pair[2];
        draw_tie(op, precision, pair, &random);
        set_value(pairs, 2 * row, ldexpl(pair[0], lowest + (int)row));
        const uint64_t second = element_bits(input, ldexpl(pair[1], lowest + (int)row));
        test_tensor_set(pairs, 2 * row + 1, second + (uint64_t)nudge);
    }
    return pairs;
}

/* The two round alike, so the plain op is first held to the oracle. With these corrections a
 * variance is the squared distance over 4, 2 and 1. */
static void check_ties(const char *op, const ElementType *input, const ElementType *output) {
    static const double corrections[] = {0, 1, 1.5};
    const SamebitsSlicing windows = slicing_rolling(0, 2);
    for (int nudge = 0; nudge <= 1; nudge++) {
        TestTensor *pairs = tying_pairs(op, input, output, nudge);
        TestTensor *series = test_tensor(input, SHAPE(shape_count(&pairs->shape)));
        for (int64_t i = 0; i < shape_count(&pairs->shape); i++)
            test_tensor_set(series, i, test_tensor_get(pairs, i));
        for (int i = 0; i < (strcmp(op, "norm") == 0 ? 1 : COUNT_OF(corrections)); i++) {
            Reduction calls[] = {{.op = op, .input = pairs, .axes = AXIS(1)},
                                 sliced_reduction(op, series, &windows)};
            for (Reduction *call = calls; call < calls + COUNT_OF(calls); call++) {
                call->correction = corrections[i];
                call->output_type = output;
                assert_right_everywhere(call, 0, &(Random){0});
            }
        }
        test_tensor_free(pairs);
        test_tensor_free(series);
    }
}

/* Only wider elements can make a subnormal norm a tie. */
static void check_ties_in_each_type(const char *op) {
    const ElementType *widest = type_named("float64");
    for (const ElementType *type = element_types; type < element_types + OUTPUT_FLOAT_COUNT;
         type++) {
        check_ties(op, type, type);
        if (type != widest)
            check_ties(op, widest, type);
    }
}

Test(slicing_hard_data, ties_of_std) { check_ties_in_each_type("std"); }
Test(slicing_hard_data, ties_of_var) { check_ties_in_each_type("var"); }
Test(slicing_hard_data, ties_of_norm) { check_ties_in_each_type("norm"); }
