/* The library as a guest: the host's threads, its own pool, fork, dlclose and exit. */
#include "tests/support/calls.h"
#include "tests/support/hard_data.h"
#include "tests/support/oracle.h"
#include "tests/support/samples.h"
#include "tests/support/slicings.h"
#include "tests/support/system.h"

#include <dirent.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 4, DEADLINE_SECONDS = 120 };

static TestTensor *input, *expected;
static Reduction sum;

static void make_large_sum(void) {
    alarm(DEADLINE_SECONDS);
    input = test_tensor(type_named("float64"), SHAPE(1 << 18));
    fill_slices(input, ALL_AXES, DATA_NORMAL, &(Random){1});
    sum = (Reduction){.op = "sum", .input = input, .axes = ALL_AXES};
    expected = oracle_reduce(&sum);
}

static void free_large_sum(void) {
    test_tensor_free(expected);
    test_tensor_free(input);
}

TestSuite(threads, .init = make_large_sum, .fini = free_large_sum);

static bool sum_is_right(const SamebitsContext *context) {
    TestTensor *output = test_tensor_like(expected);
    bool is_right = call_reduction(&sum, context, output) == SAMEBITS_OK &&
                    test_tensor_get(output, 0) == test_tensor_get(expected, 0);
    test_tensor_free(output);
    return is_right;
}

static int thread_count(void) {
    DIR *tasks = opendir("/proc/self/task");
    if (!tasks)
        abort();
    int count = 0;
    for (const struct dirent *task; (task = readdir(tasks));)
        count += task->d_name[0] != '.';
    closedir(tasks);
    return count;
}

static void run_backwards(void *pool, int32_t count, void (*task)(void *closure, int32_t i),
                          void *closure) {
    *(int32_t *)pool += count;
    while (count--)
        task(closure, count);
}

Test(threads, the_hosts_parallel_for_replaces_the_pool) {
    int32_t tasks = 0;
    SamebitsContext context = cpu_context(NULL, THREADS);
    context.parallel_for = run_backwards;
    context.pool = &tasks;
    int before = thread_count();
    cr_assert(sum_is_right(&context));
    cr_assert_gt(tasks, 1);
    cr_assert_eq(thread_count(), before);
}

Test(threads, the_pool_starts_only_for_a_large_input_and_keeps_to_the_limit) {
#ifdef __SANITIZE_THREAD__
    cr_skip_test("TSan starts a thread of its own");
#endif
    int before = thread_count();
    SamebitsContext one = cpu_context(NULL, 1), several = cpu_context(NULL, THREADS);
    TestTensor *small = test_tensor(type_named("float32"), SHAPE(4, 8));
    assert_every_op_matches_oracle(small, AXIS(1), &several);
    test_tensor_free(small);
    cr_assert(sum_is_right(&one));
    cr_assert_eq(thread_count(), before);
    cr_assert(sum_is_right(&several));
    cr_assert_gt(thread_count(), before);
    cr_assert_lt(thread_count(), before + THREADS);
}

static void *sum_repeatedly(void *wrong_count) {
    for (int i = 0; i < 30; i++) {
        SamebitsContext context = cpu_context(NULL, 1 + i % 7);
        *(int *)wrong_count += !sum_is_right(&context);
    }
    return NULL;
}

Test(threads, concurrent_calls_all_get_the_result) {
    pthread_t callers[THREADS];
    int wrong_counts[THREADS] = {0};
    for (int i = 0; i < THREADS; i++)
        cr_assert_eq(pthread_create(&callers[i], NULL, sum_repeatedly, &wrong_counts[i]), 0);
    for (int i = 0; i < THREADS; i++) {
        cr_assert_eq(pthread_join(callers[i], NULL), 0);
        cr_assert_eq(wrong_counts[i], 0);
    }
}

/* Cancelling data leaves results in doubt, so the threads share the exact path too. */
Test(threads, share_groups_running_totals_and_windows) {
    const Shape shapes[] = {SHAPE(70001), SHAPE(3001, 24)};
    const SamebitsContext context = cpu_context(NULL, THREADS);
    for (int i = 0; i < COUNT_OF(shapes); i++) {
        Random random = {(uint64_t)i};
        const int64_t length = shapes[i].extents[0];
        TestTensor *hard = test_tensor(type_named("float32"), shapes[i]);
        TestTensor *labels = test_tensor(type_named("int32"), SHAPE(length));
        fill_pieces(hard, 0, 10, DATA_CANCELLING, &random);
        for (int64_t position = 0; position < length; position++)
            test_tensor_set(labels, position, (uint64_t)(position / 10 % 50));
        SamebitsSlicing slicings[] = {slicing_grouped(0, labels, 50),
                                      slicing_grouped(0, labels, length), slicing_running(0, true),
                                      slicing_rolling(0, 20), slicing_rolling(0, length - 100)};
        for (int j = 0; j < COUNT_OF(slicings); j++) {
            slicings[j].min_count = 3;
            const Reduction reduction = sliced_reduction("nansum", hard, &slicings[j]);
            assert_matches_oracle(&reduction, &context);
        }
        test_tensor_free(labels);
        test_tensor_free(hard);
    }
}

/* Each caller has tensors of its own, but the outlines of their calls are the same. */
static void *run_every_sample(void *wrong_count) {
    const SamebitsContext in_turn = context_in_turn(THREADS), pooled = cpu_context(NULL, THREADS);
    Sample *sample;
    for (int i = 0; (sample = sample_at(i, (Sampling){kDLCPU, 1, DATA_CANCELLING})); i++) {
        const uint64_t result = sample_result(sample, &pooled);
        *(int *)wrong_count += result != sample_result(sample, &in_turn);
        sample_free(sample);
    }
    return NULL;
}

Test(threads, two_callers_share_the_pool_for_every_sample) {
    pthread_t other;
    int wrong_counts[2] = {0};
    cr_assert_eq(pthread_create(&other, NULL, run_every_sample, &wrong_counts[1]), 0);
    run_every_sample(&wrong_counts[0]);
    cr_assert_eq(pthread_join(other, NULL), 0);
    cr_assert_eq(wrong_counts[0] + wrong_counts[1], 0);
}

static void *fail_to_find(void *name) { return (void *)samebits_op_find(name); }

Test(threads, each_thread_has_its_own_last_error) {
    cr_assert_not_null(samebits_last_error());
    cr_assert_null(samebits_op_find("mine"));
    pthread_t other;
    cr_assert_eq(pthread_create(&other, NULL, fail_to_find, "theirs"), 0);
    cr_assert_eq(pthread_join(other, NULL), 0);
    ASSERT_MENTIONS(samebits_last_error(), "mine");
}

Test(threads, both_sides_of_a_fork_go_on_after_the_pool_has_started) {
#ifdef __SANITIZE_THREAD__
    cr_skip_test("TSan cannot start a thread after such a fork");
#endif
    SamebitsContext context = cpu_context(NULL, THREADS);
    cr_assert(sum_is_right(&context));
    pid_t child = fork();
    if (child == 0) {
        alarm(DEADLINE_SECONDS);
        _exit(sum_is_right(&context) ? 0 : 1);
    }
    cr_assert_gt(child, 0);
    cr_assert(sum_is_right(&context));
    int status;
    cr_assert_eq(waitpid(child, &status, 0), child);
    cr_assert_eq(status, 0);
}

static atomic_int rounds;
static atomic_bool is_done;

static void *sum_until_done(void *none) {
    SamebitsContext context = cpu_context(NULL, THREADS);
    for (; !is_done; rounds++)
        if (!sum_is_right(&context))
            abort();
    return none;
}

static pthread_t start_summing(void) {
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, sum_until_done, NULL), 0);
    for (const int start = rounds; rounds == start;)
        usleep(100);
    return thread;
}

static bool sums_on_a_new_pool(int number) {
    SamebitsContext context = cpu_context(NULL, THREADS);
    REQUIRE(sum_is_right(&context));
    REQUIRE(thread_count() == THREADS);
    return number < 5;
}

Test(threads, a_child_forked_during_a_call_starts_a_pool_of_its_own) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    cr_skip_test("a sanitizer's own locks may be held at the fork");
#endif
    pthread_t thread = start_summing();
    cr_assert_eq(count_trials_in_children(sums_on_a_new_pool), 4);
    is_done = true;
    cr_assert_eq(pthread_join(thread, NULL), 0);
}

static bool is_exiting;

/* It runs after the library's destructor, as a host's may. */
__attribute__((destructor(101))) static void sum_at_the_very_end(void) {
    SamebitsContext context = cpu_context(NULL, 2 * THREADS);
    if (is_exiting && !sum_is_right(&context))
        abort();
}

Test(threads, exit_ends_the_process_with_calls_in_flight, .exit_code = 42) {
    for (int i = 0; i < 2; i++)
        pthread_detach(start_summing());
    is_exiting = true;
    exit(42);
}

static bool is_never(int number) { return number < 0; }

Test(threads, dlclose_ends_the_pool_and_the_library_loads_again) {
    SamebitsContext context = cpu_context(NULL, THREADS);
    cr_assert(sum_is_right(&context)); /* TSan starts a thread of its own with the first */
    const int before = thread_count();
    for (int round = 0; round < 3; round++) {
        void *library = dlopen(SAMEBITS_LIBRARY_PATH, RTLD_NOW);
        cr_assert_not_null(library, "%s", dlerror());
        TestTensor *output = test_tensor_like(expected);
        cr_assert_eq(loaded_call(library, "sum", &context, input, output), SAMEBITS_OK);
        assert_same_elements(&sum, output, expected, "after dlopen");
        test_tensor_free(output);
        cr_assert_gt(thread_count(), before);
        cr_assert_eq(dlclose(library), 0);
        cr_assert_null(dlopen(SAMEBITS_LIBRARY_PATH, RTLD_NOW | RTLD_NOLOAD));
        while (thread_count() > before) /* a joined thread stays listed for a moment */
            usleep(100);
    }
    cr_assert_eq(count_trials_in_children(is_never), 0, "a fork handler was left behind");
}

static void *sum_on_the_exact_path(void *total) {
    TestTensor *hard =
        test_vector(type_named("float32"), 5, (long double[]){1e30, 1, -1e30, 0x1p-99, -1});
    TestTensor *output = test_tensor(hard->type, SCALAR_SHAPE);
    /* With text the call is not remembered, so its binding and its job are on the stack too. */
    Reduction reduction = {.op = "sum", .input = hard, .axes = ALL_AXES, .initial = "0"};
    if (call_reduction(&reduction, NULL, output) == SAMEBITS_OK)
        *(long double *)total = test_tensor_value(output, 0);
    test_tensor_free(output);
    test_tensor_free(hard);
    return NULL;
}

Test(threads, a_call_fits_in_the_documented_stack) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    cr_skip_test("a sanitizer needs more");
#endif
    pthread_attr_t attributes;
    pthread_t thread;
    long double total = 0;
    pthread_attr_init(&attributes);
    size_t own_use = 8 << 10; /* the thread, and the frames of this test */
    if (pthread_attr_setstacksize(&attributes, (64 << 10) + own_use) != 0)
        cr_skip_test("no thread here can have so small a stack");
    cr_assert_eq(pthread_create(&thread, &attributes, sum_on_the_exact_path, &total), 0);
    pthread_join(thread, NULL);
    cr_assert(total == 0x1p-99);
}
