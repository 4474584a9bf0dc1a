/* samebits_fold: how it reads numbers, that it agrees with the oracle, and what it refuses. */
#include "tests/support/calls.h"
#include "tests/support/draws.h"
#include "tests/support/oracle.h"
#include "tests/support/setting.h"

#include <inttypes.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static SamebitsFolded folded = {.size = sizeof folded};

static SamebitsStatus fold(const char *op, const char *type, int operand_count,
                           const SamebitsValue *arguments, int count) {
    return samebits_fold(samebits_op_find(op), type_named(type)->dlpack, arguments, operand_count,
                         count, &folded);
}

/* ---- Reading ---- */

static const struct {
    const char *type, *text;
    uint64_t bits;
} readings[] = {
    {"float32", "NaN", 0x7fc00000},
    {"float32", "-nan", 0x7fc00000},
    {"float32", "-inf", 0xff800000},
    {"float32", "+Infinity", 0x7f800000},
    {"float32", "-0", 0x80000000},
    {"float32", " 1.5\n", 0x3fc00000},
    {"float32", "0.1", 0x3dcccccd},
    {"float32", "1e-45", 1},
    {"float32", "0x1p-149", 1},
    {"float32", "0x1p-150", 0},
    {"float32", "-0x1.00000000000000000000000000000001p-150", 0x80000001},
    {"float32", "-1e-99999", 0x80000000},
    {"float32", "1e99999", 0x7f800000},
    {"float32", "-1e99999", 0xff800000},
    /* Through any wider float, these would land on a tie and then go the wrong way. */
    {"float32", "16777217.00000000000000000000000000000000000001", 0x4b800001},
    {"float32", "16777218.99999999999999999999999999999999999999", 0x4b800001},
    {"float32", "-16777217.00000000000000000000000000000000000001", 0xcb800001},
    {"float64", "9007199254740993.0000000000000000000000000000001", 0x4340000000000001},
    {"float16", "65519.999999999999999999999999999999999999999", 0x7bff},
    {"bfloat16", "257.00000000000000000000000000000000000000001", 0x4381},
    {"float32", "16777217", 0x4b800000},
    {"float32", "16777219", 0x4b800002},
    {"float16", "65520", 0x7c00},
    {"float64", "2.4703282292062327e-324", 0},
    {"float64", "2.4703282292062328e-324", 1},
    {"float64", "1.7976931348623158e308", 0x7fefffffffffffff},
    {"float8_e4m3fn", "464", 0x7e},
    {"float8_e4m3fn", "-nan", 0x7f},
    {"float8_e5m2", "61440", 0x7c},
    {"uint64", "18446744073709551615", UINT64_MAX},
    {"uint64", "0xfffffffffffffffe", UINT64_MAX - 1},
    {"int64", "-9223372036854775808", UINT64_C(1) << 63},
    {"int64", "9007199254740993", 9007199254740993},
    {"int8", "-1.28e2", 0x80},
    {"uint8", "010", 10},
    {"uint8", "-0", 0},
    {"bool", "True", 1},
    {"bool", "false", 0},
};

static void assert_reads(const char *type, SamebitsValue value, uint64_t bits) {
    for (const Setting *setting = settings; setting < settings + SETTING_COUNT; setting++) {
        setting_enter(setting);
        SamebitsStatus status = fold("max", type, 1, ARGUMENTS(value, NONE_VALUE));
        setting_leave(setting);
        cr_assert_eq(status, SAMEBITS_OK, "%s", samebits_last_error());
        cr_assert_eq(folded.bits[0], bits, "%s: %" PRIx64 ", not %" PRIx64, type, folded.bits[0],
                     bits);
    }
}

static void assert_all_readings(void) {
    for (int i = 0; i < COUNT_OF(readings); i++)
        assert_reads(readings[i].type, TEXT_VALUE(readings[i].text), readings[i].bits);
}

Test(folding, reads_text_with_one_rounding_in_any_mode) { assert_all_readings(); }

Test(folding, reads_text_alike_where_the_decimal_mark_is_a_comma) {
    setenv("LOCPATH", SAMEBITS_BUILD_DIR "/tests/locales", 1);
    if (!setlocale(LC_ALL, "de_DE"))
        cr_skip_test("the build could not make the locale de_DE");
    cr_assert_str_eq(localeconv()->decimal_point, ",");
    assert_all_readings();
    cr_assert_eq(fold("max", "float32", 1, ARGUMENTS(TEXT_VALUE("1,5"), NONE_VALUE)),
                 SAMEBITS_ERROR_VALUE);
    cr_assert_str_eq(localeconv()->decimal_point, ",");
}

Test(folding, rounds_other_numbers_once_too) {
    assert_reads("int64", INT_VALUE(INT64_MAX), INT64_MAX);
    assert_reads("float32", INT_VALUE((INT64_C(1) << 60) + (INT64_C(1) << 36) + 1), 0x5d800001);
    assert_reads("float16", FLOAT_VALUE(2049 + 0x1p-40), 0x6801);
    assert_reads("float64", FLOAT_VALUE(-0x1p-1074), 0x8000000000000001);
    assert_reads("uint64", FLOAT_VALUE(0x1p63), UINT64_C(1) << 63);
    assert_reads("float32", BOOL_VALUE(1), 0x3f800000);
}

/* ---- Results ---- */

static void assert_folds_as_the_oracle(const char *op, const TestTensor *operands) {
    enum { MOST = 16 };
    int count = (int)operands->shape.extents[0];
    long double values[MOST];
    char texts[MOST][64];
    SamebitsValue arguments[MOST + MOST_OUTPUTS] = {0};
    for (int i = 0; i < count; i++) {
        snprintf(texts[i], sizeof texts[i], "%La", values[i] = test_tensor_value(operands, i));
        arguments[i] = TEXT_VALUE(texts[i]);
    }
    if (fold(op, operands->type->name, count, arguments, count + oracle_output_count(op)) !=
        SAMEBITS_OK)
        cr_assert_fail("%s", samebits_last_error());
    Reduction reduction = {.op = op, .input = operands, .axes = ALL_AXES};
    TestTensor *halves[2] = {0};
    if (oracle_binary_reduction(op)) {
        reduction.input = halves[0] = test_vector(operands->type, count / 2, values);
        reduction.second_input = halves[1] =
            test_vector(operands->type, count / 2, values + count / 2);
    }
    const ElementType *type = oracle_output_type(&reduction);
    for (int i = 0; i < oracle_output_count(op); i++) {
        TestTensor *output = oracle_reduces(op) ? expected_output(&reduction, i) : NULL;
        uint64_t bits =
            output ? test_tensor_get(output, 0) : element_bits(type, oracle_map(op, values, type));
        test_tensor_free(output);
        if (folded.bits[i] != bits ||
            memcmp(&folded.dtype, &type->dlpack, sizeof folded.dtype) != 0)
            cr_assert_fail("%s: %" PRIx64 ", not %" PRIx64, reduction_text(&reduction),
                           folded.bits[i], bits);
    }
    test_tensor_free(halves[0]);
    test_tensor_free(halves[1]);
}

Test(folding, gives_the_oracles_bits) {
    for (uint64_t seed = 0; seed < draw_count(10000); seed++) {
        Random random = {seed};
        const char *op = oracle_op_name((int)(seed % (uint64_t)oracle_total_count()));
        int64_t count =
            oracle_input_count(op) * (oracle_reduces(op) ? 1 + random_below(&random, 8) : 1);
        TestTensor *operands = test_tensor(random_type(&random), SHAPE(count));
        fill_slices(operands, ALL_AXES, random_data_kind(&random), &random);
        if (oracle_takes_type(op, operands->type))
            assert_folds_as_the_oracle(op, operands);
        test_tensor_free(operands);
    }
}

Test(folding, takes_options_an_output_type_and_no_operands) {
    SamebitsValue none = NONE_VALUE, one = INT_VALUE(1),
                  float16 = DTYPE_VALUE(type_named("float16")->dlpack);
    cr_assert_eq(
        fold("var", "int8", 2, ARGUMENTS(one, INT_VALUE(3), none, none, none, one, float16)),
        SAMEBITS_OK);
    cr_assert(folded.dtype.bits == 16 && folded.bits[0] == 0x4000);
    cr_assert_eq(fold("argmax", "int8", 2, ARGUMENTS(one, one, none, one, one, none)), SAMEBITS_OK);
    cr_assert_eq(folded.bits[0], 1);
    cr_assert_eq(fold("prod", "float16", 0, ARGUMENTS(none)), SAMEBITS_OK);
    cr_assert_eq(folded.bits[0], 0x3c00);
    cr_assert_eq(fold("vecdot", "int8", 2,
                      ARGUMENTS(INT_VALUE(2), INT_VALUE(3), none, none, none, one, float16)),
                 SAMEBITS_OK);
    cr_assert_eq(folded.bits[0], 0x4700);
    cr_assert_eq(fold("vecdot", "float16", 0, ARGUMENTS(none)), SAMEBITS_OK);
    cr_assert_eq(folded.bits[0], 0);
}

/* ---- Refusals ---- */

static void assert_refused(const char *op, const char *type, int operand_count,
                           const SamebitsValue *arguments, int count, SamebitsStatus wanted,
                           const char *const *mentions) {
    folded.bits[0] = UNWRITTEN_BYTE;
    SamebitsStatus status = fold(op, type, operand_count, arguments, count);
    cr_assert_eq(status, wanted, "status %d, not %d, for %s: %s", status, wanted, *mentions,
                 samebits_last_error());
    ASSERT_MENTIONS(samebits_last_error(), op, "wanted");
    assert_mentions(samebits_last_error(), mentions);
    cr_assert_eq(folded.bits[0], UNWRITTEN_BYTE);
}

static void assert_text_refused(const char *type, const char *text, const char *reason) {
    assert_refused("fmax", type, 2, ARGUMENTS(INT_VALUE(0), TEXT_VALUE(text), NONE_VALUE),
                   REFUSAL(VALUE, text, "value 2", reason));
}

Test(folding, refuses_text_that_is_no_number) {
    const char *texts[] = {"",      " ",  "-",  "1 2",     "1.5f",   "1,000",
                           "1_000", "1e", "0x", "infinit", "truely", "\u22121"};
    for (int i = 0; i < COUNT_OF(texts); i++)
        assert_text_refused("float32", texts[i], "such as");
}

Test(folding, refuses_what_the_type_cannot_hold) {
    const char *for_uint64[] = {"18446744073709551616",
                                "18446744073709551615.5",
                                "-1",
                                "1e-99999",
                                "1e99999",
                                "nan",
                                "inf",
                                "1.0000000000000000000000000000000000000001"};
    for (int i = 0; i < COUNT_OF(for_uint64); i++)
        assert_text_refused("uint64", for_uint64[i], "cannot hold");
    assert_text_refused("int64", "9223372036854775808", "cannot hold");
    assert_text_refused("int64", "-9223372036854775809", "cannot hold");
    assert_text_refused("float8_e4m3fn", "464.00000000000000000000000000000000000001", "NaN");
    assert_text_refused("float8_e4m3fn", "-inf", "NaN");
}

Test(folding, refuses_wrong_counts_and_kinds) {
    SamebitsValue none = NONE_VALUE, one = INT_VALUE(1);
    assert_refused("clip", "int8", 2, ARGUMENTS(one, one, none),
                   REFUSAL(TYPE, "2 values", "wanted 3"));
    assert_refused("vecdot", "int8", 3, ARGUMENTS(one, one, one, none),
                   REFUSAL(TYPE, "3 values", "each of the 2 inputs"));
    assert_refused("exp", "float32", 2, ARGUMENTS(one, one, none),
                   REFUSAL(TYPE, "2 values", "wanted 1"));
    assert_refused("sum", "int8", 2, ARGUMENTS(one, one), REFUSAL(TYPE, "2 arguments"));
    assert_refused("sum", "int8", -1, ARGUMENTS(none), REFUSAL(TYPE, "-1"));
    assert_refused("any", "int8", 1, ARGUMENTS(one, none, none, none, none, none),
                   REFUSAL(TYPE, "up to 3 options"));
    assert_refused("sum", "int8", 1, ARGUMENTS(none, none), REFUSAL(TYPE, "value 1 is None"));
    assert_refused("sum", "int8", 1, ARGUMENTS(one, one), REFUSAL(TYPE, "out", "None or a dtype"));
    assert_refused("max", "int8", 0, ARGUMENTS(none), REFUSAL(VALUE, "empty"));
}

Test(folding, refuses_options_that_need_tensors) {
    SamebitsValue none = NONE_VALUE, one = INT_VALUE(1);
    assert_refused("sum", "int8", 1, ARGUMENTS(one, none, none, none, none, one, none),
                   REFUSAL(VALUE, "accumulate", "initial"));
    TestTensor *no_axes = test_tensor(type_named("int64"), SHAPE(0));
    assert_refused("sum", "int8", 2, ARGUMENTS(one, one, TENSOR_VALUE(&no_axes->dl), none),
                   REFUSAL(VALUE, "axis", "2 results"));
    test_tensor_free(no_axes);
}

Test(folding, refuses_null_pointers_a_short_result_and_an_unknown_type) {
    const SamebitsOp *sum = samebits_op_find("sum");
    DLDataType int8 = type_named("int8")->dlpack, complex64 = {kDLComplex, 64, 1};
    cr_assert_eq(samebits_fold(NULL, int8, &NONE_VALUE, 0, 1, &folded), SAMEBITS_ERROR_VALUE);
    ASSERT_MENTIONS(samebits_last_error(), "op is a null");
    cr_assert_eq(samebits_fold(sum, int8, NULL, 0, 1, &folded), SAMEBITS_ERROR_VALUE);
    ASSERT_MENTIONS(samebits_last_error(), "arguments is a null");
    cr_assert_eq(samebits_fold(sum, complex64, &NONE_VALUE, 0, 1, &folded), SAMEBITS_ERROR_TYPE);
    ASSERT_MENTIONS(samebits_last_error(), "sum", "complex64");
    cr_assert_eq(samebits_fold(sum, int8, &NONE_VALUE, 0, 1, NULL), SAMEBITS_ERROR_VALUE);
    folded.size--;
    assert_refused("sum", "int8", 0, ARGUMENTS(NONE_VALUE), REFUSAL(VALUE, "folded", "size"));
}
