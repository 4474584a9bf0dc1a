/* The launch of a normalisation, as the driver receives it. */
#include "tests/backends/cuda/gpu_call.h"

#include <string.h>

TestSuite(cuda_normalisation, .init = load_fake_driver);

static TestTensor x, out;
static SamebitsContext context = {.size = sizeof context};

static void prepare(const char *type, Shape shape) {
    gpu_tensor(&x, type_named(type)->dlpack, shape, gpu_address(1ULL << 50));
    gpu_tensor(&out, type_named(type)->dlpack, shape, gpu_address(2ULL << 50));
}

static int64_t quads_of_a_thread(const FakeLaunch *launch) {
    const NormJob *job = &launch->normalisation;
    int64_t members = (int64_t)launch->grid[1] << job->teams.team_bits;
    return divide_up(job->call.plan.slice_length, members * QUAD);
}

/* It holds the launch to all that the kernel relies on. */
static const FakeLaunch *checked_launch(const char *op, int axis, int device) {
    x.dl.device.device_id = out.dl.device.device_id = device;
    SamebitsValue arguments[] = {TENSOR_VALUE(&x.dl), INT_VALUE(axis), TENSOR_VALUE(&out.dl)};
    fake->log = (FakeLog){0};
    cr_assert_eq(samebits_call(samebits_op_find(op), &context, arguments, 3, NULL), SAMEBITS_OK,
                 "%s", samebits_last_error());
    cr_assert(fake->log.launch_count == 1 && fake->log.allocations == 0);
    const FakeLaunch *launch = fake->log.launches;
    const NormJob *job = &launch->normalisation;
    cr_assert_str_eq(launch->kernel, "normalise");

    int thread_bits = job->teams.across_bits + job->teams.team_bits;
    unsigned parts = launch->grid[1];
    cr_assert(job->teams.across_bits <= WARP_BITS && thread_bits <= BLOCK_BITS);
    cr_assert_eq(launch->grid[0],
                 divide_up(job->call.plan.slice_count, BLOCK_THREADS >> job->teams.team_bits));
    cr_assert(parts <= MAX_CLUSTER && (parts & (parts - 1)) == 0);
    cr_assert(parts == 1 || (launch->cluster[1] == parts && thread_bits == BLOCK_BITS));

    bool holds_floats = !job->is_packed || strcmp(op, "softmax") == 0;
    int64_t slot_bytes = QUAD * (holds_floats ? 4 : x.dl.dtype.bits / 8);
    int64_t room = (int64_t)launch->shared_bytes - mailboxes_bytes(job->teams);
    cr_assert(job->slots >= 1 && room >= job->slots * slot_bytes * BLOCK_THREADS);
    cr_assert_geq(room, SETTLING_BYTES);
    return launch;
}

Test(cuda_normalisation, is_one_sound_launch_for_any_shape) {
    const char *ops[] = {"softmax", "log_softmax", "layer_norm", "rms_norm"};
    const int64_t extents[] = {1, 2, 3, 8, 33, 128, 197, 4096, 50257, 128256, 1 << 19};
    int count = COUNT_OF(extents);
    for (int i = 0; i < count * count; i++)
        for (int variant = 0; variant < 32; variant++) {
            prepare(variant & 4 ? "float32" : "bfloat16",
                    SHAPE(extents[i / count], extents[i % count]));
            checked_launch(ops[variant & 3], variant >> 3 & 1, variant >> 4);
        }
}

Test(cuda_normalisation, reads_a_row_once_if_a_cluster_can_hold_it) {
    const int64_t lengths[] = {128, 4096, 50257, 128256, 262144};
    for (int i = 0; i < COUNT_OF(lengths); i++) {
        prepare("float32", SHAPE(256, lengths[i]));
        const FakeLaunch *launch = checked_launch("softmax", 1, FAKE_SM90);
        cr_assert_geq(launch->normalisation.slots, quads_of_a_thread(launch));
    }
}

Test(cuda_normalisation, packs_only_aligned_quads) {
    prepare("float32", SHAPE(64, 128));
    cr_assert(checked_launch("rms_norm", 1, FAKE_SM90)->normalisation.is_packed);
    cr_assert_not(checked_launch("rms_norm", 0, FAKE_SM90)->normalisation.is_packed);
    out.dl.byte_offset = 8;
    cr_assert_not(checked_launch("rms_norm", 1, FAKE_SM90)->normalisation.is_packed);
    prepare("float32", SHAPE(64, 128));
    x.strides[0] = 130;
    cr_assert_not(checked_launch("rms_norm", 1, FAKE_SM90)->normalisation.is_packed);
    prepare("float32", SHAPE(1, 126));
    cr_assert_not(checked_launch("rms_norm", 1, FAKE_SM90)->normalisation.is_packed);
}

Test(cuda_normalisation, fits_its_cluster_to_a_part_of_a_gpu) {
    struct CUctx_st part = {.device = FAKE_SM90};
    struct CUstream_st stream = {.context = &part};
    context.stream = &stream;
    prepare("float32", SHAPE(4, 128256));
    const int limits_and_parts[][2] = {{0, 8}, {1, 1}, {2, 2}, {6, 4}};
    for (int i = 0; i < COUNT_OF(limits_and_parts); i++) {
        part.cluster_limit = limits_and_parts[i][0];
        cr_assert_eq(checked_launch("softmax", 1, FAKE_SM90)->grid[1],
                     (unsigned)limits_and_parts[i][1]);
    }
}
