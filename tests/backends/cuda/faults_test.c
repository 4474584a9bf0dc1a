/* Every sample on the fake driver: while each of the driver's calls fails, and at ten times the
 * size. */
#include "tests/backends/cuda/gpu_call.h"
#include "tests/support/samples.h"
#include "tests/support/shortage.h"
#include "tests/support/system.h"

#include <string.h>

/* At the larger scale, calls are split among blocks and take a workspace. */
static const Sampling small = {kDLCUDA, 1, DATA_NORMAL}, large = {kDLCUDA, 200, DATA_NORMAL};

static Sample *sample;
static int sample_index;

static void ignore_launch(const char *kernel, unsigned blocks, const void *argument) {
    (void)kernel, (void)blocks, (void)argument;
}

static void free_sample(void) {
    if (sample)
        sample_free(sample);
}

static void open_driver(void) {
    load_fake_driver();
    fake->watch_launch = ignore_launch;
}

TestSuite(cuda_faults, .init = open_driver, .fini = free_sample);

static void fail_call(int number, CUresult failure) {
    fake->log = (FakeLog){0};
    fake->calls = 0;
    fake->failing_call = number;
    fake->failure = failure;
    fake->failed_function = NULL;
}

/* Takes the place of the one before. Returns false past the end of the list. */
static bool take_sample(int index, Sampling sampling) {
    free_sample();
    fail_call(0, CUDA_SUCCESS);
    sample = sample_at(index, sampling);
    return sample;
}

static bool is_left_as_found(void) {
    return fake->context_depth == 0 && fake->capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
           fake->log.frees == fake->log.allocations;
}

/* SAMEBITS_ERROR_MEMORY promises that nothing was written, so it cannot follow a launch. */
static bool is_reported(SamebitsStatus status) {
    if (status == SAMEBITS_OK) /* the thread was only asked whether it has a context */
        return strcmp(fake->failed_function, "cuCtxGetDevice") == 0;
    const bool is_refusal = fake->failure == CUDA_ERROR_OUT_OF_MEMORY && !fake->log.launch_count;
    const char *message = samebits_last_error();
    return status == (is_refusal ? SAMEBITS_ERROR_MEMORY : SAMEBITS_ERROR_DEVICE) &&
           strstr(message, sample->name) && strstr(message, "a staged failure");
}

/* Returns the count of the driver's calls. */
static int run_without_failure(void) {
    fail_call(0, CUDA_SUCCESS);
    cr_assert_eq(sample_run(sample, NULL), SAMEBITS_OK, "%s: %s", sample->text,
                 samebits_last_error());
    cr_assert(fake->log.launch_count > 0 && is_left_as_found(), "%s", sample->text);
    return fake->calls;
}

static void fail_each_call_of_the_driver(void) {
    run_without_failure();
    const int calls = run_without_failure();
    for (int number = 1; number <= calls; number++) {
        fail_call(number, CUDA_ERROR_OUT_OF_MEMORY);
        const SamebitsStatus status = sample_run(sample, NULL);
        if (!fake->failed_function || !is_reported(status) || !is_left_as_found())
            cr_assert_fail("%s: call %d, %s, gave status %d: %s", sample->text, number,
                           fake->failed_function, status, samebits_last_error());
    }
    cr_assert_eq(run_without_failure(), calls);
}

static void move_to(int device) {
    for (int i = 0; i < sample->tensor_count; i++)
        sample->tensors[i]->dl.device.device_id = device;
}

Test(cuda_faults, each_failure_in_a_later_call_is_reported) {
    const char *methods[] = {"multiply_small",    "multiply_few_lines", "multiply_tiles",
                             "multiply_residues", "multiply_pairs",     "merge_product_parts"};
    int uses[COUNT_OF(methods)] = {0};
    for (int turn = 0; turn < 2 * FAKE_DEVICES; turn++)
        for (int i = 0; take_sample(i, turn % 2 ? large : small); i++) {
            move_to(turn / 2);
            fail_each_call_of_the_driver();
            for (int launch = 0; launch < fake->log.launch_count; launch++)
                for (int method = 0; method < COUNT_OF(methods); method++)
                    uses[method] += !strcmp(fake->log.launches[launch].kernel, methods[method]);
        }
    for (int method = 0; method < COUNT_OF(methods); method++)
        cr_expect_gt(uses[method], 0, "no sample launches %s", methods[method]);
}

/* Each trial is a process of its own, since the library keeps what a first call has set up. */
static bool first_call_recovers(int number) {
    if (!take_sample(sample_index, large) || !sample->is_first_of_kind)
        return false;
    move_to(FAKE_SM90);
    fail_call(number, CUDA_ERROR_UNKNOWN);
    const SamebitsStatus status = sample_run(sample, NULL);
    if (!fake->failed_function)
        return false;
    REQUIRE(is_reported(status) && is_left_as_found());
    fail_call(0, CUDA_SUCCESS);
    REQUIRE(sample_run(sample, NULL) == SAMEBITS_OK);
    REQUIRE(fake->log.launch_count > 0 && is_left_as_found());
    return true;
}

static bool has_sample(int number) { return take_sample(number - 1, large); }

/* Making a sample may already load kernels, so only the children make them. */
Test(cuda_faults, each_failure_in_a_first_call_is_reported_and_the_next_call_works) {
    cr_assert_eq(cuda_backend()->device_count, FAKE_DEVICES);
    const int samples = count_trials_in_children(has_sample);
    int failures = 0;
    for (sample_index = 0; sample_index < samples; sample_index++)
        failures += count_trials_in_children(first_call_recovers);
    cr_assert_gt(failures, 400);
}

static bool preload_recovers(int number) {
    const DLDevice gpu = {kDLCUDA, 0};
    fail_call(number, CUDA_ERROR_UNKNOWN);
    const SamebitsStatus status = samebits_preload(sample->op, gpu);
    if (!fake->failed_function)
        return false;
    REQUIRE(is_reported(status) && is_left_as_found());
    fail_call(0, CUDA_SUCCESS);
    REQUIRE(samebits_preload(sample->op, gpu) == SAMEBITS_OK);
    fail_call(0, CUDA_SUCCESS);
    REQUIRE(sample_run(sample, NULL) == SAMEBITS_OK && fake->log.loads == 0);
    return true;
}

Test(cuda_faults, each_failure_in_preloading_is_reported_and_the_next_try_loads_all) {
    cr_assert_eq(cuda_backend()->device_count, FAKE_DEVICES);
    const SamebitsOp *tried = NULL;
    for (int i = 0; take_sample(i, large); i++) {
        if (sample->op && sample->op != tried && sample->is_first_of_kind) {
            tried = sample->op;
            cr_assert_gt(count_trials_in_children(preload_recovers), 10, "%s", sample->text);
        }
    }
}

Test(cuda_faults, no_sample_loads_a_kernel_after_its_op_was_preloaded) {
    for (int i = 0; take_sample(i, large); i++) {
        if (sample->op) {
            move_to(FAKE_SM90);
            cr_assert_eq(samebits_preload(sample->op, (DLDevice){kDLCUDA, FAKE_SM90}), SAMEBITS_OK);
            run_without_failure();
            cr_expect_eq(fake->log.loads, 0, "%s", sample->text);
        }
    }
}

/* There the library keeps a list of its workspaces in the host's memory. */
Test(cuda_faults, a_gpu_without_pools_refuses_a_call_that_lacks_host_memory) {
    fake->lacks_pools = true;
    take_sample(0, large);
    cr_assert_gt(sample->queried_workspace_bytes, 0);
    shortage_begin(ALLOCATION, 1);
    const SamebitsStatus status = sample_run(sample, NULL);
    cr_assert(shortage_end() && status == SAMEBITS_ERROR_MEMORY);
    cr_assert(fake->log.launch_count == 0 && fake->log.plain_allocations == 0);
    cr_assert(is_left_as_found());
    run_without_failure();
}

/* Returns the bytes that the query asks for. The call allocates no more than that by itself. */
static size_t workspace_at(int index, int scale) {
    take_sample(index, (Sampling){kDLCUDA, scale, DATA_NORMAL});
    run_without_failure();
    const size_t bytes = sample->queried_workspace_bytes;
    cr_expect(fake->log.allocations <= 1 && fake->log.allocated_bytes <= bytes, "%s", sample->text);
    return bytes;
}

Test(cuda_faults, ten_times_the_size_takes_at_most_ten_times_the_workspace) {
    enum { SLACK_BYTES = 1 << 20 };
    for (int i = 0; take_sample(i, large); i++) {
        const size_t before = workspace_at(i, large.scale),
                     after = workspace_at(i, 10 * large.scale);
        cr_expect_leq(after, 10 * before + SLACK_BYTES, "%s: %zu bytes become %zu", sample->text,
                      before, after);
    }
}
