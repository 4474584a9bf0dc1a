/* Each normalisation has the bits of its steps, on every instruction set and in every setting. */
#include "tests/support/calls.h"
#include "tests/support/draws.h"
#include "tests/support/kept.h"
#include "tests/support/normalisation.h"
#include "tests/support/rational.h"

#include <math.h>
#include <string.h>

TestSuite(normalisation_steps, .fini = free_kept_tensors);

static const ElementType *random_normalised_type(Random *random) {
    return &element_types[random_below(random, NORMALISED_TYPE_COUNT)];
}

/* A wrong last place of a sum or of r seldom shows in 16 bits, so half are float32. */
static const ElementType *random_output_type(Random *random) {
    return random_one_in(random, 2) ? type_named("float32") : random_normalised_type(random);
}

/* NULL for one in three. */
static TestTensor *random_factor(const Shape *full, Random *random) {
    if (random_one_in(random, 3))
        return NULL;
    TestTensor *factor = test_tensor_any_layout(random_normalised_type(random),
                                                shape_broadcastable(full, random), random);
    fill_slices(factor, ALL_AXES, random_one_in(random, 6) ? DATA_EDGES : DATA_NORMAL, random);
    return factor;
}

static int64_t count_slices(const NormalisationCall *call) {
    const Shape kept = reduction_output_shape(&(Reduction){.input = call->x, .axes = call->axes});
    return shape_count(&kept);
}

/* Half of them put the r of one slice next to a tie, on either side. */
static double random_eps(const NormalisationCall *call, Random *random) {
    static const double fixed[] = {1e-5, 1e-5, 1e-5, 0, 0, 5e-324, 1, 1e308, 0x1p300};
    if (shape_count(&call->x->shape) == 0 || random_one_in(random, 2))
        return fixed[random_below(random, COUNT_OF(fixed))];
    const double eps = tying_eps(call, random_below(random, count_slices(call)));
    return random_one_in(random, 2) ? eps : nextafter(eps, INFINITY);
}

/* Draws the options and the output, which is x itself if `in_place`. */
static void check_with_any_options(const char *op, TestTensor *x, uint64_t axes, bool in_place,
                                   uint64_t turn, Random *random) {
    NormalisationCall call = {.op = op, .x = x, .axes = axes};
    TestTensor *weight = NULL, *bias = NULL, *output = NULL;
    if (normalisation_scales(op)) {
        call.weight = weight = random_factor(&x->shape, random);
        call.bias = bias = random_one_in(random, 2) ? random_factor(&x->shape, random) : NULL;
        call.eps = random_eps(&call, random);
    }
    if (!in_place)
        output = test_tensor_any_layout(random_output_type(random), x->shape, random);
    assert_normalisation_has_its_steps(&call, in_place ? x : output, turn);
    test_tensor_free(output);
    test_tensor_free(bias);
    test_tensor_free(weight);
}

Test(normalisation_steps, any_data_in_any_layout) {
    for (uint64_t seed = 0; seed < thinned_draw_count(1200); seed++) {
        Random random = {seed};
        const Shape shape = random_shape(seed % 16 ? 300 : 6000, &random);
        const uint64_t axes = random_bits(&random) & (AXIS(shape.rank) - 1);
        TestTensor *x = test_tensor_any_layout(random_normalised_type(&random), shape, &random);
        fill_slices(x, axes, random_data_kind(&random), &random);
        check_with_any_options(normalisation_names[random_below(&random, NORMALISATION_COUNT)], x,
                               axes, random_one_in(&random, 4), seed, &random);
        test_tensor_free(x);
    }
}

/* A length that is a power of two makes a tie of the sum one of the mean. */
Test(normalisation_steps, every_kind_of_data_in_rows_and_columns) {
    Random random = {1};
    uint64_t turn = 0;
    for (DataKind kind = 0; kind < DATA_KIND_COUNT; kind++)
        for (int type = 0; type < NORMALISED_TYPE_COUNT; type++)
            for (int op = 0; op < NORMALISATION_COUNT; op++, turn++) {
                const int axis = (int)random_below(&random, 2);
                const int64_t length = random_one_in(&random, 2) ? 64 : 37;
                TestTensor *x =
                    test_tensor(&element_types[type], axis ? SHAPE(5, length) : SHAPE(length, 5));
                fill_slices(x, AXIS(axis), kind, &random);
                check_with_any_options(normalisation_names[op], x, AXIS(axis), turn % 5 == 0, turn,
                                       &random);
                test_tensor_free(x);
            }
}

/* The sum of a slice is 1 + t, which is a tie since t is odd in its last place; then the other
 * elements add nothing, or less than a float64 could show. */
static void tie_exponentials(TestTensor *x, uint64_t axes, int64_t slice, Random *random) {
    const Reduction slices = {.input = x, .axes = axes};
    const int64_t length = reduction_slice_length(&slices);
    const long double rest = random_one_in(random, 3) ? -INFINITY : -90;
    long double second, exponential;
    do {
        second = rounded_to(-(long double)(1 + random_below(random, 600)) / 1000, x->type);
        exponential = rounded_function(mpfr_exp, second, type_named("float32"));
    } while (fmodl(exponential * 0x1p24L, 2) != 1);
    const int64_t first = random_below(random, length);
    for (int64_t i = 0; i < length; i++)
        test_tensor_set(x, reduction_input_index(&slices, slice, (first + i) % length),
                        element_bits(x->type, i == 0            ? 0
                                              : i == length / 2 ? second
                                                                : rest));
}

/* Every third slice is hard for the op, and its neighbours are normal. */
static void fill_some_hard(const char *op, TestTensor *x, uint64_t axes, Random *random) {
    const Reduction slices = {.input = x, .axes = axes};
    const int64_t length = reduction_slice_length(&slices);
    TestTensor *hard = test_tensor(x->type, SHAPE(length));
    fill_slices(x, axes, DATA_NORMAL, random);
    for (int64_t slice = 0; slice < shape_count(&x->shape) / length; slice += 3) {
        if (!normalisation_scales(op)) {
            tie_exponentials(x, axes, slice, random);
            continue;
        }
        fill_slices(hard, ALL_AXES, random_one_in(random, 2) ? DATA_CANCELLING : DATA_NEAR_TIE,
                    random);
        for (int64_t i = 0; i < length; i++)
            test_tensor_set(x, reduction_input_index(&slices, slice, i), test_tensor_get(hard, i));
    }
    test_tensor_free(hard);
}

static void check_hard_slices(Shape shape, uint64_t axes, int op, int type, uint64_t turn) {
    Random random = {turn};
    TestTensor *x = test_tensor(&element_types[type], shape);
    fill_some_hard(normalisation_names[op], x, axes, &random);
    check_with_any_options(normalisation_names[op], x, axes, random_one_in(&random, 2), turn,
                           &random);
    test_tensor_free(x);
}

Test(normalisation_steps, hard_slices_among_easy_ones) {
    const int64_t lengths[] = {2, 3, 8, 33, 128, 1024};
    uint64_t turn = 0;
    for (int op = 0; op < NORMALISATION_COUNT; op++)
        for (int type = 0; type < NORMALISED_TYPE_COUNT; type++)
            for (int i = 0; i < COUNT_OF(lengths); i++) {
                const int64_t count = lengths[i] > 200 ? 4 : 19;
                check_hard_slices(SHAPE(count, lengths[i]), AXIS(1), op, type, turn++);
                check_hard_slices(SHAPE(lengths[i], count), AXIS(0), op, type, turn++);
            }
}

/* Each is large enough for several threads, and for slices that fit no buffer of a kernel. */
Test(normalisation_steps, large_tensors) {
    const struct {
        Shape shape;
        uint64_t axes;
    } layouts[] = {{SHAPE(1, 1 << 18), AXIS(1)}, {SHAPE(4, 50257), AXIS(1)},
                   {SHAPE(1100, 128), AXIS(1)},  {SHAPE(50257, 3), AXIS(0)},
                   {SHAPE(35, 4100), AXIS(0)},   {SHAPE(70, 4, 512), AXIS(0) | AXIS(2)}};
    for (int i = 0; i < COUNT_OF(layouts); i++)
        for (int op = i % 2; op < NORMALISATION_COUNT; op += 2) {
            const int type = (i + op) % 3 ? 2 : 1;
            check_hard_slices(layouts[i].shape, layouts[i].axes, op, type,
                              (uint64_t)i + 7 * (uint64_t)op);
        }
}

Test(normalisation_steps, an_output_may_lie_on_the_weight_or_the_bias) {
    Random random = {1};
    for (uint64_t turn = 0; turn < 4; turn++) {
        TestTensor *x = keep(test_tensor(type_named("float32"), SHAPE(5, 70)));
        TestTensor *factor = keep(test_tensor_like(x));
        fill_some_hard("layer_norm", x, AXIS(turn / 2), &random);
        fill_slices(factor, ALL_AXES, DATA_NORMAL, &random);
        const NormalisationCall call = {
            "layer_norm", x, AXIS(turn / 2), turn % 2 ? factor : NULL, turn % 2 ? NULL : factor,
            1e-5};
        assert_normalisation_has_its_steps(&call, factor, turn);
    }
}

static void check_padding(const char *op, const ElementType *type, int64_t length, int64_t padding,
                          Random *random) {
    enum { ROWS = 3 };
    TestTensor *x = test_tensor(type, SHAPE(ROWS, length));
    TestTensor *padded = test_tensor(type, SHAPE(ROWS, length + padding));
    TestTensor *plain = test_tensor_like(x), *expected = test_tensor_like(padded);
    fill_some_hard(op, x, AXIS(1), random);
    cr_assert_eq(call_normalisation(&(NormalisationCall){op, x, .axes = AXIS(1)}, NULL, plain),
                 SAMEBITS_OK, "%s", samebits_last_error());
    const uint64_t lowest = element_bits(type, -INFINITY);
    const uint64_t of_lowest = strcmp(op, "softmax") == 0 ? 0 : lowest;
    for (int64_t i = 0; i < shape_count(&padded->shape); i++) {
        const int64_t position = i % (length + padding);
        const int64_t own = (i / (length + padding) * length) + position;
        test_tensor_set(padded, i, position < length ? test_tensor_get(x, own) : lowest);
        test_tensor_set(expected, i, position < length ? test_tensor_get(plain, own) : of_lowest);
    }
    assert_normalisation_gives(&(NormalisationCall){op, padded, .axes = AXIS(1)}, padded, expected,
                               (uint64_t)padding);
    test_tensor_free(expected);
    test_tensor_free(plain);
    test_tensor_free(padded);
    test_tensor_free(x);
}

Test(normalisation_steps, appending_minus_infinity_changes_no_other_element) {
    const int64_t sizes[][2] = {{1, 1}, {2, 14}, {7, 26}, {33, 95}, {197, 3899}, {300, 40000}};
    Random random = {1};
    for (int type = 0; type < NORMALISED_TYPE_COUNT; type++)
        for (int i = 0; i < COUNT_OF(sizes); i++) {
            check_padding("softmax", &element_types[type], sizes[i][0], sizes[i][1], &random);
            check_padding("log_softmax", &element_types[type], sizes[i][0], sizes[i][1], &random);
        }
}
