/* Refusals of options, of output types and of elementwise operands. Each call must give the right
 * status, say what was wrong, and write nothing. */
#include "tests/support/calls.h"
#include "tests/support/kept.h"
#include "tests/support/oracle.h"

#include <math.h>

TestSuite(refused_options, .fini = free_kept_tensors);

/* Makes every tensor of a test. None may be written. */
static TestTensor *make(const char *type, Shape shape) {
    return keep(test_tensor(type_named(type), shape));
}

static SamebitsValue tensor(const char *type, Shape shape) {
    return TENSOR_VALUE(&make(type, shape)->dl);
}

/* All of its bytes are 0, so that a result made from it would show in unwritten memory. */
static SamebitsValue zeros(const char *type, Shape shape) {
    static uint64_t memory[64];
    TestTensor *made = make(type, shape);
    made->dl.data = memory;
    return TENSOR_VALUE(&made->dl);
}

static void assert_refused(const char *op, const SamebitsValue *arguments, int count,
                           SamebitsStatus wanted, const char *const *mentions) {
    SamebitsStatus status = samebits_call(samebits_op_find(op), NULL, arguments, count, NULL);
    cr_assert_eq(status, wanted, "%s: status %d, not %d: %s", op, status, wanted,
                 samebits_last_error());
    ASSERT_MENTIONS(samebits_last_error(), op, "wanted");
    assert_mentions(samebits_last_error(), mentions);
    for (int i = 0; kept_tensor_at(i); i++)
        cr_assert(test_tensor_is_unwritten(kept_tensor_at(i)));
}

/* A 4 x 8 input, then `axis` and `keepdims`. */
#define ROWS_OF(type) zeros(type, SHAPE(4, 8)), INT_VALUE(1), NONE_VALUE
#define OUT(type) tensor(type, SHAPE(4))

Test(refused_options, a_type_is_named_as_it_was_passed) {
    const SamebitsOp *max = samebits_op_find("max");
    const SamebitsValue x = zeros("float32", SHAPE(4));
    SamebitsNeeds needs = {.size = sizeof needs};
    cr_assert_eq(samebits_query(max, ARGUMENTS(x, DTYPE_VALUE(type_named("int8")->dlpack)), &needs),
                 SAMEBITS_ERROR_TYPE);
    cr_assert_str_eq(samebits_last_error(), "max: dtype is int8; wanted float32");
    assert_refused("max", ARGUMENTS(x, tensor("int8", SCALAR_SHAPE)),
                   REFUSAL(TYPE, "max: out has type int8; wanted float32"));
}

/* ---- where ---- */

static void assert_where_refused(SamebitsValue where, SamebitsStatus status,
                                 const char *const *mentions) {
    assert_refused("sum", ARGUMENTS(ROWS_OF("float32"), where, OUT("float32")), status, mentions);
}

Test(refused_options, where_that_is_no_bool_tensor) {
    assert_where_refused(BOOL_VALUE(1), REFUSAL(TYPE, "where is a bool", "tensor"));
    assert_where_refused(tensor("uint8", SHAPE(8)), REFUSAL(TYPE, "where", "uint8", "bool"));
}

Test(refused_options, where_that_does_not_broadcast_to_the_input) {
    assert_where_refused(tensor("bool", SHAPE(4)), REFUSAL(VALUE, "where", "[4]", "[4, 8]"));
    assert_where_refused(tensor("bool", SHAPE(1, 4, 8)), REFUSAL(VALUE, "where", "[1, 4, 8]"));
    assert_where_refused(tensor("bool", SHAPE(0, 8)), REFUSAL(VALUE, "where", "[0, 8]"));
}

Test(refused_options, where_on_another_device_or_without_data) {
    TestTensor *mask = make("bool", SHAPE(8));
    mask->dl.device.device_type = kDLCUDA;
    assert_where_refused(TENSOR_VALUE(&mask->dl), REFUSAL(VALUE, "where", "cuda:0", "cpu"));
    mask->dl.device.device_type = kDLCPU;
    mask->dl.data = NULL;
    assert_where_refused(TENSOR_VALUE(&mask->dl), REFUSAL(VALUE, "where", "null"));
}

Test(refused_options, where_that_the_output_overlaps) {
    SamebitsValue mask = tensor("bool", SHAPE(4));
    assert_refused("any",
                   ARGUMENTS(zeros("int8", SHAPE(4, 4)), INT_VALUE(1), NONE_VALUE, mask, mask),
                   REFUSAL(VALUE, "out overlaps where"));
}

Test(refused_options, where_without_initial_for_an_extreme) {
    const char *ops[] = {"max", "min", "nanmax", "nanmin"};
    SamebitsValue mask = tensor("bool", SHAPE(8));
    for (int i = 0; i < COUNT_OF(ops); i++)
        assert_refused(ops[i], ARGUMENTS(ROWS_OF("int8"), mask, OUT("int8")),
                       REFUSAL(VALUE, "where", "initial"));
    assert_refused("minmax", ARGUMENTS(ROWS_OF("int8"), mask, OUT("int8"), OUT("int8")),
                   REFUSAL(VALUE, "where", "initial"));
}

/* ---- initial, accumulate and correction ---- */

static void assert_initial_refused(const char *type, SamebitsValue initial, SamebitsStatus status,
                                   const char *const *mentions) {
    assert_refused("max", ARGUMENTS(ROWS_OF(type), NONE_VALUE, initial, OUT(type)), status,
                   mentions);
    ASSERT_MENTIONS(samebits_last_error(), "initial");
}

Test(refused_options, initial_that_is_no_number) {
    assert_initial_refused("float32", TEXT_VALUE("1,5"), REFUSAL(VALUE, "'1,5'"));
    assert_initial_refused("float32", TEXT_VALUE(NULL), REFUSAL(VALUE, "null"));
    assert_initial_refused("float32", tensor("float32", SHAPE(1)), REFUSAL(VALUE, "rank 1"));
    assert_initial_refused("float32", DTYPE_VALUE(type_named("int8")->dlpack),
                           REFUSAL(TYPE, "dtype", "number"));
    TestTensor *on_gpu = make("float32", SCALAR_SHAPE);
    on_gpu->dl.device.device_type = kDLCUDA;
    assert_initial_refused("float32", TENSOR_VALUE(&on_gpu->dl), REFUSAL(VALUE, "cuda"));
}

Test(refused_options, initial_that_the_outputs_type_cannot_hold) {
    assert_initial_refused("int8", INT_VALUE(128), REFUSAL(VALUE, "is 128", "int8", "-128 to 127"));
    assert_initial_refused("uint64", INT_VALUE(-1),
                           REFUSAL(VALUE, "is -1", "0 to 18446744073709551615"));
    assert_initial_refused("int32", FLOAT_VALUE(0.5), REFUSAL(VALUE, "is 0.5", "whole number"));
    assert_initial_refused("int32", FLOAT_VALUE(-INFINITY), REFUSAL(VALUE, "is -inf"));
    assert_initial_refused("bool", INT_VALUE(2), REFUSAL(VALUE, "is 2", "0 to 1"));
    assert_initial_refused("float8_e4m3fn", FLOAT_VALUE(-INFINITY), REFUSAL(VALUE, "-inf", "NaN"));
    assert_refused("sum", ARGUMENTS(ROWS_OF("int8"), NONE_VALUE, INT_VALUE(200), OUT("int8")),
                   REFUSAL(VALUE, "initial is 200"));
}

Test(refused_options, accumulate_that_is_no_flag) {
    assert_refused(
        "sum", ARGUMENTS(ROWS_OF("float32"), NONE_VALUE, NONE_VALUE, INT_VALUE(2), OUT("float32")),
        REFUSAL(VALUE, "accumulate is 2"));
    assert_refused(
        "sum",
        ARGUMENTS(ROWS_OF("float32"), NONE_VALUE, NONE_VALUE, TEXT_VALUE("true"), OUT("float32")),
        REFUSAL(TYPE, "accumulate", "text", "bool"));
}

Test(refused_options, initial_for_an_op_that_has_none) {
    assert_refused("mean", ARGUMENTS(ROWS_OF("float32"), NONE_VALUE, INT_VALUE(1), OUT("float32")),
                   REFUSAL(TYPE, "6 arguments", "[where], out"));
}

Test(refused_options, correction_that_is_negative_or_not_finite) {
    const struct {
        SamebitsValue value;
        const char *shown;
    } corrections[] = {{INT_VALUE(-1), "-1"},
                       {FLOAT_VALUE(-0x1p-1074), "e-324"},
                       {FLOAT_VALUE(NAN), "nan"},
                       {FLOAT_VALUE(INFINITY), "inf"},
                       {TEXT_VALUE("one"), "'one'"}};
    for (int i = 0; i < COUNT_OF(corrections); i++)
        assert_refused(
            "var", ARGUMENTS(ROWS_OF("float32"), NONE_VALUE, corrections[i].value, OUT("float32")),
            REFUSAL(VALUE, "correction", corrections[i].shown));
}

/* ---- Types and outputs ---- */

Test(refused_options, absmax_of_integers_and_the_types_that_have_kernels) {
    TestTensor *out = make("int32", SHAPE(4));
    cr_assert_eq(samebits_call(samebits_op_find("absmax"), NULL,
                               ARGUMENTS(ROWS_OF("int32"), TENSOR_VALUE(&out->dl)), NULL),
                 SAMEBITS_ERROR_TYPE);
    ASSERT_MENTIONS(samebits_last_error(), "absmax", "x of type int32", "float32");
    cr_assert(test_tensor_is_unwritten(out));
}

static void check_output_type(const char *op, const ElementType *input, const ElementType *output) {
    SamebitsValue arguments[5];
    int count = 0;
    while (count < oracle_input_count(op))
        arguments[count++] = zeros(input->name, SCALAR_SHAPE);
    if (oracle_reduces(op))
        arguments[count++] = NONE_VALUE; /* all axes, since there is no last one */
    for (int i = 0; i < oracle_output_count(op); i++)
        arguments[count++] = tensor(output->name, SCALAR_SHAPE);
    if (!oracle_allows_output(op, input, output))
        assert_refused(op, arguments, count, REFUSAL(TYPE, ": out", output->name));
    else if (samebits_call(samebits_op_find(op), NULL, arguments, count, NULL) != SAMEBITS_OK)
        cr_assert_fail("%s", samebits_last_error());
    free_kept_tensors();
}

Test(refused_options, exactly_the_output_types_that_an_op_does_not_offer) {
    for (int op = 0; op < oracle_total_count(); op++)
        for (int in = 0; in < ELEMENT_TYPE_COUNT; in++)
            for (int out = 0; out < ELEMENT_TYPE_COUNT; out++)
                if (oracle_takes_type(oracle_op_name(op), &element_types[in]))
                    check_output_type(oracle_op_name(op), &element_types[in], &element_types[out]);
}

Test(refused_options, a_bad_second_output_leaves_the_first_unwritten) {
    SamebitsValue first = OUT("int8");
    assert_refused("minmax", ARGUMENTS(ROWS_OF("int8"), first, first),
                   REFUSAL(VALUE, "out[1] overlaps out[0]"));
    assert_refused("minmax", ARGUMENTS(ROWS_OF("int8"), first, OUT("int16")),
                   REFUSAL(TYPE, "out[1]", "int16"));
    assert_refused("minmax", ARGUMENTS(ROWS_OF("int8"), first, tensor("int8", SHAPE(5))),
                   REFUSAL(VALUE, "out[1]", "[5]", "[4]"));
}

/* ---- Elementwise ops ---- */

#define VECTOR(type) zeros(type, SHAPE(4))

Test(refused_options, elementwise_shapes_that_do_not_broadcast) {
    assert_refused("maximum", ARGUMENTS(VECTOR("int8"), zeros("int8", SHAPE(2, 3)), OUT("int8")),
                   REFUSAL(VALUE, "x1 of shape [4]", "x2 of shape [2, 3]", "broadcast"));
    assert_refused("clip",
                   ARGUMENTS(VECTOR("int8"), INT_VALUE(0), zeros("int8", SHAPE(0)), OUT("int8")),
                   REFUSAL(VALUE, "max of shape [0]"));
    assert_refused("fmax", ARGUMENTS(VECTOR("int8"), VECTOR("int8"), tensor("int8", SHAPE(2, 4))),
                   REFUSAL(VALUE, "out", "[2, 4]", "[4]"));
}

Test(refused_options, elementwise_shapes_that_broadcast_to_too_many_elements) {
    TestTensor *column = make("int8", SHAPE(1, 1)), *row = make("int8", SHAPE(1));
    column->shape.extents[0] = row->shape.extents[0] = INT64_C(1) << 32;
    column->strides[0] = row->strides[0] = 0;
    assert_refused("fmin",
                   ARGUMENTS(TENSOR_VALUE(&column->dl), TENSOR_VALUE(&row->dl), OUT("int8")),
                   REFUSAL(VALUE, "2^42"));
}

Test(refused_options, elementwise_operands_of_two_types_or_devices) {
    assert_refused("minimum", ARGUMENTS(VECTOR("float32"), VECTOR("float64"), OUT("float32")),
                   REFUSAL(TYPE, "x2 has type float64", "float32"));
    assert_refused("minimum",
                   ARGUMENTS(VECTOR("float32"), zeros("float64", SCALAR_SHAPE), OUT("float32")),
                   REFUSAL(TYPE, "x2 has type float64", "float32"));
    TestTensor *on_gpu = make("float32", SHAPE(4));
    on_gpu->dl.device.device_type = kDLCUDA;
    assert_refused("minimum",
                   ARGUMENTS(VECTOR("float32"), TENSOR_VALUE(&on_gpu->dl), OUT("float32")),
                   REFUSAL(VALUE, "x2", "cuda:0", "cpu"));
}

Test(refused_options, elementwise_operands_that_are_missing_or_all_numbers) {
    assert_refused("clip", ARGUMENTS(VECTOR("int8"), INT_VALUE(0), OUT("int8")),
                   REFUSAL(TYPE, "3 arguments", "x, min, max, out"));
    assert_refused("clip", ARGUMENTS(VECTOR("int8"), NONE_VALUE, INT_VALUE(0), OUT("int8")),
                   REFUSAL(TYPE, "min is None"));
    assert_refused("fmax", ARGUMENTS(INT_VALUE(1), INT_VALUE(2), tensor("int64", SCALAR_SHAPE)),
                   REFUSAL(TYPE, "plain number", "tensor"));
}

Test(refused_options, elementwise_numbers_that_the_type_cannot_hold) {
    assert_refused("maximum", ARGUMENTS(VECTOR("uint8"), INT_VALUE(256), OUT("uint8")),
                   REFUSAL(VALUE, "x2 is 256", "0 to 255"));
    assert_refused("fmax", ARGUMENTS(FLOAT_VALUE(NAN), VECTOR("int64"), OUT("int64")),
                   REFUSAL(VALUE, "x1 is nan", "int64"));
    assert_refused("fmax", ARGUMENTS(VECTOR("int64"), FLOAT_VALUE(0x1p63), OUT("int64")),
                   REFUSAL(VALUE, "x2", "int64"));
    assert_refused(
        "clip",
        ARGUMENTS(VECTOR("float8_e4m3fn"), INT_VALUE(0), INT_VALUE(465), OUT("float8_e4m3fn")),
        REFUSAL(VALUE, "max is 465", "NaN"));
}

Test(refused_options, an_elementwise_output_that_is_not_exactly_in_place) {
    TestTensor *x = make("int32", SHAPE(3, 3));
    SamebitsValue input = TENSOR_VALUE(&x->dl);
    x->shape = SHAPE(2, 2);
    DLTensor shifted = x->dl, transposed = x->dl, first_row = x->dl;
    shifted.byte_offset = sizeof(int32_t);
    transposed.strides = (int64_t[]){1, 3};
    first_row.shape = (int64_t[]){1, 2};
    assert_refused("fmin", ARGUMENTS(input, INT_VALUE(INT32_MIN), TENSOR_VALUE(&shifted)),
                   REFUSAL(VALUE, "out overlaps x1"));
    assert_refused("fmax", ARGUMENTS(INT_VALUE(0), input, TENSOR_VALUE(&transposed)),
                   REFUSAL(VALUE, "out overlaps x2"));
    assert_refused("clip", ARGUMENTS(input, INT_VALUE(0), TENSOR_VALUE(&first_row), input),
                   REFUSAL(VALUE, "out overlaps max"));
}

Test(refused_options, a_reduction_in_place) {
    SamebitsValue x = tensor("float32", SCALAR_SHAPE);
    assert_refused("sum_abs", ARGUMENTS(x, x), REFUSAL(VALUE, "out overlaps x"));
}
