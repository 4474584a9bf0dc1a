/* Seeded random reductions give the oracle's bits on every instruction set, at any thread count and
 * in any floating-point mode: in one call, and in chunks. */
#include "tests/backends/cpu/drawn_options.h"
#include "tests/support/calls.h"
#include "tests/support/draws.h"
#include "tests/support/oracle.h"

/* The seed also chooses the op. */
static void check_drawn_case(const ElementType *type, Shape shape, uint64_t axes, uint64_t seed) {
    const char *op = oracle_op_name((int)(seed % ORACLE_OP_COUNT));
    if (!oracle_takes_type(op, type))
        return;
    Random random = {~seed};
    TestTensor *input = test_tensor_any_layout(type, shape, &random);
    fill_slices(input, axes, random_data_kind(&random), &random);
    if (shape.rank > 0 && random_one_in(&random, 10))
        input->strides[random_below(&random, shape.rank)] = 0;
    check_with_drawn_options((Reduction){.op = op, .input = input, .axes = axes}, seed, &random);
    test_tensor_free(input);
}

/* Each test has seeds of its own, however many it draws. */
static uint64_t first_seed(int test) { return (uint64_t)test * 100000000; }

static void check_small(int test, int64_t room, uint64_t draws) {
    for (uint64_t seed = first_seed(test); seed < first_seed(test) + thinned_draw_count(draws);
         seed++) {
        Random random = {seed};
        const ElementType *type = random_type(&random);
        Shape shape = random_shape(room, &random);
        uint64_t axes = random_one_in(&random, 6) ? ALL_AXES : random_bits(&random);
        check_drawn_case(type, shape, axes, seed);
    }
}

Test(property, tiny_tensors) { check_small(0, 200, 20000); }
Test(property, small_tensors) { check_small(1, 12000, 2500); }

/* A step of 5 through the ops gives each test one of every few neighbours in the oracle's list. */
static void check_large(int test, Shape pattern, uint64_t axes) {
    for (uint64_t draw = 0; draw < draw_count(6); draw++) {
        uint64_t seed = first_seed(test) + 5 * draw;
        const ElementType *type = random_type(&(Random){seed});
        check_drawn_case(type, large_shape(pattern, type), axes, seed);
    }
}

Test(property, large_whole) { check_large(2, SHAPE(0), ALL_AXES); }
Test(property, large_few_rows) { check_large(3, SHAPE(3, 0), AXIS(1)); }
Test(property, large_rows) { check_large(4, SHAPE(0, 1001), AXIS(1)); }
Test(property, large_short_rows) { check_large(5, SHAPE(0, 8), AXIS(1)); }
Test(property, large_columns) { check_large(6, SHAPE(0, 1100), AXIS(0)); }
Test(property, large_thin_columns) { check_large(7, SHAPE(0, 5), AXIS(0)); }
Test(property, large_channels) { check_large(8, SHAPE(0, 6, 17, 20), AXIS(0) | AXIS(2) | AXIS(3)); }

/* Short slices leave the most rounding error, measured against the result. */
Test(property, logsumexp_keeps_its_bound_on_many_short_slices) {
    const DataKind kinds[] = {DATA_NORMAL, DATA_NEAR_ONE, DATA_SPREAD};
    for (uint64_t seed = 0; seed < draw_count(60); seed++) {
        Random random = {seed};
        TestTensor *input = test_tensor(type_named(seed % 2 ? "float32" : "float64"),
                                        SHAPE(2000, 2 + (int64_t)seed % 5));
        fill_slices(input, AXIS(1), kinds[seed % COUNT_OF(kinds)], &random);
        assert_matches_oracle(&(Reduction){.op = "logsumexp", .input = input, .axes = AXIS(1)},
                              NULL);
        test_tensor_free(input);
    }
}

/* A count of steps is as narrow as the lanes, so in rows of these lengths it wraps. */
TEST_EACH_ISA(property, long_rows_of_narrow_elements_lose_none) {
    SamebitsContext context = cpu_context(isa, 1);
    for (int64_t length = 1 << 13; length <= 1 << 16; length *= 2) {
        TestTensor *input = test_tensor(type_named("int8"), SHAPE(length + 1));
        for (int64_t i = 0; i <= length; i++)
            test_tensor_set(input, i, i == 0 ? 0 : 1 + (i == 1));
        const char *ops[] = {"min", "max", "minmax", "argmin", "count_nonzero"};
        for (int op = 0; op < COUNT_OF(ops); op++)
            assert_matches_oracle(&(Reduction){.op = ops[op], .input = input, .axes = ALL_AXES},
                                  &context);
        test_tensor_free(input);
    }
}
