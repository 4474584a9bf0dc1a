/* Each refusal of a slicing must give the right status, say what was wrong, and write nothing. */
#include "tests/support/kept.h"
#include "tests/support/oracle.h"
#include "tests/support/slicings.h"
#include "tests/support/states.h"

#include <string.h>

static TestTensor *x, *labels, *mask;
static SamebitsSlicing grouped, running, rolling;

static TestTensor *zeros(const char *type, Shape shape) {
    TestTensor *tensor = keep(test_tensor(type_named(type), shape));
    memset(tensor->memory, 0, tensor->memory_bytes);
    return tensor;
}

/* Each test spoils one of these valid slicings of a 4 x 8 input. */
static void make_slicings(void) {
    x = zeros("float32", SHAPE(4, 8));
    labels = zeros("int32", SHAPE(8));
    mask = zeros("bool", SHAPE(8));
    grouped = slicing_grouped(1, labels, 8);
    running = slicing_running(1, false);
    rolling = slicing_rolling(1, 3);
}

TestSuite(slicing_refusals, .init = make_slicings, .fini = free_kept_tensors);

static Reduction of(const char *op, const SamebitsSlicing *slicing) {
    return (Reduction){.op = op, .input = x, .axes = AXIS(1), .slicing = slicing};
}

static Reduction masked(Reduction reduction) {
    reduction.where = mask;
    return reduction;
}

static void assert_said(SamebitsStatus status, const char *op, SamebitsStatus wanted,
                        const char *const *mentions) {
    cr_assert_eq(status, wanted, "%s: status %d, not %d: %s", mentions[0], status, wanted,
                 samebits_last_error());
    ASSERT_MENTIONS(samebits_last_error(), op);
    assert_mentions(samebits_last_error(), mentions);
}

/* Gives the status of the call, which must write if and only if it succeeds. */
static SamebitsStatus try_call(const Reduction *reduction) {
    const ElementType *type = oracle_output_type(reduction);
    TestTensor *outputs[] = {test_tensor(type, SHAPE(4, 8)), test_tensor(type, SHAPE(4, 8))};
    const SamebitsStatus status = call_with_outputs(reduction, NULL, outputs);
    cr_assert_eq(test_tensor_is_unwritten(outputs[0]), status != SAMEBITS_OK);
    cr_assert(status == SAMEBITS_OK || test_tensor_is_unwritten(outputs[1]));
    test_tensor_free(outputs[0]);
    test_tensor_free(outputs[1]);
    return status;
}

static void assert_accepted(Reduction reduction) {
    cr_assert_eq(try_call(&reduction), SAMEBITS_OK, "%s", samebits_last_error());
}

static void assert_refused(Reduction reduction, SamebitsStatus wanted,
                           const char *const *mentions) {
    assert_said(try_call(&reduction), reduction.op, wanted, mentions);
    SamebitsNeeds needs = {.size = sizeof needs};
    assert_said(query_reduction(&reduction, &needs), reduction.op, wanted, mentions);
}

#define ASSERT_FIELD_REFUSED(valid, field, value, ...)                                             \
    do {                                                                                           \
        SamebitsSlicing spoilt = valid;                                                            \
        spoilt.field = value;                                                                      \
        assert_refused(of("sum", &spoilt), __VA_ARGS__);                                           \
    } while (0)

Test(slicing_refusals, the_unspoilt_slicings_are_accepted) {
    assert_accepted(of("sum", &grouped));
    assert_accepted(of("sum", &running));
    assert_accepted(of("sum", &rolling));
}

Test(slicing_refusals, a_struct_that_is_no_slicing) {
    const SamebitsValue null = {.type = SAMEBITS_VALUE_SLICING};
    SamebitsNeeds needs = {.size = sizeof needs};
    assert_said(samebits_query(samebits_op_find("sum"),
                               ARGUMENTS(TENSOR_VALUE(&x->dl), null, NONE_VALUE), &needs),
                "sum", REFUSAL(VALUE, "the slicing is null"));
    ASSERT_FIELD_REFUSED(rolling, size, 71, REFUSAL(VALUE, "sizeof(SamebitsSlicing)"));
    ASSERT_FIELD_REFUSED(rolling, kind, 0, REFUSAL(VALUE, "kind is 0", "SamebitsSlicingKind"));
    ASSERT_FIELD_REFUSED(rolling, kind, 4, REFUSAL(VALUE, "kind is 4"));
}

Test(slicing_refusals, an_op_without_a_state_or_with_two_inputs) {
    assert_refused(of("prod", &running), REFUSAL(UNSUPPORTED, "running", "no small exact state"));
    assert_refused(of("nanprod", &grouped), REFUSAL(UNSUPPORTED, "grouped", "such as sum"));
    Reduction dot = of("vecdot", &rolling);
    dot.second_input = x;
    assert_refused(dot, REFUSAL(UNSUPPORTED, "rolling", "two inputs"));
    TestTensor *out = keep(test_tensor(x->type, x->shape));
    assert_said(samebits_call(samebits_op_find("softmax"), NULL,
                              ARGUMENTS(TENSOR_VALUE(&x->dl), SLICING_VALUE(&rolling),
                                        TENSOR_VALUE(&out->dl)),
                              NULL),
                "softmax", REFUSAL(TYPE, "axis is a slicing"));
    cr_assert(test_tensor_is_unwritten(out));
}

Test(slicing_refusals, a_field_of_another_kind) {
    const SamebitsState state = {.size = sizeof state};
    ASSERT_FIELD_REFUSED(running, labels, &labels->dl, REFUSAL(VALUE, "labels is set; running"));
    ASSERT_FIELD_REFUSED(rolling, count, 2, REFUSAL(VALUE, "count is set; rolling"));
    ASSERT_FIELD_REFUSED(rolling, reverse, 1, REFUSAL(VALUE, "reverse is set; rolling"));
    ASSERT_FIELD_REFUSED(grouped, start, &state, REFUSAL(VALUE, "start is set; grouped"));
    ASSERT_FIELD_REFUSED(running, window, 2, REFUSAL(VALUE, "window is set; running"));
}

Test(slicing_refusals, an_input_without_axes) {
    x = zeros("float32", SCALAR_SHAPE);
    const SamebitsSlicing slicing = slicing_running(0, false);
    assert_refused(of("sum", &slicing), REFUSAL(VALUE, "x has rank 0", "wanted an axis"));
}

Test(slicing_refusals, a_number_out_of_range) {
    ASSERT_FIELD_REFUSED(grouped, count, -1, REFUSAL(VALUE, "count is -1", "0 or more"));
    ASSERT_FIELD_REFUSED(grouped, count, SAMEBITS_MAX_ELEMENTS / 4 + 1,
                         REFUSAL(VALUE, "count is 1099511627777", "at most 1099511627776"));
    ASSERT_FIELD_REFUSED(grouped, count, INT64_MAX, REFUSAL(VALUE, "2^42 results"));
    ASSERT_FIELD_REFUSED(rolling, window, 0, REFUSAL(VALUE, "window is 0", "1 or more"));
    ASSERT_FIELD_REFUSED(rolling, window, INT64_MIN, REFUSAL(VALUE, "window is -", "1 or more"));
    ASSERT_FIELD_REFUSED(rolling, min_count, -2, REFUSAL(VALUE, "min_count is -2", "0 or more"));
    ASSERT_FIELD_REFUSED(running, offset, -1, REFUSAL(VALUE, "offset is -1", "0 to 2^42"));
    ASSERT_FIELD_REFUSED(running, offset, SAMEBITS_MAX_ELEMENTS + 1, REFUSAL(VALUE, "0 to 2^42"));
    ASSERT_FIELD_REFUSED(running, axis, 2, REFUSAL(VALUE, "axis", "2"));
    ASSERT_FIELD_REFUSED(grouped, axis, -3, REFUSAL(VALUE, "axis", "-3"));
}

Test(slicing_refusals, labels_that_do_not_fit) {
    ASSERT_FIELD_REFUSED(grouped, labels, NULL, REFUSAL(VALUE, "labels"));
    ASSERT_FIELD_REFUSED(grouped, labels, &zeros("float32", SHAPE(8))->dl,
                         REFUSAL(TYPE, "labels has type float32", "integers"));
    ASSERT_FIELD_REFUSED(grouped, labels, &mask->dl, REFUSAL(TYPE, "labels has type bool"));
    ASSERT_FIELD_REFUSED(grouped, labels, &zeros("int8", SHAPE(7))->dl,
                         REFUSAL(VALUE, "labels has shape [7]", "vector of 8", "axis 1"));
    ASSERT_FIELD_REFUSED(grouped, labels, &zeros("int8", SHAPE(1, 8))->dl,
                         REFUSAL(VALUE, "labels has shape [1, 8]"));
    labels->dl.device.device_type = kDLCUDA;
    assert_refused(of("sum", &grouped), REFUSAL(VALUE, "labels", "cuda"));
}

Test(slicing_refusals, options_that_do_not_go_with_it) {
    Reduction reduction = of("sum", &rolling);
    reduction.keepdims = true;
    assert_refused(reduction, REFUSAL(VALUE, "keepdims is set; rolling"));
    reduction = of("sum", &grouped);
    reduction.old[0] = x;
    assert_refused(reduction, REFUSAL(VALUE, "accumulate is set; grouped"));
    mask = zeros("bool", SHAPE(4));
    assert_refused(masked(of("sum", &running)), REFUSAL(VALUE, "where", "[4]", "[4, 8]"));
}

Test(slicing_refusals, results_that_cannot_be_nan) {
    rolling.min_count = 1;
    assert_refused(of("argmax", &rolling), REFUSAL(TYPE, "min_count", "int64", "float results"));
    x = zeros("int16", SHAPE(4, 8));
    assert_refused(of("sum", &rolling), REFUSAL(TYPE, "min_count", "int64"));
    assert_accepted(of("mean", &rolling));
    assert_refused(of("max", &grouped), REFUSAL(VALUE, "a group may be empty", "int16", "initial"));
    assert_refused(masked(of("minmax", &running)),
                   REFUSAL(VALUE, "with where, a slice", "initial"));
    assert_accepted(of("minmax", &running));
}

Test(slicing_refusals, an_output_of_another_shape_or_on_an_input) {
    grouped.count = 7;
    Reduction reduction = of("sum", &grouped);
    assert_said(try_call(&reduction), "sum", REFUSAL(VALUE, "[4, 8]", "[4, 7]"));
    reduction.slicing = &running;
    assert_said(call_reduction(&reduction, NULL, x), "sum", REFUSAL(VALUE, "overlaps x"));
    grouped.count = 8;
    reduction.slicing = &grouped;
    TestTensor *out = keep(test_tensor(x->type, x->shape));
    labels->dl.data = out->memory;
    assert_said(call_reduction(&reduction, NULL, out), "sum", REFUSAL(VALUE, "overlaps labels"));
    cr_assert(test_tensor_is_unwritten(out));
}

/* ---- States ---- */

/* `running` starts from the state of that plain reduction, until the next such call. */
static SamebitsState *start_from(Reduction plain) {
    static TestState start;
    start = state_of(&plain, NULL, 0, NULL);
    keep(start.words);
    running.start = &start.state;
    return &start.state;
}

Test(slicing_refusals, a_start_of_another_call) {
    start_from(of("mean", NULL));
    assert_accepted(of("mean", &running));
    assert_refused(of("sum", &running), REFUSAL(VALUE, "start is a state of mean"));
    Reduction other = of("mean", &running);
    other.output_type = type_named("float64");
    assert_refused(other, REFUSAL(TYPE, "float32 to float32", "one of float32 to float64"));
    other.input = zeros("float64", SHAPE(4, 8));
    assert_refused(other, REFUSAL(TYPE, "one of float64 to float64"));
    running.axis = 0;
    assert_refused(of("mean", &running), REFUSAL(VALUE, "start has shape [4, ", "[8, "));
}

Test(slicing_refusals, a_start_with_another_last) {
    Reduction last = of("argmax", NULL);
    last.last = true;
    start_from(last);
    assert_refused(of("argmax", &running), REFUSAL(VALUE, "start was made with last"));
    start_from(of("argmax", NULL));
    last.slicing = &running;
    assert_refused(last, REFUSAL(VALUE, "start was made without last"));
}

Test(slicing_refusals, a_start_that_is_spoilt) {
    start_from(of("sum", NULL))->size = 8;
    assert_refused(of("sum", &running), REFUSAL(VALUE, "start", "sizeof(SamebitsState)"));
    start_from(of("max", NULL))->length = SAMEBITS_MAX_ELEMENTS - 7;
    assert_refused(of("max", &running), REFUSAL(VALUE, "4398046511105 elements", "at most 2^42"));
    DLTensor *words = (DLTensor *)start_from(of("sum", NULL))->tensor;
    words->device.device_type = kDLCUDA;
    assert_refused(of("sum", &running), REFUSAL(VALUE, "start", "cuda"));
    words->device.device_type = kDLCPU;
    memset(words->data, 0x7f, sizeof(int64_t) * (size_t)words->shape[1]);
    const Reduction sum = of("sum", &running);
    assert_said(try_call(&sum), "sum", REFUSAL(VALUE, "start is damaged"));
}

Test(slicing_refusals, a_start_that_does_not_hold_its_count) {
    start_from(masked(of("max", NULL)));
    Reduction max = masked(of("max", &running));
    assert_refused(max, REFUSAL(VALUE, "both start and this chunk had where", "initial"));
    max.initial = "1";
    assert_accepted(max);
    assert_accepted(of("max", &running));
    running.min_count = 2;
    assert_refused(max, REFUSAL(VALUE, "min_count is 2", "a state does not hold"));
}

static void assert_partial_refused(const SamebitsSlicing *slicing, const DLTensor *whole_shape,
                                   SamebitsStatus wanted, const char *const *mentions) {
    const Reduction sum = of("sum", slicing);
    PackedCall call;
    pack_partial(&sum, 0, whole_shape, &call);
    SamebitsNeeds needs = {.size = sizeof needs};
    assert_said(samebits_partial_query(call.op, call.arguments, call.count, &needs), "sum", wanted,
                mentions);
    TestState state = state_with_shape(SHAPE(4, 8, 64));
    call.arguments[call.count - 1] = STATE_VALUE(&state.state);
    assert_said(samebits_partial(call.op, NULL, call.arguments, call.count), "sum", wanted,
                mentions);
    cr_assert(test_tensor_is_unwritten(state.words) && !state.state.op);
    state_free(state);
}

Test(slicing_refusals, partial) {
    assert_partial_refused(&running, NULL, REFUSAL(VALUE, "running makes no states"));
    assert_partial_refused(&rolling, NULL, REFUSAL(VALUE, "rolling makes no states", "grouped"));
    assert_partial_refused(&grouped, &zeros("int64", SHAPE(2))->dl, REFUSAL(VALUE, "shape is set"));
    grouped.count = SAMEBITS_MAX_ELEMENTS / 4;
    assert_partial_refused(&grouped, NULL, REFUSAL(VALUE, "2^42 words"));
    grouped.offset = 1;
    assert_partial_refused(&grouped, NULL, REFUSAL(VALUE, "offset", "partial's own argument"));
    grouped.min_count = 1;
    assert_partial_refused(&grouped, NULL, REFUSAL(VALUE, "min_count is 1", "does not hold"));
}
