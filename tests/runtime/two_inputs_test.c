/* How a reduction of two inputs lines them up, what it refuses, and values worked out by hand. */
#include "tests/support/kept.h"
#include "tests/support/states.h"

#include <math.h>
#include <string.h>

TestSuite(two_inputs, .fini = free_kept_tensors);

#define VALUES(...)                                                                                \
    COUNT_OF(((long double[]){__VA_ARGS__})), (long double[]) { __VA_ARGS__ }

static SamebitsValue vector(const char *type, int count, const long double *values) {
    return TENSOR_VALUE(&keep(test_vector(type_named(type), count, values))->dl);
}

/* 1, 2, 3 and so on, in row-major order. */
static SamebitsValue counting(Shape shape) {
    TestTensor *tensor = keep(test_tensor(type_named("float32"), shape));
    for (int64_t i = 0; i < shape_count(&shape); i++)
        test_tensor_set(tensor, i, element_bits(tensor->type, (long double)i + 1));
    return TENSOR_VALUE(&tensor->dl);
}

static SamebitsStatus call(const SamebitsValue *given, int count, TestTensor *out) {
    SamebitsValue arguments[8];
    memcpy(arguments, given, sizeof *given * (size_t)count);
    arguments[count] = TENSOR_VALUE(&out->dl);
    return samebits_call(samebits_op_find("vecdot"), NULL, arguments, count + 1, NULL);
}

static void assert_gives(const SamebitsValue *given, int count, const char *type, Shape shape,
                         int value_count, const long double *values) {
    TestTensor *out = keep(test_tensor(type_named(type), shape));
    cr_assert_eq(call(given, count, out), SAMEBITS_OK, "%s", samebits_last_error());
    for (int i = 0; i < value_count; i++)
        cr_assert_eq(test_tensor_get(out, i), element_bits(out->type, values[i]),
                     "element %d is %La, not %La", i, test_tensor_value(out, i), values[i]);
}

static void assert_refused(const SamebitsValue *given, int count, SamebitsStatus wanted,
                           const char *const *mentions) {
    TestTensor *out = keep(test_tensor(type_named("float32"), SHAPE(2)));
    cr_assert_eq(call(given, count, out), wanted, "%s: %s", *mentions, samebits_last_error());
    ASSERT_MENTIONS(samebits_last_error(), "vecdot");
    assert_mentions(samebits_last_error(), mentions);
    cr_assert(test_tensor_is_unwritten(out));
}

Test(two_inputs, an_axis_left_out_is_the_last_and_none_is_all) {
    SamebitsValue x = counting(SHAPE(2, 3));
    assert_gives(ARGUMENTS(x, x), "float32", SHAPE(2), VALUES(14, 77));
    assert_gives(ARGUMENTS(x, x, NONE_VALUE), "float32", SCALAR_SHAPE, VALUES(91));
    SamebitsNeeds needs = {.size = sizeof needs};
    const SamebitsValue none = NONE_VALUE;
    cr_assert_eq(samebits_partial_query(samebits_op_find("vecdot"),
                                        ARGUMENTS(x, x, none, none, none, none), &needs),
                 SAMEBITS_OK, "%s", samebits_last_error());
    cr_assert(needs.rank == 2 && needs.shape[0] == 2);
}

Test(two_inputs, a_vector_lies_along_a_lone_axis_and_else_along_the_last) {
    SamebitsValue square = counting(SHAPE(2, 2)), weights = vector("int8", VALUES(1, 10));
    assert_gives(ARGUMENTS(square, weights, INT_VALUE(0)), "float32", SHAPE(2), VALUES(31, 42));
    assert_gives(ARGUMENTS(weights, square, INT_VALUE(-2)), "float32", SHAPE(2), VALUES(31, 42));
    assert_gives(ARGUMENTS(square, weights, INT_VALUE(1)), "float32", SHAPE(2), VALUES(21, 43));
    assert_gives(ARGUMENTS(square, weights, NONE_VALUE), "float32", SCALAR_SHAPE, VALUES(64));
    assert_gives(ARGUMENTS(counting(SHAPE(1, 2, 2)), weights, INT_VALUE(1), BOOL_VALUE(1)),
                 "float32", SHAPE(1, 1, 2), VALUES(31, 42));
}

Test(two_inputs, inputs_of_unequal_rank_need_negative_axes_or_all) {
    SamebitsValue cube = counting(SHAPE(2, 1, 2)), row = counting(SHAPE(1, 2));
    assert_gives(ARGUMENTS(cube, row, INT_VALUE(-1)), "float32", SHAPE(2, 1), VALUES(5, 11));
    assert_gives(ARGUMENTS(cube, row, vector("int64", VALUES(0, 1, 2))), "float32", SCALAR_SHAPE,
                 VALUES(16));
    assert_refused(ARGUMENTS(cube, row, INT_VALUE(2)),
                   REFUSAL(VALUE, "x2 has rank 2", "x1 has rank 3", "negative"));
    assert_refused(ARGUMENTS(counting(SHAPE(2)), cube, vector("int64", VALUES(1, -1))),
                   REFUSAL(VALUE, "x1 has rank 1", "negative"));
}

Test(two_inputs, shapes_that_do_not_fit_are_refused) {
    SamebitsValue x = counting(SHAPE(2, 3)), none = NONE_VALUE, scalar = counting(SCALAR_SHAPE);
    assert_refused(ARGUMENTS(x, counting(SHAPE(2, 4))),
                   REFUSAL(VALUE, "[2, 3]", "[2, 4]", "broadcast"));
    assert_refused(ARGUMENTS(x, counting(SHAPE(3)), INT_VALUE(0)),
                   REFUSAL(VALUE, "x2 has 3 elements", "axis 0 of x1", "[2, 3]"));
    assert_refused(ARGUMENTS(x, x, INT_VALUE(2)), REFUSAL(VALUE, "axis", "2"));
    assert_refused(ARGUMENTS(scalar, scalar), REFUSAL(VALUE, "axis", "-1"));
    assert_refused(ARGUMENTS(x, x, INT_VALUE(0)), REFUSAL(VALUE, "out", "[2]", "[3]"));
    assert_refused(ARGUMENTS(x, x, INT_VALUE(1), none, vector("bool", VALUES(1, 1))),
                   REFUSAL(VALUE, "where", "[2]", "[2, 3]"));
}

Test(two_inputs, each_must_be_a_tensor_on_one_device_and_apart_from_the_output) {
    SamebitsValue x = counting(SHAPE(2, 3));
    assert_refused(ARGUMENTS(x), REFUSAL(TYPE, "2 arguments"));
    assert_refused(ARGUMENTS(x, INT_VALUE(2)), REFUSAL(TYPE, "x2", "tensor"));
    DLTensor elsewhere = *x.as.tensor;
    elsewhere.device.device_type = kDLCUDA;
    assert_refused(ARGUMENTS(x, TENSOR_VALUE(&elsewhere)), REFUSAL(VALUE, "x2", "cuda", "cpu"));
    TestTensor *both = keep(test_tensor(type_named("float32"), SHAPE(2)));
    cr_assert_eq(call(ARGUMENTS(counting(SHAPE(2, 2)), TENSOR_VALUE(&both->dl)), both),
                 SAMEBITS_ERROR_VALUE);
    ASSERT_MENTIONS(samebits_last_error(), "out overlaps x2");
}

Test(two_inputs, a_broadcast_past_the_limit_of_elements_is_refused) {
    TestTensor *x1 = keep(test_tensor(type_named("float32"), SHAPE(1, 1))),
               *x2 = keep(test_tensor_like(x1));
    x1->shape.extents[0] = x2->shape.extents[1] = INT64_C(1) << 22;
    x1->strides[0] = x2->strides[1] = 0;
    assert_refused(ARGUMENTS(TENSOR_VALUE(&x1->dl), TENSOR_VALUE(&x2->dl)), REFUSAL(VALUE, "2^42"));
}

Test(two_inputs, the_result_has_the_promoted_type) {
    const char *const rules[][3] = {
        {"float32", "float64", "float64"},  {"float16", "bfloat16", "float32"},
        {"float16", "int64", "float16"},    {"float8_e5m2", "float8_e4m3fn", "float32"},
        {"float8_e5m2", "int8", "float32"}, {"float8_e5m2", "bfloat16", "bfloat16"},
        {"int8", "int8", "int64"},          {"int8", "uint64", "int64"},
        {"uint8", "uint32", "uint64"},      {"bool", "uint8", "int64"}};
    for (int i = 0; i < COUNT_OF(rules); i++) {
        SamebitsNeeds needs = {.size = sizeof needs};
        SamebitsValue x1 = vector(rules[i][0], VALUES(1)), x2 = vector(rules[i][1], VALUES(1));
        cr_assert_eq(
            samebits_query(samebits_op_find("vecdot"), ARGUMENTS(x1, x2, NONE_VALUE), &needs),
            SAMEBITS_OK);
        cr_assert_arr_eq(&needs.dtype, &type_named(rules[i][2])->dlpack, sizeof needs.dtype,
                         "%s with %s", rules[i][0], rules[i][1]);
    }
}

#define ASSERT_DOT(x1, x2, type, result)                                                           \
    assert_gives(ARGUMENTS(x1, x2), type, SCALAR_SHAPE, VALUES(result))

Test(two_inputs, products_are_exact_beyond_the_range_of_float64) {
    ASSERT_DOT(vector("float64", VALUES(0x1p1000, 0x1p1000, 3)),
               vector("float64", VALUES(0x1p1000, -0x1p1000, 1)), "float64", 3);
    ASSERT_DOT(vector("float64", VALUES(0x1p-1074, 0x1p-1074)),
               vector("float64", VALUES(0.5, 0x1p-1074)), "float64", 0x1p-1074);
    ASSERT_DOT(vector("float64", VALUES(0x1p-600)), vector("float64", VALUES(-0x1p-600)), "float64",
               -0.0);
    ASSERT_DOT(vector("float64", VALUES(0x1p1000, 1)),
               vector("float64", VALUES(0x1p1000, -INFINITY)), "float64", -INFINITY);
}

Test(two_inputs, zeros_and_infinities) {
    ASSERT_DOT(vector("float32", VALUES(0, 1)), vector("float32", VALUES(INFINITY, 1)), "float32",
               NAN);
    ASSERT_DOT(vector("int64", VALUES(0)), vector("float32", VALUES(INFINITY)), "float32", NAN);
    ASSERT_DOT(vector("float32", VALUES(1, -1)), vector("float32", VALUES(INFINITY, INFINITY)),
               "float32", NAN);
    ASSERT_DOT(vector("float32", VALUES(-0.0)), vector("float32", VALUES(1)), "float32", 0);
}

Test(two_inputs, integers_keep_all_64_bits) {
    SamebitsValue large = vector("int64", VALUES(0x1p62L + 1, -0x1p62L));
    ASSERT_DOT(large, vector("float32", VALUES(3, 3)), "float32", 3);
    ASSERT_DOT(large, vector("float32", VALUES(INFINITY, 1)), "float32", INFINITY);
    ASSERT_DOT(large, vector("int8", VALUES(4, 0)), "int64", 4);
    ASSERT_DOT(vector("uint64", VALUES(0x1p64L - 1)), vector("int8", VALUES(-1)), "float64",
               -0x1p64);
}
