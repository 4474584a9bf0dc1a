/* Seeded random matrix products give the oracle's bits by every method, on every instruction set,
 * at any thread count and in any floating-point mode.
 *
 * The factors and the bias repeat a few hard lines and values in a random order, so the oracle has
 * little to do and yet every result is checked. */
#include "backends/cpu/tuning.h"
#include "tests/support/calls.h"
#include "tests/support/draws.h"
#include "tests/support/hard_products.h"
#include "tests/support/matmul.h"

#include <stdlib.h>

enum { DISTINCT = 3 };

typedef struct Types {
    const ElementType *factors[2];
    const ElementType *bias, *output; /* each may be NULL */
} Types;

/* A tensor, and which of the distinct lines or values each of its own is. */
typedef struct Repeated {
    TestTensor *tensor;
    uint8_t *picks;
} Repeated;

static Repeated draw_picks(TestTensor *tensor, int64_t count, Random *random) {
    Repeated repeated = {tensor, calloc((size_t)count + 1, 1)};
    if (!repeated.picks)
        abort();
    for (int64_t i = 0; i < count; i++)
        repeated.picks[i] = (uint8_t)random_below(random, DISTINCT);
    return repeated;
}

/* The same memory, with the last two axes exchanged. */
static TestTensor *transposed(TestTensor *tensor) {
    for (int last = tensor->shape.rank - 1, i = 0; last > 0 && i < 2; i++) {
        int64_t *numbers = i ? tensor->strides : tensor->shape.extents, kept = numbers[last];
        numbers[last] = numbers[last - 1];
        numbers[last - 1] = kept;
    }
    return tensor;
}

/* Row-major, column-major or scrambled. */
static TestTensor *draw_layout(const ElementType *type, Shape shape, Random *random) {
    int64_t form = random_below(random, 3);
    if (form < 2 || shape.rank < 2)
        return form ? test_tensor(type, shape) : test_tensor_scrambled(type, shape, random);
    TestTensor turned = {.shape = shape};
    return transposed(test_tensor(type, transposed(&turned)->shape));
}

/* `lines` has one after another. */
static Repeated repeat_lines(const TestTensor *lines, int which, Shape shape, Random *random) {
    TestTensor *factor = draw_layout(lines->type, shape, random);
    int64_t count = matmul_line_count(factor, which), length = lines->shape.extents[2];
    Repeated repeated = draw_picks(factor, count, random);
    for (int64_t line = 0; line < count; line++)
        for (int64_t i = 0; i < length; i++)
            test_tensor_set(factor, matmul_element_index(factor, which, line, i),
                            test_tensor_get(lines, repeated.picks[line] * length + i));
    return repeated;
}

/* One leaves a tie as it is, one all but cancels a result, and one is anything. */
static TestTensor *draw_biases(const ElementType *type, const Matmul *distinct, Random *random) {
    TestTensor *biases = test_tensor(type, SHAPE(DISTINCT));
    fill_slices(biases, ALL_AXES, random_data_kind(random), random);
    uint64_t result = oracle_matmul_element(distinct, &(Sources){{0, 0}, 0});
    test_tensor_set(biases, 0, random_one_in(random, 2) ? type_sign_bit(type) : 0);
    test_tensor_set(biases, 1, element_bits(type, -element_value(distinct->output_type, result)));
    return biases;
}

static void check_case(const Types *types, const Shape shapes[2], uint64_t seed) {
    Random random = {~seed};
    int64_t length = shapes[0].extents[shapes[0].rank - 1];
    TestTensor *rows = test_tensor(types->factors[0], SHAPE(DISTINCT, 1, length));
    TestTensor *columns = test_tensor(types->factors[1], SHAPE(1, DISTINCT, length));
    Matmul distinct = {rows, columns, NULL, types->output};
    distinct.output_type = matmul_output_type(&distinct);
    fill_products(&(Reduction){.input = rows, .second_input = columns, .axes = AXIS(2)},
                  distinct.output_type, (ProductKind)random_below(&random, PRODUCT_KIND_COUNT),
                  &random);
    Repeated operands[] = {repeat_lines(rows, 0, shapes[0], &random),
                           repeat_lines(columns, 1, shapes[1], &random),
                           {NULL, NULL}};
    transposed(columns);

    Matmul matmul = {operands[0].tensor, operands[1].tensor, NULL, types->output};
    Shape shape = matmul_output_shape(&matmul);
    TestTensor *biases = types->bias ? draw_biases(types->bias, &distinct, &random) : NULL;
    if (biases) {
        TestTensor *bias = draw_layout(biases->type, shape_broadcastable(&shape, &random), &random);
        operands[2] = draw_picks(bias, shape_count(&bias->shape), &random);
        for (int64_t i = 0; i < shape_count(&bias->shape); i++)
            test_tensor_set(bias, i, test_tensor_get(biases, operands[2].picks[i]));
        matmul.bias = bias;
        distinct.bias = biases;
    }

    uint64_t results[DISTINCT][DISTINCT][DISTINCT];
    for (int row = 0; row < DISTINCT; row++)
        for (int column = 0; column < DISTINCT; column++)
            for (int bias = 0; bias < (biases ? DISTINCT : 1); bias++)
                results[row][column][bias] =
                    oracle_matmul_element(&distinct, &(Sources){{row, column}, bias});
    TestTensor *expected = test_tensor(distinct.output_type, shape);
    for (int64_t i = 0, count = shape_count(&shape); i < count; i++) {
        Sources from = matmul_sources(&matmul, i);
        test_tensor_set(expected, i,
                        results[operands[0].picks[from.lines[0]]][operands[1].picks[from.lines[1]]]
                               [biases ? operands[2].picks[from.bias] : 0]);
    }
    TestTensor *output = draw_layout(expected->type, shape, &random);
    assert_matmul_gives(&matmul, output, expected, seed);

    TestTensor *others[] = {rows, columns, biases, expected, output};
    for (int i = 0; i < COUNT_OF(others); i++)
        test_tensor_free(others[i]);
    for (int i = 0; i < COUNT_OF(operands); i++) {
        test_tensor_free(operands[i].tensor);
        free(operands[i].picks);
    }
}

static const ElementType *random_float(Random *random) {
    return &element_types[random_below(random, random_one_in(random, 3) ? FLOAT_TYPE_COUNT
                                                                        : OUTPUT_FLOAT_COUNT)];
}

static Types random_types(Random *random) {
    Types types = {{random_float(random)}, NULL, NULL};
    types.factors[1] = random_one_in(random, 3) ? random_float(random) : types.factors[0];
    if (random_one_in(random, 3))
        types.bias = random_float(random);
    if (random_one_in(random, 3))
        types.output = &element_types[random_below(random, OUTPUT_FLOAT_COUNT)];
    return types;
}

/* The least and the most of each extent. */
typedef struct Sizes {
    int64_t batches[2], rows[2], inner[2], columns[2];
} Sizes;

static int64_t random_in(const int64_t range[2], Random *random) {
    return range[0] + random_below(random, range[1] - range[0] + 1);
}

/* Each test has seeds of its own, however many it draws. */
static uint64_t first_seed(int test) { return (uint64_t)test * 100000000; }

static void check_sizes(int test, uint64_t draws, Sizes sizes) {
    for (uint64_t seed = first_seed(test); seed < first_seed(test) + draw_count(draws); seed++) {
        Random random = {seed};
        int64_t batches = random_in(sizes.batches, &random),
                inner = random_in(sizes.inner, &random);
        int64_t lines[] = {random_in(sizes.rows, &random), random_in(sizes.columns, &random)};
        int swapped = random_one_in(&random, 2);
        Types types = random_types(&random);
        check_case(&types,
                   (Shape[]){SHAPE(batches, lines[swapped], inner),
                             SHAPE(batches, inner, lines[!swapped])},
                   seed);
    }
}

enum { MANY = FEW_ROWS + 1 }; /* the fewest rows and columns that are packed */

Test(product, every_two_types_to_every_output_type_by_every_method) {
    enum { PAIRS = FLOAT_TYPE_COUNT * FLOAT_TYPE_COUNT, TYPES = PAIRS * OUTPUT_FLOAT_COUNT };
    const Shape shapes[][2] = {{SHAPE(MANY, 21), SHAPE(21, MANY + 2)},
                               {SHAPE(2, SHORT_INNER_AXIS + 5), SHAPE(SHORT_INNER_AXIS + 5, 5)},
                               {SHAPE(2, 11), SHAPE(11, 19)},
                               {SHAPE(LEAST_BATCHES + 1, 2, 6), SHAPE(LEAST_BATCHES + 1, 6, 3)}};
    for (uint64_t seed = 0; seed < draw_count(TYPES * COUNT_OF(shapes)); seed++) {
        Random random = {seed};
        Types types = {{&element_types[seed % FLOAT_TYPE_COUNT],
                        &element_types[seed % PAIRS / FLOAT_TYPE_COUNT]},
                       random_one_in(&random, 2) ? random_float(&random) : NULL,
                       &element_types[seed % TYPES / PAIRS]};
        check_case(&types, shapes[seed / TYPES % COUNT_OF(shapes)], seed);
    }
}

/* Vectors, empty axes, and batch axes that are broadcast. */
Test(product, any_shapes) {
    const int64_t sides[] = {0, 1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 5, 7, MANY, MANY, MANY + 8};
    for (uint64_t seed = first_seed(1); seed < first_seed(1) + draw_count(600); seed++) {
        Random random = {seed};
        Shape batches = {(int32_t)random_below(&random, 4), {0}}, shapes[2];
        for (int axis = 0; axis < batches.rank; axis++)
            batches.extents[axis] = sides[random_below(&random, COUNT_OF(sides) - 4)];
        int64_t inner = sides[random_below(&random, COUNT_OF(sides))];
        for (int which = 0; which < 2; which++) {
            Shape *shape = &shapes[which];
            *shape = random_one_in(&random, 2) ? batches : shape_broadcastable(&batches, &random);
            shape->extents[shape->rank + which] = sides[random_below(&random, COUNT_OF(sides))];
            shape->extents[shape->rank + !which] = inner;
            shape->rank += 2;
            if (random_one_in(&random, 6))
                *shape = SHAPE(inner);
        }
        Types types = random_types(&random);
        check_case(&types, shapes, seed);
    }
}

Test(product, packed) { check_sizes(2, 400, (Sizes){{1, 2}, {MANY, 20}, {1, 40}, {MANY, 60}}); }

Test(product, packed_in_several_stretches) {
    check_sizes(3, 60, (Sizes){{1, 1}, {MANY, 12}, {PACKED_DEPTH, 3 * PACKED_DEPTH}, {MANY, 30}});
}

Test(product, packed_in_several_bands_and_patches) {
    enum { SIDE = PACKED_PATCH_SIDE };
    check_sizes(4, 6, (Sizes){{1, 1}, {MANY, 30}, {4, 20}, {SIDE, SIDE + BAND_COLUMNS}});
    check_sizes(5, 4,
                (Sizes){{1, 1},
                        {MANY, 18},
                        {PACKED_DEPTH + 1, PACKED_DEPTH + 9},
                        {BAND_COLUMNS + 1, BAND_COLUMNS + 30}});
}

Test(product, packed_with_very_long_lines) {
    enum { LONG = PLAIN_STRETCHES * PACKED_DEPTH + 1 };
    check_sizes(6, 3, (Sizes){{1, 1}, {MANY, MANY}, {LONG, LONG + 99}, {MANY, MANY}});
}

Test(product, streamed) {
    check_sizes(7, 300, (Sizes){{1, 2}, {1, FEW_ROWS}, {1, 3 * SHORT_INNER_AXIS}, {1, 50}});
}

Test(product, streamed_in_several_stretches_and_patches) {
    enum { WIDE = ACROSS_PATCH_RESULTS / 3 };
    check_sizes(8, 8, (Sizes){{1, 1}, {1, 3}, {STREAMED_DEPTH, STREAMED_DEPTH + 600}, {1, 24}});
    check_sizes(9, 6, (Sizes){{1, 1}, {3, 4}, {9, SHORT_INNER_AXIS + 20}, {WIDE, WIDE + 300}});
}

Test(product, batched) {
    check_sizes(10, 200, (Sizes){{LEAST_BATCHES, 3 * PATCH_BATCHES}, {1, 5}, {1, 9}, {1, 5}});
    check_sizes(11, 4, (Sizes){{900, 1000}, {3, 4}, {4, 9}, {3, 4}});
}
