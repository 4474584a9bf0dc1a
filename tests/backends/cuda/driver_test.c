/* What the CUDA back end asks of the driver, and how it takes the driver's failures. */
#include "tests/backends/cuda/gpu_call.h"
#include "tests/support/samples.h"
#include "tests/support/system.h"

#include <dlfcn.h>
#include <string.h>

TestSuite(cuda_driver, .init = load_fake_driver);

static GpuCall call;
static struct CUctx_st hosts_context = {.device = 0}, streams_context;
static struct CUstream_st stream = {.context = &streams_context};

/* One slice so long that it is split, and so needs a workspace. */
static void prepare_split(const char *op, int device) {
    gpu_call_prepare(&call, op, type_named("float32"), SHAPE(1 << 28), ALL_AXES);
    gpu_call_move(&call, device);
    streams_context.device = device;
    call.context.stream = &stream;
}

static void prepare_sum(int device) { prepare_split("sum", device); }

/* It has every kind of tensor. */
static void prepare_masked_minmax(void) {
    prepare_split("minmax", 0);
    gpu_call_mask(&call, call.input.shape);
}

static const char *input_name(void) {
    return samebits_op_row(samebits_op_find("minmax"))->inputs[0];
}

static void enter_hosts_context(void) {
    fake->context_stack[fake->context_depth++] = &hosts_context;
}

static void assert_launched_in(CUcontext context) {
    cr_assert_gt(fake->log.launch_count, 0);
    for (int i = 0; i < fake->log.launch_count; i++) {
        cr_assert_eq(fake->log.launches[i].context, context);
        cr_assert_eq((void *)fake->log.launches[i].stream, call.context.stream);
    }
}

static void assert_left_as_found(int context_depth) {
    cr_assert_eq(fake->context_depth, context_depth);
    cr_assert_eq(fake->capture_mode, CU_STREAM_CAPTURE_MODE_GLOBAL);
    cr_assert_eq(fake->log.frees, fake->log.allocations);
}

static void assert_refused(SamebitsStatus status) {
    cr_assert_eq(gpu_call_run(&call), status, "%s", samebits_last_error());
    cr_assert_eq(fake->log.launch_count, 0);
    assert_left_as_found(0);
}

static void assert_no_gpu_because(const char *reason) {
    cr_assert_eq(cuda_backend()->device_count, 0);
    ASSERT_MENTIONS(cuda_backend()->detail, reason);
    prepare_sum(0);
    cr_assert_eq(gpu_call_run(&call), SAMEBITS_ERROR_UNSUPPORTED);
    ASSERT_MENTIONS(samebits_last_error(), "sum", "cuda:0", reason);
}

Test(cuda_driver, lists_the_gpus) {
    cr_assert_eq(cuda_backend()->device_count, FAKE_DEVICES, "%s", cuda_backend()->detail);
    ASSERT_MENTIONS(cuda_backend()->detail, "Fake GPU 0", "Fake GPU 1");
}

Test(cuda_driver, is_not_opened_by_a_query_or_a_call_on_the_cpu) {
    prepare_sum(0);
    TestTensor *input = test_tensor(type_named("int8"), SHAPE(3));
    assert_every_op_matches_oracle(input, ALL_AXES, NULL);
    test_tensor_free(input);
    cr_assert_eq(fake->calls, 0);
}

Test(cuda_driver, runs_on_the_tensors_device_and_the_callers_stream) {
    for (int device = 0; device < FAKE_DEVICES; device++) {
        prepare_sum(device);
        assert_gpu_call_succeeds(&call);
        assert_launched_in(&fake->primary_contexts[device]);
        cr_assert_eq(fake->log.allocated_device, device);
        assert_left_as_found(0);
    }
}

Test(cuda_driver, uses_the_threads_context_only_on_its_own_device) {
    enter_hosts_context();
    for (int device = 0; device < FAKE_DEVICES; device++) {
        prepare_sum(device);
        assert_gpu_call_succeeds(&call);
        assert_launched_in(device == 0 ? &hosts_context : &fake->primary_contexts[device]);
        assert_left_as_found(1);
        cr_assert_eq(fake->context_stack[0], &hosts_context);
    }
}

Test(cuda_driver, reduces_managed_memory_on_its_gpu) {
    prepare_sum(1);
    call.input.dl.device.device_type = kDLCUDAManaged;
    assert_gpu_call_succeeds(&call);
    assert_launched_in(&fake->primary_contexts[1]);
}

Test(cuda_driver, holds_its_own_workspace_on_the_stream_around_the_kernels) {
    prepare_sum(0);
    assert_gpu_call_succeeds(&call);
    cr_assert_eq(fake->log.allocations, 1);
    cr_assert_eq((void *)fake->log.allocated_on, (void *)&stream);
    cr_assert_eq((void *)fake->log.freed_on, (void *)&stream);
    for (int i = 0; i < fake->log.launch_count; i++) {
        cr_assert(fake->log.launches[i].had_allocation);
        cr_assert_eq((uintptr_t)fake->log.launches[i].job.totals, FAKE_POOL_MEMORY);
    }
}

Test(cuda_driver, allocates_nothing_when_given_a_workspace) {
    prepare_sum(0);
    call.context.workspace = gpu_address(16);
    call.context.workspace_bytes = call.queried_workspace_bytes;
    assert_gpu_call_succeeds(&call);
    cr_assert_eq(fake->log.allocations + fake->pools, 0);
    cr_assert_eq((void *)fake->log.launches[0].job.totals, call.context.workspace);
}

Test(cuda_driver, refuses_a_small_or_misaligned_workspace) {
    prepare_sum(0);
    call.context.workspace = gpu_address(16);
    call.context.workspace_bytes = 8;
    assert_refused(SAMEBITS_ERROR_VALUE);
    ASSERT_MENTIONS(samebits_last_error(), "sum", "workspace", "8 bytes");
    call.context.workspace = gpu_address(8);
    call.context.workspace_bytes = call.queried_workspace_bytes;
    assert_refused(SAMEBITS_ERROR_VALUE);
    ASSERT_MENTIONS(samebits_last_error(), "workspace", "multiple of 16");
}

Test(cuda_driver, refuses_a_workspace_among_the_elements_of_any_tensor) {
    prepare_masked_minmax();
    assert_gpu_call_succeeds(&call);
    size_t used = fake->log.allocated_bytes, rounded_up = (used + 15) / 16 * 16;
    call.context.workspace_bytes = used;
    const struct {
        const TestTensor *tensor;
        const char *name;
    } places[] = {{&call.input, input_name()},
                  {&call.mask, "where"},
                  {&call.outputs[0], "out"},
                  {&call.outputs[1], "out"}};
    for (int i = 0; i < COUNT_OF(places); i++) {
        const TestTensor *tensor = places[i].tensor;
        char *start = tensor->dl.data;
        char *last =
            start + (shape_count(&tensor->shape) * tensor->dl.dtype.bits / 8 - 1) / 16 * 16;
        char *among[] = {start - rounded_up + 16, last},
             *beside[] = {start - rounded_up, last + 16};
        for (int end = 0; end < 2; end++) {
            call.context.workspace = among[end];
            assert_refused(SAMEBITS_ERROR_VALUE);
            ASSERT_MENTIONS(samebits_last_error(), "minmax", "workspace", "elements of",
                            places[i].name);
            call.context.workspace = beside[end];
            assert_gpu_call_succeeds(&call);
        }
    }
}

Test(cuda_driver, refuses_a_workspace_among_the_elements_of_a_reversed_input) {
    prepare_sum(0);
    call.context.workspace_bytes = call.queried_workspace_bytes;
    call.context.workspace = (char *)call.input.dl.data - shape_count(&call.input.shape);
    assert_gpu_call_succeeds(&call);
    call.input.strides[0] = -1;
    assert_refused(SAMEBITS_ERROR_VALUE);
    ASSERT_MENTIONS(samebits_last_error(), "workspace", "elements of");
}

static _Alignas(16) char host_memory[16];

Test(cuda_driver, refuses_host_memory_labelled_as_cuda) {
    const struct {
        void **pointer;
        const char *name;
    } places[] = {{&call.input.dl.data, input_name()},
                  {&call.mask.dl.data, "where"},
                  {&call.outputs[0].dl.data, "out"},
                  {&call.outputs[1].dl.data, "out"},
                  {&call.context.workspace, "workspace"}};
    for (int i = 0; i < COUNT_OF(places); i++) {
        prepare_masked_minmax();
        call.context.workspace_bytes = call.queried_workspace_bytes;
        *places[i].pointer = host_memory;
        assert_refused(SAMEBITS_ERROR_VALUE);
        ASSERT_MENTIONS(samebits_last_error(), "minmax", places[i].name, "cuda:0 cannot reach");
    }
}

Test(cuda_driver, refuses_the_memory_of_another_gpu) {
    fake->cut_off = &fake->primary_contexts[1];
    prepare_sum(1);
    assert_refused(SAMEBITS_ERROR_VALUE);
    ASSERT_MENTIONS(samebits_last_error(), "sum", "cuda:1 cannot reach");
    prepare_sum(0);
    assert_gpu_call_succeeds(&call);
}

Test(cuda_driver, refuses_the_stream_of_another_gpu) {
    prepare_sum(1);
    streams_context.device = 0;
    assert_refused(SAMEBITS_ERROR_VALUE);
    ASSERT_MENTIONS(samebits_last_error(), "sum", "stream", "cuda:1");
    const CUstream of_any_gpu[] = {NULL, CU_STREAM_LEGACY, CU_STREAM_PER_THREAD};
    for (int i = 0; i < COUNT_OF(of_any_gpu); i++) {
        call.context.stream = of_any_gpu[i];
        assert_gpu_call_succeeds(&call);
        assert_launched_in(&fake->primary_contexts[1]);
    }
}

Test(cuda_driver, trusts_unknown_memory_under_graph_capture) {
    fake->is_capturing = true;
    prepare_sum(0);
    call.outputs[0].dl.data = host_memory;
    assert_gpu_call_succeeds(&call);
}

Test(cuda_driver, refuses_more_outputs_than_a_grid_can_reach) {
    const int64_t most = INT64_C(1) << 38;
    gpu_call_prepare(&call, "max", type_named("int8"), SHAPE(most, 2), AXIS(1));
    assert_gpu_call_succeeds(&call);
    gpu_call_prepare(&call, "max", type_named("int8"), SHAPE(most + 1, 2), AXIS(1));
    assert_refused(SAMEBITS_ERROR_VALUE);
    ASSERT_MENTIONS(samebits_last_error(), "max", "274877906945", "2^38");
}

Test(cuda_driver, refuses_a_gpu_that_is_not_there) {
    prepare_sum(FAKE_DEVICES);
    assert_refused(SAMEBITS_ERROR_UNSUPPORTED);
    ASSERT_MENTIONS(samebits_last_error(), "cuda:2", "2 GPUs");
    prepare_sum(-1);
    assert_refused(SAMEBITS_ERROR_UNSUPPORTED);
}

Test(cuda_driver, takes_its_first_call_under_graph_capture) {
    fake->is_capturing = true;
    prepare_sum(0);
    assert_gpu_call_succeeds(&call);
    assert_left_as_found(0);
}

Test(cuda_driver, launches_nothing_for_an_output_without_elements) {
    gpu_call_prepare(&call, "max", type_named("float32"), SHAPE(0, 5), AXIS(1));
    assert_gpu_call_succeeds(&call);
    cr_assert_eq(fake->log.launch_count, 0);
}

/* Where the thread's own context cannot be asked, the primary one serves. */
static bool is_harmless(SamebitsStatus status) {
    return status == SAMEBITS_OK && strcmp(fake->failed_function, "cuCtxGetDevice") == 0;
}

/* SAMEBITS_ERROR_MEMORY is a refusal, and so promises that nothing was written. */
Test(cuda_driver, reports_a_lack_of_memory_as_such_only_before_the_first_launch) {
    prepare_sum(0);
    assert_gpu_call_succeeds(&call);
    fake->calls = 0;
    assert_gpu_call_succeeds(&call);
    int early = 0, late = 0;
    fake->failure = CUDA_ERROR_OUT_OF_MEMORY;
    for (int number = fake->calls; number > 0; number--) {
        fake->calls = 0;
        fake->failing_call = number;
        SamebitsStatus status = gpu_call_run(&call);
        if (is_harmless(status))
            continue;
        bool is_late = fake->log.launch_count > 0;
        cr_assert_eq(status, is_late ? SAMEBITS_ERROR_DEVICE : SAMEBITS_ERROR_MEMORY,
                     "after %s failed", fake->failed_function);
        ASSERT_MENTIONS(samebits_last_error(), "sum", "a staged failure");
        assert_left_as_found(0);
        late += is_late;
        early += !is_late;
    }
    cr_assert(early > 0 && late > 0);
}

static void prepare_masked_sum(void) {
    prepare_sum(1);
    gpu_call_mask(&call, call.input.shape);
}

static void prepare_partial(void) {
    prepare_sum(1);
    call.makes_state = true;
}

static void prepare_cluster(void) {
    gpu_call_prepare(&call, "sum", type_named("float32"), SHAPE(1 << 16), ALL_AXES);
    gpu_call_move(&call, 1);
    call.context.stream = &stream;
}

static void prepare_in_workspace(void) {
    prepare_sum(1);
    call.context.workspace = gpu_address(16);
    call.context.workspace_bytes = call.queried_workspace_bytes;
}

/* Each trial is a process of its own, since the library keeps what a first call has set up. */
static bool recovers_from_failure(int number) {
    fake->calls = 0;
    fake->failing_call = number;
    fake->failure = CUDA_ERROR_UNKNOWN;
    SamebitsStatus status = gpu_call_run(&call);
    if (!fake->failed_function)
        return false;
    if (!is_harmless(status)) {
        REQUIRE(status == SAMEBITS_ERROR_DEVICE);
        REQUIRE(strstr(samebits_last_error(), "sum: CUDA could not"));
        REQUIRE(strstr(samebits_last_error(), "a staged failure (error 999)"));
    }
    for (int again = 0; again < 2; again++) {
        REQUIRE(fake->context_depth == 1 && fake->capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL);
        REQUIRE(fake->log.frees == fake->log.allocations);
        REQUIRE(gpu_call_run(&call) == SAMEBITS_OK && fake->log.launch_count > 0);
        REQUIRE(fake->log.launches[0].context == &fake->primary_contexts[1]);
    }
    REQUIRE(fake->log.allocations == !(call.context.workspace || fake->log.launches[0].cluster[1]));
    REQUIRE(fake->libraries == 1 && fake->pools == (fake->log.allocations > 0));
    return true;
}

Test(cuda_driver, recovers_from_each_failure_of_a_first_call) {
    cr_assert_eq(cuda_backend()->device_count, FAKE_DEVICES);
    enter_hosts_context();
    void (*const preparations[])(void) = {prepare_masked_sum, prepare_partial, prepare_in_workspace,
                                          prepare_cluster};
    for (int i = 0; i < COUNT_OF(preparations); i++) {
        preparations[i]();
        cr_assert_gt(count_trials_in_children(recovers_from_failure), 15);
    }
}

static bool opens_or_says_why_not(int number) {
    fake->failing_call = number;
    fake->failure = CUDA_ERROR_UNKNOWN;
    const SamebitsBackend *backend = cuda_backend();
    fake->failing_call = 0;
    for (int device = 0; device < FAKE_DEVICES; device++) {
        gpu_call_move(&call, streams_context.device = device);
        if (backend->device_count > 0)
            REQUIRE(gpu_call_run(&call) == SAMEBITS_OK && fake->log.launch_count > 0);
        else
            REQUIRE(gpu_call_run(&call) == SAMEBITS_ERROR_UNSUPPORTED && *backend->detail &&
                    strstr(samebits_last_error(), backend->detail));
    }
    return fake->failed_function;
}

Test(cuda_driver, works_or_says_why_not_after_each_failure_while_it_opens) {
    prepare_sum(0);
    cr_assert_gt(count_trials_in_children(opens_or_says_why_not), 10);
}

typedef struct Caller {
    GpuCall call;
    struct CUstream_st stream;
    pthread_barrier_t *meeting;
    int wrong_count, libraries, pools;
} Caller;

static void *call_on_own_stream(void *self) {
    Caller *caller = self;
    load_fake_driver();
    fake->meeting = caller->meeting;
    const FakeLog *log = &fake->log;
    for (int round = 0; round < 100; round++) {
        caller->wrong_count += gpu_call_run(&caller->call) != SAMEBITS_OK ||
                               log->allocated_on != &caller->stream ||
                               log->freed_on != &caller->stream || log->launch_count == 0;
        for (int i = 0; i < log->launch_count; i++)
            caller->wrong_count +=
                log->launches[i].stream != &caller->stream ||
                log->launches[i].job.plan.data[INPUT] != caller->call.input.dl.data;
    }
    caller->libraries = fake->libraries;
    caller->pools = fake->pools;
    return NULL;
}

/* The driver holds each thread until both are making the pool, and then the library. */
Test(cuda_driver, serves_two_streams_at_once_and_keeps_one_set_up, .timeout = 60) {
    static Caller callers[2];
    pthread_t threads[2];
    pthread_barrier_t meeting;
    pthread_barrier_init(&meeting, NULL, 2);
    for (int i = 0; i < 2; i++) {
        Caller *caller = &callers[i];
        gpu_call_prepare(&caller->call, "sum", type_named("float32"), SHAPE(1 << 28), ALL_AXES);
        caller->call.input.dl.data = gpu_address(i << 30);
        caller->call.context.stream = &caller->stream;
        caller->stream.context = &hosts_context;
        caller->meeting = &meeting;
        cr_assert_eq(pthread_create(&threads[i], NULL, call_on_own_stream, caller), 0);
    }
    for (int i = 0; i < 2; i++) {
        cr_assert_eq(pthread_join(threads[i], NULL), 0);
        cr_assert_eq(callers[i].wrong_count, 0);
    }
    cr_assert_eq(callers[0].libraries + callers[1].libraries, 1);
    cr_assert_eq(callers[0].pools + callers[1].pools, 1);
}

Test(cuda_driver, is_not_asked_for_more_after_dlclose_and_dlopen) {
    fake->capabilities[FAKE_SM90] = built_architecture;
    prepare_sum(FAKE_SM90);
    for (int round = 0; round < 3; round++) {
        void *library = dlopen(SAMEBITS_LIBRARY_PATH, RTLD_NOW);
        cr_assert_not_null(library, "%s", dlerror());
        fake->log = (FakeLog){0};
        cr_assert_eq(loaded_call(library, "sum", NULL, &call.input, call.outputs), SAMEBITS_OK);
        cr_assert_eq(dlclose(library), 0);
        cr_assert_eq(fake->libraries, 1);
        cr_assert_eq(fake->pools, 1);
    }
}

Test(cuda_driver, says_that_it_is_too_old) {
    fake->version = 11080;
    assert_no_gpu_because("CUDA 11.8");
}

Test(cuda_driver, says_that_it_cannot_start) {
    fake->failing_call = 2; /* cuInit */
    fake->failure = CUDA_ERROR_NO_DEVICE;
    assert_no_gpu_because("a staged failure");
}

Test(cuda_driver, says_that_it_has_no_gpu) {
    fake->device_count = 0;
    assert_no_gpu_because("found none");
}

Test(cuda_without_driver, says_so) {
    if (dlopen("libcuda.so.1", RTLD_NOW))
        cr_skip_test("this machine has an NVIDIA driver");
    assert_no_gpu_because("no NVIDIA driver");
}

static void ignore_launch(const char *kernel, unsigned blocks, const void *argument) {
    (void)kernel, (void)blocks, (void)argument;
}

/* Each thread has a driver's state of its own, but the library's kernels and pools are shared. */
static void *run_every_sample(void *wrong_count) {
    load_fake_driver();
    fake->watch_launch = ignore_launch;
    Sample *sample;
    for (int i = 0; (sample = sample_at(i, (Sampling){kDLCUDA, 200, DATA_NORMAL})); i++) {
        if (sample->op && sample->is_first_of_kind)
            *(int *)wrong_count += samebits_preload(sample->op, (DLDevice){kDLCUDA, 0}) != 0;
        *(int *)wrong_count += sample_run(sample, NULL) != SAMEBITS_OK ||
                               fake->log.launch_count == 0 ||
                               fake->log.frees != fake->log.allocations;
        fake->log = (FakeLog){0};
        sample_free(sample);
    }
    return NULL;
}

Test(cuda_driver, two_threads_preload_and_make_every_first_call_at_once) {
    pthread_t other;
    int wrong_counts[2] = {0};
    cr_assert_eq(pthread_create(&other, NULL, run_every_sample, &wrong_counts[1]), 0);
    run_every_sample(&wrong_counts[0]);
    cr_assert_eq(pthread_join(other, NULL), 0);
    cr_assert_eq(wrong_counts[0] + wrong_counts[1], 0);
}
