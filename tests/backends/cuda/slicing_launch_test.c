/* The launches of groups, running totals and windows, as the driver receives them. */
#include "tests/backends/cuda/gpu_call.h"
#include "tests/backends/cuda/slicing_watch.h"
#include "tests/support/draws.h"
#include "tests/support/oracle.h"
#include "tests/support/slicings.h"
#include "tests/support/states.h"
#include "tests/support/system.h"

#include <stdio.h>

TestSuite(cuda_slicing, .init = load_fake_driver);

#define MOST_ELEMENTS (INT64_C(1) << 36) /* and results */
#define MOST_LABELS (INT64_C(1) << 31)   /* and groups */

static GpuCall call;
static TestTensor labels;
static SamebitsSlicing slicing;

/* Results that cannot be NaN get `initial`, and no min_count. */
static void prepare(const char *op, const ElementType *type, Shape shape, SamebitsSlicing wanted) {
    slicing = wanted;
    gpu_tensor(&labels, type_named("int32")->dlpack, SHAPE(shape.extents[slicing.axis]),
               gpu_address(FAKE_MEMORY / 4));
    gpu_call_prepare(&call, op, type, SHAPE(1), AXIS(0));
    gpu_tensor(&call.input, type->dlpack, shape, call.input.dl.data);
    call.reduction.axes = AXIS(slicing.axis);
    if (!type_is_float(oracle_output_type(&call.reduction))) {
        slicing.min_count = 0;
        call.reduction.initial = oracle_takes_terms(op) ? "0" : NULL;
    }
    gpu_call_slice(&call, &slicing);
}

/* The library may use its own workspace, which lies at FAKE_POOL_MEMORY, or one that it is lent. */
static Watched watched_call(bool lends_workspace, const char *context) {
    const size_t bytes = call.queried_workspace_bytes;
    void *workspace = gpu_address(lends_workspace ? 16 : FAKE_POOL_MEMORY - FAKE_MEMORY);
    call.context.workspace = lends_workspace ? workspace : NULL;
    call.context.workspace_bytes = lends_workspace ? bytes : 0;
    fake->watch_launch = slicing_watch_launch;
    slicing_watch_start(workspace, bytes, context);
    assert_gpu_call_succeeds(&call);
    const FakeLog *log = &fake->log;
    if (log->frees != log->allocations || log->allocations > !lends_workspace ||
        (log->allocations && log->allocated_bytes != bytes))
        cr_assert_fail("%s: %d allocations, of %zu bytes", context, log->allocations,
                       log->allocated_bytes);
    return slicing_watch_end();
}

/* The axes lie in a random order, some reversed and some with gaps. */
static void scramble(TestTensor *tensor, Random *random) {
    int64_t *order = random_order(random, tensor->shape.rank), stride = 1;
    for (int i = 0; i < tensor->shape.rank; i++) {
        stride *= 1 + random_one_in(random, 4);
        tensor->strides[order[i]] = random_one_in(random, 4) ? -stride : stride;
        stride *= larger(tensor->shape.extents[order[i]], 1);
    }
    free(order);
}

static void draw_call(uint64_t seed, Random *random) {
    const char *op = op_with_states(seed);
    const ElementType *type = random_type(random);
    while (!oracle_takes_type(op, type))
        type = random_type(random);
    const SamebitsSlicingKind kind = SAMEBITS_GROUPED + random_below(random, 3);
    Shape shape = {.rank = 1 + (int)random_below(random, 3)};
    const int axis = (int)random_below(random, shape.rank);
    int64_t length = random_size(kind == SAMEBITS_GROUPED ? MOST_LABELS : MOST_ELEMENTS, random);
    const int64_t size = random_size(kind == SAMEBITS_GROUPED ? MOST_LABELS : length + 1, random);
    int64_t room = MOST_ELEMENTS / (kind == SAMEBITS_GROUPED ? larger(length, size) : length);
    for (int i = 0; i < shape.rank; i++)
        if (i != axis)
            room /= shape.extents[i] = random_size(room, random);
    shape.extents[axis] = random_one_in(random, 50) ? 0 : length;

    SamebitsSlicing drawn = kind == SAMEBITS_GROUPED   ? slicing_grouped(axis, &labels, size)
                            : kind == SAMEBITS_RUNNING ? slicing_running(axis, seed & 1)
                                                       : slicing_rolling(axis, size);
    const bool makes_state = kind == SAMEBITS_GROUPED && room > 1 << 10 && random_one_in(random, 3);
    drawn.min_count = !makes_state && random_one_in(random, 3) ? random_size(size, random) : 0;
    prepare(op, type, shape, drawn);
    if (random_one_in(random, 4))
        gpu_call_mask(&call, shape);
    call.makes_state = makes_state;
    if (makes_state) {
        PackedCall packed;
        SamebitsNeeds needs = {.size = sizeof needs};
        pack_partial(&call.reduction, 0, NULL, &packed);
        cr_assert_eq(samebits_partial_query(packed.op, packed.arguments, packed.count, &needs),
                     SAMEBITS_OK, "%s", samebits_last_error());
        call.queried_workspace_bytes = needs.workspace_bytes;
    }
}

/* The query sees compact tensors, and the calls others too. */
Test(cuda_slicing, is_sound_and_fits_the_queried_workspace_in_any_layout) {
    enum { BYTES_AN_ELEMENT = 16, FIXED_BYTES = 1024 };
    int two_rounds = 0, two_passes = 0;
    for (uint64_t seed = 0; seed < draw_count(200 * (uint64_t)OPS_WITH_STATES); seed++) {
        Random random = {seed};
        draw_call(seed, &random);
        char context[1024];
        snprintf(context, sizeof context, "seed %ju, %s", (uintmax_t)seed,
                 reduction_text(&call.reduction));
        const Shape output = reduction_output_shape(&call.reduction);
        const int64_t groups = slicing.labels ? shape_count(&output) : 0;
        for (int layout = 0; layout < 4; layout++) {
            const Watched found = watched_call(layout & 1, context);
            const int64_t bound = BYTES_AN_ELEMENT * shape_count(&call.input.shape) +
                                  found.total_bytes * groups + FIXED_BYTES;
            if (found.results != shape_count(&output) ||
                (int64_t)call.queried_workspace_bytes > bound)
                cr_assert_fail("%s: %jd results, and %zu bytes where the bound is %jd", context,
                               (intmax_t)found.results, call.queried_workspace_bytes,
                               (intmax_t)bound);
            two_rounds += found.sorted_twice;
            two_passes += found.had_second_pass;
            scramble(&call.input, &random);
            scramble(&call.outputs[0], &random);
            if (random_one_in(&random, 10))
                call.input.strides[random_below(&random, call.input.shape.rank)] = 0;
        }
    }
    cr_assert(two_rounds > 0 && two_passes > 0);
}

/* The fake driver has no function that waits. */
Test(cuda_slicing, only_enqueues_on_the_callers_stream_even_in_a_capture) {
    struct CUctx_st context = {.device = FAKE_SM80};
    struct CUstream_st stream = {.context = &context, .is_busy = true};
    fake->is_capturing = true;
    for (uint64_t seed = 0; seed < 3 * (uint64_t)OPS_WITH_STATES; seed++) {
        draw_call(seed, &(Random){seed});
        call.context.stream = &stream;
        watched_call(false, "in a capture");
        const FakeLog *log = &fake->log;
        for (int i = 0; i < log->launch_count; i++)
            cr_assert_eq(log->launches[i].stream, &stream);
        cr_assert(!log->allocations || (log->allocated_on == &stream && log->freed_on == &stream));
        cr_assert(log->plain_allocations + log->event_waits == 0 && !fake->ruined_a_capture);
    }
}

static void assert_refused(const char *const *mentions) {
    cr_assert_eq(gpu_call_run(&call), SAMEBITS_ERROR_VALUE);
    assert_mentions(samebits_last_error(), mentions);
    cr_assert_eq(fake->log.launch_count + fake->log.allocations, 0);
}

Test(cuda_slicing, refuses_more_labels_or_groups_than_the_sort_can_count) {
    const ElementType *type = type_named("float32");
    prepare("sum", type, SHAPE(MOST_LABELS), slicing_grouped(0, &labels, MOST_LABELS));
    cr_assert(watched_call(false, "at the limits").sorted_twice);
    prepare("sum", type, SHAPE(MOST_LABELS + 1), slicing_grouped(0, &labels, 3));
    assert_refused((const char *const[]){"sum", "2147483649 labels", "2^31", NULL});
    prepare("sum", type, SHAPE(3), slicing_grouped(0, &labels, MOST_LABELS + 1));
    assert_refused((const char *const[]){"sum", "2147483649 groups", "2^31", NULL});
}

Test(cuda_slicing, refuses_more_blocks_than_a_grid_has) {
    prepare("sum", type_named("float32"), SHAPE(INT64_C(1) << 42), slicing_rolling(0, 2));
    assert_refused((const char *const[]){"sum", "4398046511104 positions", "2^36", NULL});
}

/* Each op has a process of its own, in which no other has loaded its modules. */
static bool loads_nothing_after_preload(int number) {
    const char *op = op_with_states((uint64_t)number);
    REQUIRE(samebits_preload(samebits_op_find(op), (DLDevice){kDLCUDA, 0}) == SAMEBITS_OK);
    SamebitsSlicing slicings[] = {slicing_grouped(0, &labels, 9), slicing_running(0, false),
                                  slicing_rolling(0, 5)};
    for (int i = 0; i < ELEMENT_TYPE_COUNT * 3; i++) {
        if (!oracle_takes_type(op, &element_types[i / 3]))
            continue;
        slicings[i % 3].min_count = 3;
        prepare(op, &element_types[i / 3], SHAPE(1 << 20), slicings[i % 3]);
        REQUIRE(gpu_call_run(&call) == SAMEBITS_OK);
        REQUIRE(fake->log.launch_count > 0 && fake->log.loads == 0);
    }
    return number < OPS_WITH_STATES;
}

Test(cuda_slicing, loads_nothing_in_a_call_after_preload) {
    cr_assert_eq(cuda_backend()->device_count, FAKE_DEVICES);
    cr_assert_geq(count_trials_in_children(loads_nothing_after_preload), OPS_WITH_STATES - 1);
}
