/* The launch plan, as the driver receives it. Nothing here depends on how the plan is tuned. */
#include "tests/backends/cuda/gpu_call.h"

#include "ops/math/exact.h"
#include "tests/backends/cuda/modules.h"
#include "tests/support/oracle.h"
#include "tests/support/states.h"

#include <string.h>

TestSuite(cuda_launch, .init = load_fake_driver);

enum {
    MAX_GRID_Y = 65535,
    PORTABLE_CLUSTER_BLOCKS = 8,
    MAX_WORKSPACE_BYTES = 32 << 20,
    ELEMENT_BITS = 42,
    SLICE_COUNT_BITS = 38 /* an output's elements cannot overlap, so this many fill 256 GiB */
};

static GpuCall call;

/* Criterion's own assertions are too slow to pass a million times. */
#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition))                                                                          \
            cr_assert_fail("%s: not %s", reduction_text(&call.reduction), #condition);             \
    } while (0)

static bool runs(const FakeLaunch *launch, const char *kernel) {
    return strcmp(launch->kernel, kernel) == 0;
}

/* Whether the blocks reach every slice, and none of them is idle. */
static bool covers(const FakeLaunch *launch, int64_t slices_per_block) {
    return launch->grid[0] == divide_up(launch->job.plan.slice_count, slices_per_block);
}

static int64_t teams_per_block(Teams teams) {
    REQUIRE(teams.across_bits >= 0 && teams.team_bits >= 0);
    REQUIRE(teams.across_bits + teams.team_bits <= BLOCK_BITS);
    return BLOCK_THREADS >> teams.team_bits;
}

/* Whether loads of `bytes` along the axis `along` are all aligned, and none crosses its end. */
static bool loads_are_aligned(const GpuJob *job, const Axis *along, int bytes) {
    const Plan *plan = &job->plan;
    bool aligned = along->stride.of[INPUT] == job->rule.input.bytes &&
                   (uintptr_t)plan->data[INPUT] % bytes == 0;
    for (const Axis *axis = plan->axes; axis < kept_axes(plan) + plan->kept_rank; axis++)
        aligned &= axis->stride.of[INPUT] * (axis == along ? axis->extent : 1) % bytes == 0;
    return aligned;
}

static void check_fold(const FakeLaunch *launch, const FoldModule *fold) {
    const GpuJob *job = &launch->job;
    const Plan *plan = &job->plan;
    REQUIRE((int)launch->grid[1] == job->parts);
    if (runs(launch, "fold_short_rows")) {
        REQUIRE(plan->reduced_rank == 1 && plan->kept_rank == 1 && job->parts == 1);
        REQUIRE(!plan->data[MASK] && plan->slice_length > 0);
        REQUIRE(covers(launch, BLOCK_THREADS * fold->brief_slices));
        REQUIRE(loads_are_aligned(job, plan->axes, job->load_bytes));
    } else if (runs(launch, "fold_short_columns")) {
        REQUIRE(plan->reduced_rank <= 2 && job->parts == 1 && !plan->data[MASK]);
        REQUIRE(plan->slice_length > 0 && plan->slice_length <= 128); /* as one handful */
        REQUIRE(job->load_bytes == fold->brief_slices * job->rule.input.bytes);
        REQUIRE(covers(launch, BLOCK_THREADS * fold->brief_slices));
        REQUIRE(loads_are_aligned(job, kept_axes(plan), job->load_bytes));
    } else if (runs(launch, "fold_columns")) {
        int columns = fold->slices_per_thread;
        REQUIRE(plan->reduced_rank == 1);
        REQUIRE(!plan->data[MASK] || !fold->rounds || job->rule.input.category == CATEGORY_FLOAT);
        REQUIRE(job->load_bytes == columns * job->rule.input.bytes);
        REQUIRE(covers(launch, teams_per_block(job->teams) * columns));
        REQUIRE(loads_are_aligned(job, kept_axes(plan), job->load_bytes));
        REQUIRE(job->share_length * job->parts >= plan->slice_length);
        REQUIRE(job->share_length >> job->teams.team_bits < INT32_MAX);
        /* A fold that rounds may take more steps: they only widen its interval. */
        REQUIRE(fold->rounds ||
                divide_up(job->share_length, 1 << job->teams.team_bits) <= fold->max_steps);
    } else {
        REQUIRE(runs(launch, "fold_rows"));
        REQUIRE(covers(launch, teams_per_block(job->teams)));
        REQUIRE(job->squad_bits >= 0 && job->squad_bits <= job->teams.team_bits);
        int64_t shares = (int64_t)job->parts << (job->teams.team_bits - job->squad_bits);
        REQUIRE(job->share_length * shares >= plan->slice_length);
        REQUIRE(!job->load_bytes || plan->axes[0].stride.of[INPUT] == job->rule.input.bytes);
        REQUIRE(!job->load_bytes || plan->axes[0].stride.of[MASK] == 0);
    }
}

static void check_cluster(const FakeLaunch *launch, bool clustered) {
    const unsigned *cluster = launch->cluster;
    if (clustered) {
        REQUIRE(cluster[0] == 1 && cluster[1] == launch->grid[1] && cluster[2] == 1);
        REQUIRE(cluster[1] > 1 && cluster[1] <= PORTABLE_CLUSTER_BLOCKS);
    } else {
        REQUIRE(cluster[0] * cluster[1] * cluster[2] <= 1);
    }
}

/* Each array is aligned, and ends before the next one starts. */
static void check_workspace(const GpuJob *job, const FoldModule *fold) {
    int64_t slices = job->plan.slice_count;
    const struct {
        const void *start;
        int64_t count, bytes, alignment;
    } arrays[] = {{job->totals, slices * job->parts, fold->total_bytes, 16},
                  {job->states, slices * job->rule.exact_words, 8, 8},
                  {job->hints, slices, 8, 8},
                  {job->arrivals, divide_up(slices, EXACT_GROUP), 4, 4},
                  {job->undecided, slices, 1, 1}};
    uintptr_t end = FAKE_POOL_MEMORY;
    for (int i = 0; i < COUNT_OF(arrays); i++) {
        uintptr_t start = (uintptr_t)arrays[i].start;
        REQUIRE(start >= end && start % arrays[i].alignment == 0);
        end = start + arrays[i].count * arrays[i].bytes;
    }
    REQUIRE(end <= FAKE_POOL_MEMORY + fake->log.allocated_bytes);
    REQUIRE(fake->log.allocated_bytes <= call.queried_workspace_bytes);
}

static void check_operands(const Plan *plan) {
    REQUIRE(plan->slice_count == shape_count(&call.outputs[0].shape));
    REQUIRE(plan->slice_length == reduction_slice_length(&call.reduction));
    REQUIRE(!plan->data[MASK] == !call.reduction.where);
    if (oracle_output_count(call.reduction.op) == 2)
        REQUIRE(plan->data[OUTPUT + 1] - plan->data[OUTPUT] ==
                (char *)call.outputs[1].dl.data - (char *)call.outputs[0].dl.data);
}

/* Runs the call, and holds its launches to what CUDA allows and the kernels assume. */
static void check_launches(int device) {
    gpu_call_move(&call, device);
    assert_gpu_call_succeeds(&call);
    const FakeLaunch *launches = fake->log.launches;
    const GpuJob *job = &launches->job;
    FoldModule fold;
    REQUIRE(find_fold_module(launches->fatbin, &job->rule, &fold));
    bool merges = job->parts > 1 && !job->clustered, settles = merges && fold.rounds;
    REQUIRE(call.queried_workspace_bytes <= MAX_WORKSPACE_BYTES);
    REQUIRE(fake->log.launch_count == 1 + merges + settles);
    REQUIRE(fake->log.allocations == merges);
    for (int i = 0; i < fake->log.launch_count; i++) {
        const unsigned *grid = launches[i].grid;
        REQUIRE(grid[0] >= 1 && grid[0] <= INT32_MAX && grid[1] >= 1 && grid[1] <= MAX_GRID_Y);
        REQUIRE(grid[2] == 1 && launches[i].threads == BLOCK_THREADS);
        REQUIRE(launches[i].fatbin == launches->fatbin);
        REQUIRE(launches[i].may_start_early == (device == FAKE_SM90));
        check_cluster(&launches[i], job->clustered);
    }
    check_operands(&job->plan);
    check_fold(launches, &fold);
    if (merges) {
        check_workspace(job, &fold);
        REQUIRE(runs(&launches[1], "merge_parts"));
        REQUIRE(covers(&launches[1], teams_per_block(job->merge_teams)));
    }
    if (settles)
        REQUIRE(runs(&launches[2], "settle_parts") && covers(&launches[2], EXACT_GROUP));
    if (fold.rounds) /* the exact path carries only once a block has added all of its share */
        REQUIRE(job->plan.slice_length <= EXACT_MAX_ADDS * (settles ? launches[2].grid[1] : 1));
}

static void check_launches_on_each_gpu(void) {
    for (int device = 0; device < FAKE_DEVICES; device++)
        check_launches(device);
}

/* False if the op takes no mask. */
static bool add_mask(Shape shape) {
    const SamebitsRow *row = samebits_op_row(samebits_op_find(call.reduction.op));
    for (int i = 0; i < row->option_count; i++)
        if (strcmp(row->options[i]->name, "where") == 0)
            gpu_call_mask(&call, shape);
    return call.reduction.where;
}

Test(cuda_launch, each_layout_gets_its_kernel) {
    enum { LONG = 1 << 14 };
    static const struct {
        int64_t rows, columns, row_stride, column_stride;
        uint64_t axes;
        const char *kernel;
        bool wide_loads;
    } layouts[] = {
        {LONG, LONG, LONG, 1, ALL_AXES, "fold_rows", true},
        {LONG, LONG, LONG, 1, AXIS(1), "fold_rows", true},
        {LONG, LONG, -LONG, -1, AXIS(1), "fold_rows", true},
        {LONG, LONG, 1, LONG, AXIS(0), "fold_rows", true},
        {LONG, LONG, 2 * LONG, 2, AXIS(1), "fold_rows", false},
        {1 << 24, 4, 4, 1, AXIS(1), "fold_short_rows", true},
        {LONG, LONG, LONG, 1, AXIS(0), "fold_columns", true},
        {LONG, LONG, 1, LONG, AXIS(1), "fold_columns", true},
        {1 << 24, 4, 4, 1, AXIS(0), "fold_columns", true},
        {3, 1 << 24, 1 << 24, 1, AXIS(0), "fold_short_columns", true},
    };
    for (int op = 0; op < ORACLE_OP_COUNT; op++)
        for (int i = 0; i < COUNT_OF(layouts); i++) {
            gpu_call_prepare(&call, oracle_op_name(op), type_named("float32"),
                             SHAPE(layouts[i].rows, layouts[i].columns), layouts[i].axes);
            call.input.strides[0] = layouts[i].row_stride;
            call.input.strides[1] = layouts[i].column_stride;
            for (int device = 0; device < FAKE_DEVICES; device++) {
                check_launches(device);
                REQUIRE(runs(fake->log.launches, layouts[i].kernel));
                REQUIRE((fake->log.launches->job.load_bytes > 4) == layouts[i].wide_loads);
            }
            if (add_mask(call.input.shape))
                check_launches_on_each_gpu();
        }
}

Test(cuda_launch, one_long_slice_is_split_and_a_short_one_is_not) {
    for (int op = 0; op < ORACLE_OP_COUNT; op++)
        for (int type = 0; type < ELEMENT_TYPE_COUNT; type++)
            for (int bits = 0; bits <= ELEMENT_BITS; bits++) {
                if (!oracle_takes_type(oracle_op_name(op), &element_types[type]))
                    continue;
                gpu_call_prepare(&call, oracle_op_name(op), &element_types[type],
                                 SHAPE(INT64_C(1) << bits), ALL_AXES);
                for (int device = 0; device < FAKE_DEVICES; device++) {
                    check_launches(device);
                    REQUIRE(bits < 28 || fake->log.launches->job.parts > 1);
                }
                REQUIRE(bits > 6 || call.queried_workspace_bytes == 0);
            }
}

Test(cuda_launch, a_slice_of_middling_length_goes_to_a_cluster) {
    for (int op = 0; op < ORACLE_OP_COUNT; op++) {
        int clusters = 0;
        for (int bits = 0; bits < 28; bits++) {
            gpu_call_prepare(&call, oracle_op_name(op), type_named("float32"), SHAPE(1 << bits),
                             ALL_AXES);
            check_launches(FAKE_SM90);
            clusters += fake->log.launches->job.clustered;
        }
        REQUIRE(clusters > 0);
    }
}

Test(cuda_launch, empty_slices_still_get_their_outputs) {
    gpu_call_prepare(&call, "mean", type_named("float64"), SHAPE(1000, 0), AXIS(1));
    call.input.dl.data = NULL;
    check_launches_on_each_gpu();
}

/* Up to 2^bits, and often just that, since powers of two reach the limits and the wide loads. */
static int64_t random_extent(Random *random, int bits) {
    int64_t most = INT64_C(1) << bits;
    return random_one_in(random, 2) ? most : most - random_below(random, most / 2);
}

static void prepare_random_shape(Random *random) {
    Shape shape = {.rank = 1 + (int)random_below(random, 4)};
    uint64_t axes = (uint64_t)random_below(random, 1 << shape.rank);
    int64_t left = smaller(ELEMENT_BITS, random_below(random, ELEMENT_BITS + 12));
    int64_t kept_left = SLICE_COUNT_BITS;
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        int64_t bits = axis == 0 ? left : random_below(random, left + 1);
        if (!(axes & AXIS(axis))) {
            bits = smaller(bits, kept_left);
            kept_left -= bits;
        }
        left -= bits;
        shape.extents[axis] = random_extent(random, (int)bits);
    }
    const char *op = oracle_op_name((int)random_below(random, ORACLE_OP_COUNT));
    const ElementType *type;
    do
        type = &element_types[random_below(random, ELEMENT_TYPE_COUNT)];
    while (!oracle_takes_type(op, type));
    gpu_call_prepare(&call, op, type, shape, axes);
    if (random_one_in(random, 5))
        add_mask(shape_broadcastable(&shape, random));
}

static void prepare_random_layout(Random *random) {
    static const int factors[] = {1, 1, 1, 1, 1, -1, 0, 3};
    prepare_random_shape(random);
    for (int axis = 0; axis < call.input.shape.rank; axis++)
        call.input.strides[axis] *= factors[random_below(random, COUNT_OF(factors))];
    if (random_one_in(random, 4))
        call.input.dl.byte_offset = random_below(random, 16) * call.input.type->bytes;
}

Test(cuda_launch, is_legal_for_any_shape_and_strides) {
    Random random = {1};
    for (int trial = 0; trial < 200000; trial++) {
        prepare_random_layout(&random);
        check_launches_on_each_gpu();
    }
}

/* Makes the call's state, with `words` as its tensor. */
static SamebitsState run_partial(TestTensor *words) {
    PackedCall packed;
    pack_partial(&call.reduction, 0, NULL, &packed);
    SamebitsNeeds needs = {.size = sizeof needs};
    REQUIRE(!samebits_partial_query(packed.op, packed.arguments, packed.count, &needs));
    call.queried_workspace_bytes = needs.workspace_bytes;
    Shape shape = call.outputs[0].shape;
    shape.extents[shape.rank++] = needs.shape[needs.rank - 1];
    gpu_tensor(words, needs.dtype, shape, gpu_address(FAKE_MEMORY / 4));
    words->dl.device = call.input.dl.device;
    SamebitsState state = {sizeof state, .tensor = &words->dl};
    packed.arguments[packed.count - 1] = STATE_VALUE(&state);
    fake->log = (FakeLog){0};
    REQUIRE(!samebits_partial(packed.op, NULL, packed.arguments, packed.count));
    return state;
}

static void check_partial_launches(void) {
    const FakeLaunch *launches = fake->log.launches;
    const GpuJob *job = &launches->job;
    FoldModule fold;
    REQUIRE(find_fold_module(launches->fatbin, &job->rule, &fold));
    bool merges = job->parts > 1 && !job->clustered;
    REQUIRE(fake->log.launch_count == (1 + merges) * (1 + fold.rounds));
    REQUIRE(call.queried_workspace_bytes <= MAX_WORKSPACE_BYTES);
    REQUIRE(fold.total_bytes <= 8 * job->rule.state_words);
    check_fold(launches, &fold);
    if (merges)
        check_workspace(job, &fold);
    if (!fold.rounds)
        return;
    const FakeLaunch *pieces = &launches[1 + merges];
    REQUIRE(!job->clustered && runs(pieces, "add_pieces"));
    REQUIRE(pieces->grid[0] == divide_up(job->plan.slice_count * job->parts, BLOCK_THREADS));
    REQUIRE(pieces->grid[1] <= (merges ? MAX_GRID_Y : 1));
    REQUIRE(job->part_length * job->parts >= job->plan.slice_length);
    REQUIRE(smaller(job->part_length, job->plan.slice_length) <= EXACT_MAX_ADDS * pieces->grid[1]);
    REQUIRE(!merges || (runs(&launches[3], "tidy_states") && covers(&launches[3], BLOCK_THREADS)));
}

static void check_only_launch(SamebitsStatus status, const char *kernel) {
    REQUIRE(status == SAMEBITS_OK && fake->log.launch_count == 1 && fake->log.allocations == 0);
    REQUIRE(runs(fake->log.launches, kernel) && covers(fake->log.launches, BLOCK_THREADS));
    REQUIRE(fake->log.launches->job.plan.slice_count == shape_count(&call.outputs[0].shape));
}

Test(cuda_launch, is_legal_for_states) {
    Random random = {2};
    for (int trial = 0; trial < 30000; trial++) {
        prepare_random_layout(&random);
        if (!has_states(call.reduction.op) || shape_count(&call.outputs[0].shape) >> 34)
            continue; /* a state of so many would pass the limit on a tensor */
        gpu_call_move(&call, trial % FAKE_DEVICES);
        TestTensor words;
        TestState state = {run_partial(&words), &words};
        check_partial_launches();
        fake->log = (FakeLog){0};
        TestTensor *outputs[] = {&call.outputs[0], &call.outputs[1]};
        check_only_launch(state_finish(&state, &call.reduction, NULL, outputs), "finish_states");
        fake->log = (FakeLog){0};
        state.state.length /= 2;
        check_only_launch(state_merge(&state, &state, &state, NULL), "merge_states");
    }
}

Test(cuda_launch, blocks_share_the_exact_path_of_few_long_states) {
    for (int bits = 12; bits < 20; bits++) {
        gpu_call_prepare(&call, "var", type_named("float64"), SHAPE(256, 1 << bits), AXIS(1));
        TestTensor words;
        run_partial(&words);
        check_partial_launches();
        const unsigned *grid = fake->log.launches[2].grid;
        REQUIRE(fake->log.launch_count == 4 && grid[0] * grid[1] >= 32);
    }
}

/* Their Totals and exact words are the largest. */
Test(cuda_launch, is_legal_for_the_statistics_of_two_inputs) {
    const char *const ops[] = {"average", "covariance", "correlation"};
    Random random = {3};
    for (int trial = 0; trial < 20000; trial++) {
        int kept_bits = (int)random_below(&random, 20), axis = (int)random_below(&random, 2);
        int64_t kept = random_extent(&random, kept_bits);
        int64_t length = random_extent(&random, (int)random_below(&random, 40 - kept_bits));
        gpu_call_prepare(&call, ops[trial % 3],
                         &element_types[random_below(&random, ELEMENT_TYPE_COUNT)],
                         axis ? SHAPE(kept, length) : SHAPE(length, kept), AXIS(axis));
        check_launches_on_each_gpu();
        TestTensor words;
        run_partial(&words);
        check_partial_launches();
    }
}

Test(cuda_launch, the_longest_slices_are_split_even_if_their_states_are_large) {
    gpu_call_prepare(&call, "correlation", type_named("float64"),
                     SHAPE(1 << 11, 4 * EXACT_MAX_ADDS), AXIS(1));
    assert_gpu_call_succeeds(&call);
    const FakeLaunch *settling = &fake->log.launches[2];
    REQUIRE(fake->log.launch_count == 3 && runs(settling, "settle_parts") &&
            settling->grid[1] >= 4);
    REQUIRE(fake->log.allocated_bytes <= call.queried_workspace_bytes);
}
