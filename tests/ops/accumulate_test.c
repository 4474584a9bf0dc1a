/* samebits_accumulate on the CPU. */
#include "tests/support/calls.h"

#include <math.h>
#include <mpfr.h>
#include <samebits/accumulate.h>

enum { ADDITIONS = 9, EXACT_BITS = 2200 };

static TestTensor *zeros(const char *type, Shape shape) {
    TestTensor *tensor = test_tensor(type_named(type), shape);
    for (int64_t i = 0; i < shape_count(&shape); i++)
        test_tensor_set(tensor, i, 0);
    return tensor;
}

typedef struct Sum {
    TestTensor *x, *levels, *refused;
} Sum;

static Sum sum_of(const ElementType *type, int64_t count) {
    return (Sum){zeros(type->name, SHAPE(count)),
                 zeros(type_is_float(type) ? "float64" : "int64", SHAPE(2, count)),
                 zeros("int32", SHAPE(1 + (count + 31) / 32))};
}

static void sum_free(Sum sum) {
    test_tensor_free(sum.x);
    test_tensor_free(sum.levels);
    test_tensor_free(sum.refused);
}

static SamebitsStatus add(Sum sum, const SamebitsContext *context) {
    return samebits_accumulate(context,
                               ARGUMENTS(TENSOR_VALUE(&sum.x->dl), TENSOR_VALUE(&sum.levels->dl),
                                         TENSOR_VALUE(&sum.refused->dl)));
}

static bool is_refused(Sum sum, int64_t i) {
    return test_tensor_get(sum.refused, 1 + i / 32) >> i % 32 & 1;
}

static void add_exactly(mpfr_t total, long double value) {
    MPFR_DECL_INIT(term, 64);
    mpfr_set_ld(term, value, MPFR_RNDN);
    mpfr_add(total, total, term, MPFR_RNDN);
}

/* Of any bits, so that many are refused. Returns how many were. */
static int check_type(const ElementType *type, int64_t count, const SamebitsContext *context) {
    Random random = {(uint64_t)count};
    Sum sum = sum_of(type, count);
    mpfr_t wanted[count], found;
    mpfr_init2(found, EXACT_BITS);
    for (int64_t i = 0; i < count; i++)
        mpfr_init2(wanted[i], EXACT_BITS), mpfr_set_zero(wanted[i], 1);
    int refusals = 0;
    for (int addition = 0; addition < ADDITIONS; addition++) {
        for (int64_t i = 0; i < count; i++)
            test_tensor_set(sum.x, i, random_bits(&random) & type_all_bits(type));
        cr_assert_eq(add(sum, context), SAMEBITS_OK, "%s", samebits_last_error());
        int before = refusals;
        for (int64_t i = 0; i < count; i++) {
            if (is_refused(sum, i))
                refusals++;
            else
                add_exactly(wanted[i], test_tensor_value(sum.x, i));
        }
        cr_assert_eq(test_tensor_get(sum.refused, 0), refusals > before);
        for (int64_t word = 0; word < sum.refused->shape.extents[0]; word++)
            test_tensor_set(sum.refused, word, 0);
    }
    for (int64_t i = 0; i < count; i++) {
        mpfr_set_ld(found, test_tensor_value(sum.levels, i), MPFR_RNDN);
        add_exactly(found,
                    ldexpl(test_tensor_value(sum.levels, count + i), type_is_float(type) ? 0 : 64));
        if (!mpfr_equal_p(found, wanted[i]) && !(mpfr_nan_p(found) && mpfr_nan_p(wanted[i])))
            cr_assert_fail("%s, element %jd of %jd", type->name, (intmax_t)i, (intmax_t)count);
        mpfr_clear(wanted[i]);
    }
    mpfr_clear(found);
    sum_free(sum);
    return refusals;
}

TEST_EACH_ISA(accumulate, the_levels_hold_all_that_is_not_refused) {
    SamebitsContext context = cpu_context(isa, 1);
    for (int i = 0; i < ELEMENT_TYPE_COUNT; i++) {
        const ElementType *type = &element_types[i];
        int refusals = 0;
        for (int64_t count = 1; count < 100; count += 7)
            refusals += check_type(type, count, &context);
        bool is_wide = type_is_float(type) && type_lowest_exponent(type) < -100;
        cr_assert_eq(refusals > 0, is_wide, "%s", type->name);
    }
}

TEST_EACH_ISA(accumulate, any_nan_leaves_the_same_bits) {
    enum { COUNT = 37 };
    SamebitsContext context = cpu_context(isa, 1);
    for (const ElementType *type = element_types; type_is_float(type); type++) {
        Sum sum = sum_of(type, COUNT);
        for (int64_t i = 0; i < COUNT; i++)
            test_tensor_set(sum.x, i, type_all_bits(type) >> i % 2);
        cr_assert_eq(add(sum, &context), SAMEBITS_OK);
        for (int64_t i = 0; i < COUNT; i++)
            cr_assert_eq(test_tensor_get(sum.levels, i), UINT64_C(0x7ff8) << 48, "%s", type->name);
        sum_free(sum);
    }
}

Test(accumulate, threads_mark_every_refusal) {
    enum { COUNT = 100003 };
    SamebitsContext context = cpu_context(NULL, 3);
    const ElementType *type = type_named("float32");
    Sum sum = sum_of(type, COUNT);
    for (int exponent = 100; exponent >= -100; exponent -= 100) {
        for (int64_t i = 0; i < COUNT; i++)
            test_tensor_set(sum.x, i, element_bits(type, ldexpl(1, i % 3 ? exponent : 0)));
        cr_assert_eq(add(sum, &context), SAMEBITS_OK);
        cr_assert_eq(test_tensor_get(sum.refused, 0), exponent < 0);
    }
    for (int64_t i = 0; i < COUNT; i++)
        if (is_refused(sum, i) != (i % 3 != 0) ||
            test_tensor_value(sum.levels, i) != (i % 3 ? 0x1p100L : 3))
            cr_assert_fail("element %jd", (intmax_t)i);
    sum_free(sum);
}

static void assert_refused(Sum sum, SamebitsStatus status, const char *const *parts) {
    cr_assert_eq(add(sum, NULL), status, "%s", parts[0]);
    assert_mentions(samebits_last_error(), parts);
}

Test(accumulate, refusals_write_nothing) {
    Sum sum = sum_of(type_named("float64"), 40), other = sum_of(type_named("int32"), 3);
    test_tensor_wipe(sum.levels);
    test_tensor_wipe(sum.refused);
    assert_refused((Sum){sum.x, other.levels, sum.refused}, REFUSAL(TYPE, "levels", "float64"));
    assert_refused((Sum){sum.x, sum.x, sum.refused}, REFUSAL(VALUE, "levels", "shape"));
    assert_refused((Sum){sum.x, sum.levels, other.refused}, REFUSAL(VALUE, "refused", "shape"));
    DLTensor x = sum.x->dl;
    sum.x->dl.strides = (int64_t[]){0};
    assert_refused(sum, REFUSAL(VALUE, "x", "compact"));
    sum.x->dl = x;
    sum.x->dl.data = sum.levels->dl.data;
    assert_refused(sum, REFUSAL(VALUE, "levels overlaps x"));
    sum.x->dl = x;
    sum.levels->dl.byte_offset++;
    assert_refused(sum, REFUSAL(VALUE, "levels", "multiple"));
    cr_assert_eq(samebits_accumulate(NULL, NULL, 3), SAMEBITS_ERROR_VALUE);
    cr_assert_eq(samebits_accumulate(NULL, ARGUMENTS(NONE_VALUE)), SAMEBITS_ERROR_TYPE);
    cr_assert(test_tensor_is_unwritten(sum.levels) && test_tensor_is_unwritten(sum.refused));
    sum_free(sum);
    sum_free(other);
}
