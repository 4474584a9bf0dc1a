/* Calls while each allocation, or each thread's start, fails in turn. */
#include "tests/support/hard_data.h"
#include "tests/support/matmul.h"
#include "tests/support/normalisation.h"
#include "tests/support/oracle.h"
#include "tests/support/samples.h"
#include "tests/support/shortage.h"
#include "tests/support/slicings.h"
#include "tests/support/states.h"
#include "tests/support/system.h"

#include <string.h>

enum { THREADS = 4 };

static SamebitsContext context = {.size = sizeof context, .threads = 1};
static Reduction sum;
static TestTensor *input, *output, *expected;
static TestState source, state;

/* The call under test, which writes `written` and no other tensor. */
static SamebitsStatus (*attempt)(void);
static TestTensor *written;

/* Its sums are exact, so that even the words of a state do not depend on the threads. */
static void prepare(Shape shape, uint64_t axes) {
    input = test_tensor(type_named("float64"), shape);
    fill_slices(input, axes, DATA_WHOLE_NUMBERS, &(Random){1});
    sum = (Reduction){.op = "sum", .input = input, .axes = axes, .initial = "3"};
    output = test_tensor(input->type, reduction_output_shape(&sum));
    source = state_of(&sum, &context, 0, NULL);
    state = state_with_shape(source.words->shape);
}

static void one_long_slice(void) { prepare(SHAPE(1 << 17), ALL_AXES); }
static void many_columns(void) { prepare(SHAPE(32, 1 << 12), AXIS(0)); }

static SamebitsStatus call_whole(void) { return call_reduction(&sum, &context, output); }
static SamebitsStatus call_merge(void) { return state_merge(&source, &source, &state, &context); }
static SamebitsStatus call_finish(void) { return state_finish(&source, &sum, &context, &output); }

static SamebitsStatus call_partial(void) {
    PackedCall call;
    pack_partial(&sum, 0, NULL, &call);
    call.arguments[call.count - 1] = STATE_VALUE(&state.state);
    return samebits_partial(call.op, &context, call.arguments, call.count);
}

static SamebitsStatus call_clip(void) {
    return samebits_call(samebits_op_find("clip"), &context,
                         ARGUMENTS(TENSOR_VALUE(&input->dl), TEXT_VALUE("-1"), TEXT_VALUE("2"),
                                   TENSOR_VALUE(&written->dl)),
                         NULL);
}

static SamebitsStatus call_square(void) {
    return call_matmul(&(Matmul){input, input, NULL, NULL}, &context, written);
}

static NormalisationCall normalisation;

static SamebitsStatus call_normalising(void) {
    return call_normalisation(&normalisation, &context, written);
}

static bool is_as_expected(void) {
    return memcmp(written->memory, expected->memory, expected->memory_bytes) == 0;
}

static bool is_refused_without_allocation(int number) {
    state.state.op = NULL;
    shortage_begin(ALLOCATION, number);
    SamebitsStatus status = attempt();
    bool has_failed = shortage_end();
    if (has_failed) {
        REQUIRE(status == SAMEBITS_ERROR_MEMORY);
        REQUIRE(strstr(samebits_last_error(), "could not allocate"));
        REQUIRE(test_tensor_is_unwritten(written) && !state.state.op);
        status = attempt();
    }
    REQUIRE(status == SAMEBITS_OK && is_as_expected());
    return has_failed;
}

static bool succeeds_without_thread(int number) {
    shortage_begin(THREAD, number);
    REQUIRE(attempt() == SAMEBITS_OK && is_as_expected());
    bool has_failed = shortage_end();
    test_tensor_wipe(written);
    REQUIRE(attempt() == SAMEBITS_OK && is_as_expected());
    return has_failed;
}

/* The pool never starts in this process, so each child must start its own. */
static void fail_each_request(SamebitsStatus (*call)(void), TestTensor *target, int allocations) {
    attempt = call;
    written = target;
    context.threads = 1;
    cr_assert_eq(attempt(), SAMEBITS_OK, "%s", samebits_last_error());
    expected = test_tensor_like(written);
    memcpy(expected->memory, written->memory, written->memory_bytes);
    test_tensor_wipe(written);
    context.threads = THREADS;
    cr_assert_eq(count_trials_in_children(is_refused_without_allocation), allocations);
    cr_assert_eq(count_trials_in_children(succeeds_without_thread), THREADS - 1);
}

Test(shortage, one_slice, .init = one_long_slice) { fail_each_request(call_whole, output, 2); }
Test(shortage, many_slices, .init = many_columns) { fail_each_request(call_whole, output, 2); }
Test(shortage, one_state, .init = one_long_slice) {
    fail_each_request(call_partial, state.words, 1);
}
Test(shortage, many_states, .init = many_columns) {
    fail_each_request(call_partial, state.words, 1);
}
Test(shortage, merge, .init = many_columns) { fail_each_request(call_merge, state.words, 0); }
Test(shortage, finish, .init = many_columns) { fail_each_request(call_finish, output, 1); }

/* With a min_count there are two passes, and the first must not write before the second has room.
 */
static void fail_each_request_with(SamebitsSlicing slicing) {
    slicing.min_count = 2;
    sum = sliced_reduction("nansum", input, &slicing);
    test_tensor_free(output);
    output = test_tensor(input->type, reduction_output_shape(&sum));
    fail_each_request(call_whole, output, 1);
}

Test(shortage, running, .init = one_long_slice) {
    fail_each_request_with(slicing_running(0, false));
}
Test(shortage, rolling, .init = many_columns) { fail_each_request_with(slicing_rolling(0, 5)); }

Test(shortage, grouped, .init = one_long_slice) {
    TestTensor *labels = random_labels(1 << 17, 9, &(Random){1});
    fail_each_request_with(slicing_grouped(0, labels, 9));
    test_tensor_free(labels);
}

Test(shortage, grouped_states, .init = many_columns) {
    TestTensor *labels = random_labels(32, 3, &(Random){1});
    const SamebitsSlicing slicing = slicing_grouped(0, labels, 3);
    sum = sliced_reduction("sum", input, &slicing);
    state_free(state);
    state = state_of(&sum, &context, 0, NULL);
    test_tensor_wipe(state.words);
    fail_each_request(call_partial, state.words, 1);
    test_tensor_free(labels);
}

Test(shortage, elementwise, .init = one_long_slice) {
    fail_each_request(call_clip, test_tensor_like(input), 2);
}

Test(shortage, product) {
    prepare(SHAPE(128, 128), AXIS(0));
    fail_each_request(call_square, test_tensor_like(input), 1);
}

static void fail_each_request_of(const char *op, Shape shape, uint64_t axes) {
    input = test_tensor(type_named("float32"), shape);
    fill_slices(input, axes, DATA_NORMAL, &(Random){1});
    normalisation = (NormalisationCall){op, input, axes, .eps = 1e-5};
    fail_each_request(call_normalising, test_tensor_like(input), 1);
}

Test(shortage, normalised_rows) { fail_each_request_of("softmax", SHAPE(64, 1 << 12), AXIS(1)); }
Test(shortage, normalised_columns) {
    fail_each_request_of("layer_norm", SHAPE(64, 1 << 12), AXIS(0));
}

/* Returns whether the call came to that allocation. Some have a slower way that needs no memory. */
static bool lacks_allocation(Sample *sample, int number, uint64_t wanted) {
    const SamebitsContext in_turn = context_in_turn(THREADS);
    sample_wipe(sample);
    const uint64_t unwritten = sample_digest(sample);
    sample->made.op = NULL;
    shortage_begin(ALLOCATION, number);
    const SamebitsStatus status = sample_run(sample, &in_turn);
    const bool has_failed = shortage_end();
    if (status == SAMEBITS_OK) {
        cr_assert_eq(sample_digest(sample), wanted, "%s", sample->text);
        return has_failed;
    }
    cr_assert(has_failed && status == SAMEBITS_ERROR_MEMORY, "%s: %s", sample->text,
              samebits_last_error());
    ASSERT_MENTIONS(samebits_last_error(), sample->name, "could not allocate");
    cr_assert(sample_digest(sample) == unwritten && !sample->made.op, "%s", sample->text);
    return true;
}

/* The first call with these threads is bound afresh, and the later ones are remembered. */
Test(shortage, every_sample) {
    const SamebitsContext other = context_in_turn(THREADS + 1);
    Sample *sample;
    for (int i = 0; (sample = sample_at(i, (Sampling){kDLCPU, 1, DATA_NORMAL})); i++) {
        const uint64_t wanted = sample_result(sample, &other);
        int number = 1;
        while (lacks_allocation(sample, number, wanted))
            cr_assert(lacks_allocation(sample, number++, wanted), "%s", sample->text);
        if (sample->slicing.kind || strcmp(sample->name, "matmul") == 0)
            cr_assert_gt(number, 1, "%s came to no allocation", sample->text);
        sample_free(sample);
    }
}

Test(shortage, fold) {
    const SamebitsValue values[] = {TEXT_VALUE("1.5"), TEXT_VALUE("2.5"), NONE_VALUE};
    for (int number = 1;; number++) {
        SamebitsFolded folded = {.size = sizeof folded, .bits = {7, 7}};
        shortage_begin(ALLOCATION, number);
        SamebitsStatus status =
            samebits_fold(samebits_op_find("sum"), type_named("float32")->dlpack, values, 2,
                          COUNT_OF(values), &folded);
        if (!shortage_end()) {
            cr_assert(status == SAMEBITS_OK && folded.bits[0] == 0x40800000);
            cr_assert_eq(number, 4);
            break;
        }
        cr_assert_eq(status, SAMEBITS_ERROR_MEMORY);
        ASSERT_MENTIONS(samebits_last_error(), "sum", "could not allocate");
        cr_assert(folded.bits[0] == 7 && folded.dtype.bits == 0);
    }
}
