/* What a normalisation gives for a few inputs that can be worked by hand, and what it refuses. */
#include "tests/support/calls.h"
#include "tests/support/kept.h"
#include "tests/support/normalisation.h"

#include <math.h>
#include <string.h>

TestSuite(normalisation, .fini = free_kept_tensors);

#define VECTOR(...)                                                                                \
    keep(test_vector(type_named("float32"), COUNT_OF(((long double[]){__VA_ARGS__})),              \
                     (long double[]){__VA_ARGS__}))

/* The library and the steps must both give `expected`. */
static void assert_gives(NormalisationCall call, TestTensor *expected) {
    for (int64_t i = 0; i < shape_count(&expected->shape); i++)
        if (isnan(test_tensor_value(expected, i)))
            test_tensor_set(expected, i, type_output_nan(expected->type));
    call.axes = ALL_AXES;
    TestTensor *output = test_tensor_like(expected);
    assert_normalisation_gives(&call, output, expected, 0);
    assert_normalisation_has_its_steps(&call, output, 0);
    test_tensor_free(output);
    free_kept_tensors();
}

#define CALL(name, ...) ((NormalisationCall){.op = #name, .x = __VA_ARGS__})

Test(normalisation, softmax_by_hand) {
    assert_gives(CALL(softmax, VECTOR(3, 3, -INFINITY, 3, 3)), VECTOR(0.25, 0.25, 0, 0.25, 0.25));
    assert_gives(CALL(softmax, VECTOR(0x1p127, -0x1p127)), VECTOR(1, 0));
    assert_gives(CALL(softmax, VECTOR(0, -103.5)), VECTOR(1, 0x1p-149));
    assert_gives(CALL(log_softmax, VECTOR(5, 5)), VECTOR(-0x1.62e43p-1, -0x1.62e43p-1));
    assert_gives(CALL(log_softmax, VECTOR(1, -INFINITY, -999)), VECTOR(0, -INFINITY, -1000));
}

Test(normalisation, a_softmax_slice_with_nan_or_infinity_or_nothing_else_is_nan) {
    for (int op = 0; op < 2; op++) {
        const long double slices[][2] = {{1, NAN}, {1, INFINITY}, {-INFINITY, -INFINITY}};
        for (int i = 0; i < COUNT_OF(slices); i++)
            assert_gives((NormalisationCall){normalisation_names[op],
                                             .x = VECTOR(slices[i][0], slices[i][1])},
                         VECTOR(NAN, NAN));
    }
}

Test(normalisation, norms_by_hand) {
    assert_gives(CALL(layer_norm, VECTOR(1, 5)), VECTOR(-1, 1));
    assert_gives(CALL(layer_norm, VECTOR(1, 5), .eps = 12), VECTOR(-0.5, 0.5));
    assert_gives(CALL(layer_norm, VECTOR(1, 5), .weight = VECTOR(3, 4), .bias = VECTOR(10)),
                 VECTOR(7, 14));
    assert_gives(CALL(layer_norm, VECTOR(7, 7), .eps = 1), VECTOR(0, 0));
    assert_gives(CALL(layer_norm, VECTOR(7, 7)), VECTOR(NAN, NAN));
    assert_gives(CALL(layer_norm, VECTOR(7, INFINITY), .eps = 1), VECTOR(NAN, NAN));
    assert_gives(CALL(rms_norm, VECTOR(-0.0, 4, 0, 0), .weight = VECTOR(3)), VECTOR(-0.0, 6, 0, 0));
    assert_gives(CALL(rms_norm, VECTOR(0x1p127, -0x1p127)), VECTOR(1, -1));
    assert_gives(CALL(rms_norm, VECTOR(-3, INFINITY)), VECTOR(-0.0, NAN));
    assert_gives(CALL(rms_norm, VECTOR(0x1p-149, 0x1p-149)), VECTOR(INFINITY, INFINITY));
}

/* (1 + 2^-12)^2 is 1 + 2^-11 + 2^-24, and rounding it drops the last term. */
Test(normalisation, the_weight_and_the_bias_are_not_fused) {
    assert_gives(CALL(layer_norm, VECTOR(-1 - 0x1p-12, 1 + 0x1p-12), .weight = VECTOR(1 + 0x1p-12),
                      .bias = VECTOR(-1), .eps = 3 - 0x1p-11 - 0x1p-24),
                 VECTOR(-1.5 - 0x1p-12, -0.5 + 0x1p-12));
}

/* r is 2^-150, halfway between 0 and the least subnormal, where the sum under the root is 2^300. */
Test(normalisation, the_only_exact_tie_of_r_rounds_to_even) {
    const double eps = 0x1p300 - 0x1p250;
    assert_gives(CALL(rms_norm, VECTOR(0x1p125), .eps = eps), VECTOR(0));
    assert_gives(CALL(rms_norm, VECTOR(0x1p125), .eps = nextafter(eps, 0)), VECTOR(0x1p-24));
}

static TestTensor *ones(const char *type, Shape shape) {
    TestTensor *tensor = keep(test_tensor(type_named(type), shape));
    for (int64_t i = 0; i < shape_count(&shape); i++)
        test_tensor_set(tensor, i, element_bits(tensor->type, 1));
    return tensor;
}

static TestTensor *unwritten(const char *type, Shape shape) {
    return keep(test_tensor(type_named(type), shape));
}

Test(normalisation, the_last_axis_and_an_eps_of_1e_5_are_the_defaults) {
    TestTensor *x = unwritten("float32", SHAPE(2, 3));
    for (int i = 0; i < 6; i++)
        test_tensor_set(x, i, element_bits(x->type, 0.001L * i * i));
    for (int op = 0; op < NORMALISATION_COUNT; op++) {
        const NormalisationCall call = {normalisation_names[op], x, AXIS(1), .eps = 1e-5};
        TestTensor *expected = keep(stepwise_output(&call, x->type));
        TestTensor *output = keep(test_tensor_like(expected));
        cr_assert_eq(samebits_call(samebits_op_find(call.op), NULL,
                                   ARGUMENTS(TENSOR_VALUE(&x->dl), TENSOR_VALUE(&output->dl)),
                                   NULL),
                     SAMEBITS_OK, "%s", samebits_last_error());
        cr_assert_arr_eq(output->memory, expected->memory, expected->memory_bytes, "%s", call.op);
    }
}

Test(normalisation, rank_0_is_one_slice_and_an_empty_tensor_has_no_results) {
    const Shape shapes[] = {SCALAR_SHAPE, SHAPE(0), SHAPE(3, 0), SHAPE(0, 3)};
    for (int op = 0; op < NORMALISATION_COUNT; op++) {
        for (int i = 0; i < COUNT_OF(shapes); i++) {
            TestTensor *x = ones("bfloat16", shapes[i]);
            NormalisationCall call = {normalisation_names[op], x, ALL_AXES, x, x, 3};
            if (shapes[i].rank > 0)
                call.axes = AXIS(shapes[i].rank - 1);
            assert_normalisation_has_its_steps(&call, unwritten("float16", shapes[i]), 0);
        }
        free_kept_tensors();
    }
}

/* ---- Refusals ---- */

static void assert_refused(NormalisationCall call, TestTensor *output, SamebitsStatus wanted,
                           const char *const *mentions) {
    TestTensor *before = test_tensor_like(output);
    memcpy(before->memory, output->memory, output->memory_bytes);
    call.axes = call.axes ? call.axes : AXIS(1);
    const SamebitsStatus status = call_normalisation(&call, NULL, output);
    cr_assert_eq(status, wanted, "status %d, not %d: %s", status, wanted, samebits_last_error());
    ASSERT_MENTIONS(samebits_last_error(), call.op);
    assert_mentions(samebits_last_error(), mentions);
    cr_assert_arr_eq(output->memory, before->memory, output->memory_bytes);
    test_tensor_free(before);
}

#define MATRIX SHAPE(4, 8)

Test(normalisation, other_types_are_refused_by_name) {
    for (int type = NORMALISED_TYPE_COUNT; type < ELEMENT_TYPE_COUNT; type++) {
        const char *name = element_types[type].name;
        TestTensor *x = ones("float32", MATRIX), *other = ones(name, MATRIX);
        TestTensor *out = unwritten("float32", MATRIX);
        for (int op = 0; op < NORMALISATION_COUNT; op++) {
            assert_refused((NormalisationCall){normalisation_names[op], .x = other}, out,
                           REFUSAL(TYPE, "x of type", name, "float16, bfloat16, float32"));
            assert_refused((NormalisationCall){normalisation_names[op], .x = x}, other,
                           REFUSAL(TYPE, "out", name, "wanted float16, bfloat16 or float32"));
        }
        assert_refused(CALL(rms_norm, x, .weight = other), out,
                       REFUSAL(TYPE, "weight has type", name));
        assert_refused(CALL(layer_norm, x, .weight = x, .bias = other), out,
                       REFUSAL(TYPE, "bias has type", name));
        free_kept_tensors();
    }
}

Test(normalisation, an_eps_that_is_negative_or_not_finite_is_refused) {
    TestTensor *x = ones("float32", MATRIX), *out = unwritten("float32", MATRIX);
    const double wrong[] = {-1e-5, -5e-324, NAN, -NAN, INFINITY, -INFINITY};
    for (int i = 0; i < COUNT_OF(wrong); i++) {
        assert_refused(CALL(layer_norm, x, .eps = wrong[i]), out,
                       REFUSAL(VALUE, "eps is", "finite number, 0 or more"));
        assert_refused(CALL(rms_norm, x, .eps = wrong[i]), out, REFUSAL(VALUE, "eps is"));
    }
    assert_gives(CALL(rms_norm, VECTOR(2), .eps = -0.0), VECTOR(1));
}

Test(normalisation, a_weight_or_bias_that_does_not_broadcast_to_x_is_refused) {
    TestTensor *x = ones("float32", MATRIX), *out = unwritten("float32", MATRIX);
    assert_refused(CALL(rms_norm, x, .weight = ones("float32", SHAPE(7))), out,
                   REFUSAL(VALUE, "weight has shape [7]", "[4, 8]"));
    /* A vector lies along the last axis, whichever the slices' is. */
    assert_refused(CALL(layer_norm, x, .axes = AXIS(0), .weight = ones("float32", SHAPE(4))), out,
                   REFUSAL(VALUE, "weight has shape [4]"));
    assert_refused(CALL(layer_norm, x, .bias = ones("float32", SHAPE(1, 4, 8))), out,
                   REFUSAL(VALUE, "bias has shape [1, 4, 8]"));
    assert_refused(CALL(layer_norm, ones("float32", SHAPE(1, 8)), .weight = x),
                   unwritten("float32", SHAPE(1, 8)), REFUSAL(VALUE, "weight has shape [4, 8]"));
}

Test(normalisation, a_weight_or_bias_on_another_device_is_refused) {
    TestTensor *x = ones("float32", MATRIX), *out = unwritten("float32", MATRIX);
    TestTensor *elsewhere = ones("float32", SHAPE(8));
    elsewhere->dl.device.device_type = kDLCUDA;
    assert_refused(CALL(rms_norm, x, .weight = elsewhere), out,
                   REFUSAL(VALUE, "weight is on", "cuda"));
    assert_refused(CALL(layer_norm, x, .bias = elsewhere), out,
                   REFUSAL(VALUE, "bias is on", "cuda"));
}

Test(normalisation, an_output_of_another_shape_or_a_wrong_axis_is_refused) {
    TestTensor *x = ones("float32", MATRIX);
    assert_refused(CALL(softmax, x), unwritten("float32", SHAPE(4)),
                   REFUSAL(VALUE, "out has shape [4]", "[4, 8]"));
    TestTensor *out = unwritten("float32", MATRIX);
    cr_assert_eq(
        samebits_call(samebits_op_find("softmax"), NULL,
                      ARGUMENTS(TENSOR_VALUE(&x->dl), INT_VALUE(2), TENSOR_VALUE(&out->dl)), NULL),
        SAMEBITS_ERROR_VALUE);
    ASSERT_MENTIONS(samebits_last_error(), "softmax", "axis 2 is out of range");
    cr_assert(test_tensor_is_unwritten(out));
}

/* A view of `owner`'s memory, which must be large enough. */
static TestTensor *view_into(const TestTensor *owner, const char *type, Shape shape,
                             uint64_t byte_offset) {
    TestTensor *view = unwritten(type, shape);
    view->dl.data = owner->memory;
    view->dl.byte_offset = byte_offset;
    return view;
}

Test(normalisation, an_output_that_overlaps_an_input_without_lying_on_it_is_refused) {
    TestTensor *x = ones("float32", SHAPE(8, 8)), *out = ones("float32", SHAPE(8, 8));
    TestTensor *transposed = view_into(out, "float32", out->shape, 0);
    transposed->strides[0] = 1;
    transposed->strides[1] = 8;
    assert_refused(CALL(softmax, transposed), out, REFUSAL(VALUE, "out", "overlap", "x"));
    assert_refused(CALL(log_softmax, view_into(out, "float16", out->shape, 0)), out,
                   REFUSAL(VALUE, "overlap"));
    assert_refused(CALL(rms_norm, x, .weight = view_into(out, "float32", SHAPE(8), 0)), out,
                   REFUSAL(VALUE, "overlap", "weight"));
    assert_refused(CALL(layer_norm, out, .bias = view_into(out, "float32", SCALAR_SHAPE, 40)), out,
                   REFUSAL(VALUE, "overlap", "bias"));
    out->strides[0] = 0;
    assert_refused(CALL(softmax, x), out, REFUSAL(VALUE, "out", "overlap"));
}
