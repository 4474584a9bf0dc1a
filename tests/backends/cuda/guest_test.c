/* The CUDA back end beside a host's captures and forks, and on GPUs that lack something. */
#include "backends/cuda/architectures.h"
#include "tests/backends/cuda/gpu_call.h"
#include "tests/support/system.h"

#include <string.h>

TestSuite(cuda_guest, .init = load_fake_driver);

static GpuCall call;
static struct CUctx_st context = {.device = FAKE_SM90};
static struct CUstream_st streams[] = {{.context = &context}, {.context = &context}};

enum { CLUSTERED_LENGTH = 1 << 16, SPLIT_LENGTH = 1 << 28 };

static void prepare(const char *op, int64_t length) {
    gpu_call_prepare(&call, op, type_named("float32"), SHAPE(length), ALL_AXES);
    gpu_call_move(&call, FAKE_SM90);
    call.context.stream = &streams[0];
}

/* Gives the workspace that the call used. */
static char *run_on(int stream) {
    call.context.stream = &streams[stream];
    assert_gpu_call_succeeds(&call);
    cr_assert_eq(fake->context_depth, 0);
    cr_assert_eq(fake->capture_mode, CU_STREAM_CAPTURE_MODE_GLOBAL);
    return fake->log.launches[0].job.totals;
}

Test(cuda_guest, checks_the_addresses_of_a_call_that_it_has_seen) {
    prepare("sum", CLUSTERED_LENGTH);
    assert_gpu_call_succeeds(&call);
    call.input.dl.byte_offset = 2;
    cr_assert_eq(gpu_call_run(&call), SAMEBITS_ERROR_VALUE);
    ASSERT_MENTIONS(samebits_last_error(), "misaligned");
    call.input.dl.byte_offset = 16;
    assert_gpu_call_succeeds(&call);
    cr_assert_eq(fake->log.launches[0].job.plan.data[0], (char *)call.input.dl.data + 16);
}

static void assert_spares_another_threads_capture(void) {
    fake->another_captures = true;
    prepare("sum", SPLIT_LENGTH);
    cr_assert_not_null(run_on(0));
    cr_assert_not_null(run_on(1));
    cr_assert_not(fake->ruined_a_capture);
}

Test(cuda_guest, allocates_beside_another_threads_capture) {
    assert_spares_another_threads_capture();
}

Test(cuda_guest, allocates_beside_another_threads_capture_without_pools) {
    fake->lacks_pools = true;
    assert_spares_another_threads_capture();
}

Test(cuda_guest, launches_only_clusters_that_the_streams_context_can_hold) {
    prepare("sum", CLUSTERED_LENGTH);
    const struct {
        int limit;
        unsigned blocks;
    } parts[] = {{0, 8}, {1, 0}, {2, 2}, {6, 4}, {0, 8}};
    for (int i = 0; i < COUNT_OF(parts); i++) {
        context.cluster_limit = parts[i].limit;
        run_on(0);
        cr_assert_eq(fake->log.launches[0].cluster[1], parts[i].blocks, "limit %d", parts[i].limit);
    }
}

Test(cuda_guest, fits_the_queried_workspace_when_it_cannot_have_clusters) {
    context.cluster_limit = 1;
    prepare("sum", 1 << 19);
    call.context.workspace = gpu_address(16);
    call.context.workspace_bytes = call.queried_workspace_bytes;
    cr_assert_eq((void *)run_on(0), call.context.workspace);
}

Test(cuda_guest, lends_a_spare_again_once_its_work_has_run) {
    fake->lacks_pools = true;
    prepare("sum", SPLIT_LENGTH);
    streams[0].is_busy = streams[1].is_busy = true;
    char *first = run_on(0);
    cr_assert_geq((uintptr_t)first, FAKE_PLAIN_MEMORY);
    cr_assert_eq(run_on(0), first);
    cr_assert_eq(fake->log.event_waits, 1);
    char *second = run_on(1);
    cr_assert_neq(second, first, "two busy streams share a workspace");
    cr_assert_eq(fake->log.event_waits, 0, "one stream waits for the other");
    streams[1].is_busy = false;
    cr_assert_eq(run_on(0), second);
    cr_assert_eq(fake->log.plain_allocations + fake->pools, 0);
}

Test(cuda_guest, lends_no_spare_that_is_too_small_or_another_contexts) {
    fake->lacks_pools = true;
    prepare("sum", SPLIT_LENGTH);
    char *small = run_on(0);
    size_t small_bytes = fake->log.allocated_bytes;
    gpu_call_prepare(&call, "var", type_named("float64"), SHAPE(1 << 16, 2048), AXIS(0));
    gpu_call_move(&call, FAKE_SM90);
    char *large = run_on(0);
    cr_assert(large != small && fake->log.allocated_bytes > small_bytes);
    struct CUctx_st other = context;
    streams[1].context = &other;
    run_on(1);
    cr_assert_eq(fake->log.plain_allocations, 1);
}

Test(cuda_guest, gives_a_graph_memory_of_its_own_without_pools) {
    fake->lacks_pools = true;
    prepare("sum", SPLIT_LENGTH);
    char *spare = run_on(0);
    fake->is_capturing = true;
    char *first = run_on(0), *second = run_on(0);
    fake->is_capturing = false;
    cr_assert(first != spare && second != spare && first != second);
    cr_assert_eq(run_on(0), spare);
    cr_assert_not(fake->ruined_a_capture);
}

static bool recovers_without_pools(int number) {
    fake->calls = 0;
    fake->failing_call = number;
    fake->failure = CUDA_ERROR_UNKNOWN;
    for (int round = 0; round < 2; round++)
        if (gpu_call_run(&call) != SAMEBITS_OK)
            REQUIRE(strstr(samebits_last_error(), "a staged failure"));
    fake->failing_call = 0;
    REQUIRE(fake->context_depth == 0 && fake->capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL);
    REQUIRE(gpu_call_run(&call) == SAMEBITS_OK && fake->log.launches[0].job.totals);
    return fake->failed_function;
}

Test(cuda_guest, recovers_from_each_failure_without_pools) {
    fake->lacks_pools = true;
    cr_assert_eq(cuda_backend()->device_count, FAKE_DEVICES);
    prepare("sum", SPLIT_LENGTH);
    cr_assert_gt(count_trials_in_children(recovers_without_pools), 40);
}

Test(cuda_guest, loads_nothing_in_a_call_after_preload) {
    const char *ops[] = {"sum", "var", "logsumexp", "argmax"},
               *types[] = {"float16", "float64", "int8"};
    for (int op = 0; op < COUNT_OF(ops); op++) {
        fake->log.loads = 0;
        cr_assert_eq(samebits_preload(samebits_op_find(ops[op]), (DLDevice){kDLCUDA, 1}),
                     SAMEBITS_OK, "%s", samebits_last_error());
        cr_assert_gt(fake->log.loads, 0);
        for (int variant = 0; variant < 2 * COUNT_OF(types); variant++) {
            gpu_call_prepare(&call, ops[op], type_named(types[variant / 2]), SHAPE(SPLIT_LENGTH),
                             ALL_AXES);
            gpu_call_move(&call, 1);
            call.makes_state = variant % 2;
            run_on(0);
            cr_assert_eq(fake->log.loads, 0, "%s of %s", ops[op], types[variant / 2]);
        }
    }
    prepare("max", 8);
    run_on(0);
    cr_assert_eq(fake->log.loads, 1, "an op that was not asked for is loaded too");
}

Test(cuda_guest, preloads_every_op) {
    int count = 0;
    for (const SamebitsOp *op; (op = samebits_op_at(count)); count++)
        cr_assert_eq(samebits_preload(op, (DLDevice){kDLCUDA, 0}), SAMEBITS_OK, "%s",
                     samebits_last_error());
    cr_assert_gt(count, 0);
}

Test(cuda_guest, preloads_modules_that_lack_some_kernel) {
    fake->absent_kernel = "tidy_states";
    cr_assert_eq(samebits_preload(samebits_op_find("clip"), (DLDevice){kDLCUDAManaged, 0}),
                 SAMEBITS_OK);
    cr_assert_eq(fake->libraries, 4);
}

Test(cuda_guest, refuses_to_preload_what_is_not_there) {
    const SamebitsOp *sum = samebits_op_find("sum");
    cr_assert_eq(samebits_preload(sum, (DLDevice){kDLCPU, 0}), SAMEBITS_OK);
    cr_assert_eq(fake->calls, 0);
    cr_assert_eq(samebits_preload(NULL, (DLDevice){kDLCUDA, 0}), SAMEBITS_ERROR_VALUE);
    cr_assert_eq(samebits_preload(sum, (DLDevice){kDLCUDA, 2}), SAMEBITS_ERROR_UNSUPPORTED);
    ASSERT_MENTIONS(samebits_last_error(), "sum", "cuda:2", "2 GPUs");
    cr_assert_eq(samebits_preload(sum, (DLDevice){kDLVulkan, 0}), SAMEBITS_ERROR_UNSUPPORTED);
    ASSERT_MENTIONS(samebits_last_error(), "sum", "vulkan", "no back end");
}

Test(cuda_guest, tells_a_forked_child_why_it_has_no_gpu) {
    cr_assert_eq(cuda_backend()->device_count, FAKE_DEVICES);
    fake->is_forked_child = true;
    prepare("sum", 8);
    cr_assert_eq(gpu_call_run(&call), SAMEBITS_ERROR_DEVICE);
    ASSERT_MENTIONS(samebits_last_error(), "forked", "listing the devices", "spawn");
}

Test(cuda_guest, picks_the_code_that_the_driver_will) {
    const int old_driver = CUDA_VERSION - 10;
    cuda_architectures = (Architectures){{75, 80, 86, 90}, 90};
    const int cases[][3] = {/* GPU, with a new driver, with an old one */
                            {70, 0, 0},   {75, 75, 75}, {80, 80, 80},
                            {89, 86, 86}, {90, 90, 90}, {120, 90, 0}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        cr_assert_eq(architecture_for(cases[i][0], CUDA_VERSION), cases[i][1]);
        cr_assert_eq(architecture_for(cases[i][0], old_driver), cases[i][2]);
    }
    cuda_architectures = (Architectures){{86, 120}, 120};
    cr_assert_eq(architecture_for(80, CUDA_VERSION), 0);
    cr_assert_eq(architecture_for(90, CUDA_VERSION), 0);
    char text[EXPLANATION_SIZE];
    architecture_explain(70, CUDA_VERSION, text);
    ASSERT_MENTIONS(text, "7.0", "7.5 or later");
    architecture_explain(121, old_driver, text);
    ASSERT_MENTIONS(text, "12.1", "driver", "SAMEBITS_CUDA_ARCHITECTURES=121");
}

Test(cuda_guest, lists_no_gpu_that_the_build_cannot_serve) {
    cuda_architectures = (Architectures){{90}, 90};
    fake->capabilities[0] = 75;
    fake->capabilities[1] = 89;
    cr_assert_eq(cuda_backend()->device_count, 0);
    ASSERT_MENTIONS(cuda_backend()->detail, "Fake GPU 0", "7.5", "SAMEBITS_CUDA_ARCHITECTURES=75",
                    "8.9");
    prepare("sum", 8);
    cr_assert_eq(gpu_call_run(&call), SAMEBITS_ERROR_UNSUPPORTED);
    ASSERT_MENTIONS(samebits_last_error(), "SAMEBITS_CUDA_ARCHITECTURES=89");
}

Test(cuda_guest, serves_one_gpu_beside_another_that_the_build_cannot) {
    cuda_architectures = (Architectures){{90}, 90};
    prepare("sum", 8);
    run_on(0);
    gpu_call_move(&call, FAKE_SM80);
    cr_assert_eq(gpu_call_run(&call), SAMEBITS_ERROR_UNSUPPORTED);
    ASSERT_MENTIONS(samebits_last_error(), "cuda:0", "8.0", "SAMEBITS_CUDA_ARCHITECTURES=80");
}

Test(cuda_guest, asks_nothing_new_of_old_code_on_a_new_gpu) {
    cuda_architectures = (Architectures){{0}, 75};
    prepare("sum", CLUSTERED_LENGTH);
    run_on(0);
    cr_assert_not(fake->log.launches[0].may_start_early || fake->log.launches[0].cluster[1]);
}
