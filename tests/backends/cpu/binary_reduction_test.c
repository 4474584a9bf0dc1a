/* Seeded random reductions of two inputs give the oracle's bits on every instruction set, at any
 * thread count and in any floating-point mode: in one call, and in chunks. */
#include "tests/backends/cpu/drawn_options.h"
#include "tests/support/draws.h"
#include "tests/support/hard_products.h"
#include "tests/support/hard_statistics.h"
#include "tests/support/oracle.h"

#include <criterion/criterion.h>
#include <string.h>

typedef struct Layout {
    Shape shapes[2];
    uint64_t axes;
} Layout;

typedef struct Types {
    const ElementType *inputs[2];
    const ElementType *output; /* NULL for the default */
} Types;

/* Half of the calls are plain, since a mask or a further term spoils a tie. */
static void check_op(Reduction reduction, const ElementType *output, uint64_t seed,
                     Random *random) {
    if (output && oracle_allows_output(reduction.op, oracle_input_type(&reduction), output))
        reduction.output_type = output;
    if (strcmp(reduction.op, "vecdot") == 0 || random_one_in(random, 2))
        fill_products(&reduction, oracle_output_type(&reduction),
                      (ProductKind)random_below(random, PRODUCT_KIND_COUNT), random);
    else
        fill_statistics(&reduction, oracle_output_type(&reduction),
                        (StatisticKind)random_below(random, STATISTIC_KIND_COUNT), random);
    if (random_one_in(random, 2))
        assert_right_everywhere(&reduction, seed, random);
    else
        check_with_drawn_options(reduction, seed, random);
}

/* With vecdot, which is the oracle's first, and half of the time with one of the statistics. */
static void check_case(const Types *types, const Layout *layout, bool is_compact, uint64_t seed) {
    Random random = {~seed};
    int swapped = random_one_in(&random, 2);
    TestTensor *inputs[2];
    for (int i = 0; i < 2; i++) {
        Shape shape = layout->shapes[i ^ swapped];
        inputs[i] = is_compact ? test_tensor(types->inputs[i], shape)
                               : test_tensor_any_layout(types->inputs[i], shape, &random);
    }
    Reduction reduction = {
        .op = "vecdot", .input = inputs[0], .second_input = inputs[1], .axes = layout->axes};
    check_op(reduction, types->output, seed, &random);
    int statistic = 1 + (int)random_below(&random, oracle_binary_reduction_count() - 1);
    reduction.op = oracle_binary_reduction_name(statistic);
    if (random_one_in(&random, 2))
        check_op(reduction, types->output, seed, &random);
    test_tensor_free(inputs[0]);
    test_tensor_free(inputs[1]);
}

/* Inputs of one type have loops of their own, so they are drawn more often. */
static Types random_types(Random *random) {
    Types types = {{random_type(random)}, NULL};
    types.inputs[1] = random_one_in(random, 2) ? types.inputs[0] : random_type(random);
    if (random_one_in(random, 3))
        types.output = &element_types[random_below(random, OUTPUT_FLOAT_COUNT)];
    return types;
}

static Layout random_layout(int64_t room, Random *random) {
    Shape whole = random_shape(room, random);
    Layout layout = {{whole, whole}, random_one_in(random, 6) ? ALL_AXES : random_bits(random)};
    if (whole.rank > 0 && random_one_in(random, 3)) {
        int64_t axis = random_below(random, whole.rank);
        return (Layout){{whole, SHAPE(whole.extents[axis])}, AXIS(axis)};
    }
    for (int i = 0; i < 2; i++)
        if (random_one_in(random, 3)) {
            Shape own = shape_broadcastable(&whole, random);
            /* A vector would lie along a lone reduced axis, whose extent may be another. */
            layout.shapes[i] = own.rank == 1 ? whole : own;
        }
    return layout;
}

/* Each test has seeds of its own, however many it draws. */
static uint64_t first_seed(int test) { return (uint64_t)test * 100000000; }

Test(binary_reduction, every_two_types_to_every_output_type) {
    enum { OUTPUTS = OUTPUT_FLOAT_COUNT + 2, PAIRS = ELEMENT_TYPE_COUNT * ELEMENT_TYPE_COUNT };
    const Layout layouts[] = {{{SHAPE(3, 71), SHAPE(3, 71)}, AXIS(1)},
                              {{SHAPE(19, 6), SHAPE(6)}, AXIS(1)},
                              {{SHAPE(9, 19), SHAPE(9, 19)}, AXIS(0)}};
    for (uint64_t seed = 0; seed < draw_count(PAIRS * OUTPUTS * COUNT_OF(layouts)); seed++) {
        Types types = {{&element_types[seed % ELEMENT_TYPE_COUNT],
                        &element_types[seed % PAIRS / ELEMENT_TYPE_COUNT]},
                       NULL};
        uint64_t output = seed / PAIRS % OUTPUTS;
        if (output <= OUTPUT_FLOAT_COUNT)
            types.output = output < OUTPUT_FLOAT_COUNT ? &element_types[output] : types.inputs[0];
        check_case(&types, &layouts[seed / PAIRS / OUTPUTS % COUNT_OF(layouts)], false, seed);
    }
}

static void check_small(int test, int64_t room, uint64_t draws) {
    for (uint64_t seed = first_seed(test); seed < first_seed(test) + thinned_draw_count(draws);
         seed++) {
        Random random = {seed};
        Types types = random_types(&random);
        Layout layout = random_layout(room, &random);
        check_case(&types, &layout, false, seed);
    }
}

Test(binary_reduction, tiny_tensors) { check_small(1, 200, 3000); }
Test(binary_reduction, small_tensors) { check_small(2, 12000, 400); }

enum { SAME_SHAPE, VECTOR, FEWER_ROWS, FEWER_COLUMNS, PARTNER_COUNT };

/* A compact matrix, with each way to broadcast another input to it. */
static Layout matrix_layout(int64_t rows, int64_t columns, int axis, int partner) {
    const Shape partners[] = {[SAME_SHAPE] = SHAPE(rows, columns),
                              [VECTOR] = SHAPE(axis ? columns : rows),
                              [FEWER_ROWS] = SHAPE(1, columns),
                              [FEWER_COLUMNS] = SHAPE(rows, 1)};
    return (Layout){{SHAPE(rows, columns), partners[partner]}, AXIS(axis)};
}

/* The loops have a shape for each of these. */
Test(binary_reduction, matrices_with_every_broadcast) {
    const int64_t sides[][2] = {{9, 531}, {70, 3},  {70, 8},   {41, 31}, {19, 150},
                                {601, 2}, {601, 5}, {2, 4500}, {4500, 1}};
    for (uint64_t draw = 0; draw < thinned_draw_count(8) * COUNT_OF(sides) * 2 * PARTNER_COUNT;
         draw++) {
        const int64_t *side = sides[draw / 2 / PARTNER_COUNT % COUNT_OF(sides)];
        uint64_t seed = first_seed(3) + draw;
        Types types = random_types(&(Random){seed});
        Layout layout =
            matrix_layout(side[0], side[1], (int)(draw % 2), (int)(draw / 2 % PARTNER_COUNT));
        check_case(&types, &layout, true, seed);
    }
}

/* These are split over threads. */
static void check_large(int test, int64_t rows, int64_t columns, int axis) {
    for (uint64_t draw = 0; draw < draw_count(2); draw++) {
        uint64_t seed = first_seed(test) + draw;
        Random random = {seed};
        Types types = random_types(&random);
        types.inputs[0] = type_named(random_one_in(&random, 2) ? "float32" : "float64");
        if (random_one_in(&random, 2))
            types.inputs[1] = types.inputs[0];
        Layout layout = matrix_layout(rows, columns, axis, (int)(draw % PARTNER_COUNT));
        check_case(&types, &layout, true, seed);
    }
}

Test(binary_reduction, large_whole) { check_large(4, 1, 300007, 1); }
Test(binary_reduction, large_rows) { check_large(5, 301, 1001, 1); }
Test(binary_reduction, large_short_rows) { check_large(6, 30011, 8, 1); }
Test(binary_reduction, large_columns) { check_large(7, 301, 1100, 0); }
Test(binary_reduction, large_thin_columns) { check_large(8, 60013, 5, 0); }
