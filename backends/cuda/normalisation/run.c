/* Chooses the teams, the cluster and the shared memory of a normalisation's one launch. */
#include "backends/cuda/kinds.h"
#include "backends/cuda/launch.h"
#include "backends/cuda/normalisation/job.h"
#include "ops/table.h"
#include "runtime/error.h"

/* A launch may have this much shared memory without asking. */
enum { PLAIN_SHARED_BYTES = 48 << 10 };

static int module_of(const SamebitsOp *op) { return FIRST_NORM_MODULE + definition_of(op)->body; }

static bool can_pack(const Normalisation *call) {
    const Plan *plan = &call->plan;
    bool can = plan->reduced_rank == 1 && plan->slice_length % QUAD == 0;
    for (int operand = 0; can && operand < NORM_OPERANDS; operand++) {
        uint64_t bytes = (uint64_t)DTYPE_BYTES(call->dtypes[operand]);
        uint64_t offsets = (uintptr_t)plan->data[operand];
        for (int axis = 0; axis < plan->kept_rank; axis++)
            offsets |= (uint64_t)kept_axes(plan)[axis].stride.of[operand];
        can = !plan->data[operand] ||
              (plan->axes[0].stride.of[operand] == (int64_t)bytes && offsets % (QUAD * bytes) == 0);
    }
    return can;
}

/* Neighbouring threads take neighbouring slices where those lie nearer than a slice's elements. */
static int choose_across_bits(const NormJob *job) {
    const Plan *plan = &job->call.plan;
    const Axis *across = kept_axes(plan);
    if (job->is_packed || (uint64_t)across->stride.of[NORM_INPUT] - 1 >=
                              (uint64_t)plan->axes[0].stride.of[NORM_INPUT] - 1)
        return 0;
    return (int)smaller(bits_to_reach(across->extent), WARP_BITS);
}

/* How many threads should share a slice, as a power of two. */
static int choose_member_bits(const NormJob *job, int64_t quads, const Gpu *gpu) {
    bool is_light = !is_softmax(job->call.op) && job->call.dtypes[NORM_INPUT] == DTYPE_FLOAT32;
    int each = is_light ? NORM_FLOAT32_QUADS : NORM_QUADS;
    int bits = bits_to_reach(divide_up(quads, each)), most = bits_to_reach(quads);
    if (job->teams.across_bits == 0)
        bits = (int)larger(bits, smaller(most, job->is_packed ? NORM_PACKED_BITS : WARP_BITS));
    int64_t busy_threads = (int64_t)gpu->multiprocessors * NORM_BUSY_THREADS;
    while (bits < most && job->call.plan.slice_count << bits < busy_threads)
        bits++;
    return bits;
}

static int slot_bytes(const NormJob *job) {
    bool keeps_input = job->is_packed && job->call.op != NORM_softmax;
    return QUAD * DTYPE_BYTES(keeps_input ? job->call.dtypes[NORM_INPUT] : DTYPE_FLOAT32);
}

/* Completes the job, and sets the kernel's shared memory. */
static Launch choose_launch(NormJob *job, const Gpu *gpu, int most_parts, LoadedKernel *kernel) {
    const Plan *plan = &job->call.plan;
    Teams *teams = &job->teams;
    int64_t quads = divide_up(plan->slice_length, QUAD);
    job->is_packed = can_pack(&job->call);
    teams->across_bits = choose_across_bits(job);
    int member_bits = choose_member_bits(job, quads, gpu);
    teams->team_bits = (int)smaller(member_bits, BLOCK_BITS - teams->across_bits);
    quads = divide_up(quads, INT64_C(1) << teams->team_bits);

    int parts = 1;
    for (int wanted = member_bits - teams->team_bits; wanted > 0; wanted--)
        if (2 * parts <= most_parts && quads / parts >= NORM_SPLIT_QUADS)
            parts *= 2;
    quads = divide_up(quads, parts);

    int layer_bytes = BLOCK_THREADS * slot_bytes(job), head_bytes = mailboxes_bytes(*teams);
    bool fits = head_bytes + quads * layer_bytes <= gpu->most_shared_bytes;
    job->slots = fits ? (int)quads : NORM_ROUND_BYTES / layer_bytes;
    kernel->shared_bytes =
        (unsigned)(head_bytes + larger((int64_t)job->slots * layer_bytes, SETTLING_BYTES));
    int64_t groups = divide_up(plan->slice_count, BLOCK_THREADS >> teams->team_bits);
    return (Launch){NORMALISE, (unsigned)groups, (unsigned)parts, parts > 1};
}

static SamebitsStatus enqueue(const Call *call, const Visit *visit) {
    const Driver *driver = cuda_driver();
    const Gpu *gpu = &driver->gpus[visit->ordinal];
    NormJob job;
    normalisation_prepare(call, &job.call);
    for (int axis = 0; axis < job.call.plan.reduced_rank - 1; axis++)
        job.inverse_extents[axis] = 1 / (double)job.call.plan.axes[axis].extent;
    LoadedKernel kernel;
    TRY(launch_load(call, module_of(call->op), NORMALISE, &kernel));
    /* A part of a GPU may launch only smaller clusters than the whole. */
    for (int most_parts = gpu->has_sm90 ? MAX_CLUSTER : 1;;) {
        Launch launch = choose_launch(&job, gpu, most_parts, &kernel);
        if (kernel.shared_bytes > PLAIN_SHARED_BYTES)
            TRY(cuda_checked(call->name, "ask for shared memory",
                             driver->cuKernelSetAttribute(
                                 CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                 gpu->most_shared_bytes, kernel.handle, visit->device)));
        if (launch.clustered)
            TRY(launch_largest_cluster(call, &kernel, &launch, &most_parts));
        if (!launch.clustered || most_parts >= (int)launch.parts)
            return launch_one(call, visit, &kernel, &launch, &job, true);
    }
}

static bool may_use(const SamebitsOp *op, int module) { return module == module_of(op); }

const CudaKind cuda_normalisation = {enqueue, NULL, may_use};
