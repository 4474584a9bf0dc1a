/* Chooses the blocks and buckets of a slicing. That changes speed, never bits. */
#include "../../dtype.h"
#include "../../report.h"
#include "job.h"
#include "spill.h"

#include <inttypes.h>
#include <math.h>

/* A run may take this much if it cannot do with less, whatever --memory says. */
enum { FREE_BYTES = 1 << 20 };

/* The library's own memory for each position, and a count or a group's place for each result. */
enum { SCAN_BYTES = 8, SORT_BYTES = 24, RESULT_BYTES = 16 };

/* Rough times in nanoseconds, to put a position and each of its elements into a spill. */
enum { SPILLED_POSITION_TIME = 20, SPILLED_ELEMENT_TIME = 4 };

/* A window may make the reading and writing this many times slower, plus this many nanoseconds for
 * each element. It does so by leaving room for few lines, and so for short runs of the files. */
enum { BEARABLE_FACTOR = 4, BEARABLE_TIME = 16 };

typedef struct Plan {
    Box block;
    int bucket_bits;
    double time; /* for each element; infinite if the plan will not do */
} Plan;

/* The bytes of one slice's state, or 0 after reporting why there is none. */
static size_t measure_state(const Job *job) {
    const FileCall *file_call = job->stream.file_call;
    Invocation call;
    invocation_init(&call, file_call->call->op);
    call.output_type = file_call->call->output_type;
    const DLTensor element = {.device = {kDLCPU, 0}, .dtype = job->stream.whole.dtype};
    invocation_set_input(&call, 0, &element);
    State state;
    return library_did(invocation_partial_query(&call, &state)) ? state.bytes : 0;
}

static void list_files(Job *job) {
    Stream *stream = &job->stream;
    const FileCall *file_call = stream->file_call;
    Workload *work = &stream->work;
    *work = (Workload){.whole = &stream->whole, .axis = job->axis};
    for (int32_t i = 0; i < INVOCATION_MAX_ARGUMENTS; i++)
        if (file_call->files[i].path)
            work->files[work->file_count++] =
                (Traffic){&file_call->files[i].array, stream->absent_from_files[i], false};
    /* Only the results of groups wait for all the blocks of a line. */
    for (int32_t i = 0; i < file_call->outputs.count; i++)
        work->files[work->file_count++] =
            (Traffic){&file_call->outputs.array, 0, job->asked.kind == SAMEBITS_GROUPED};
}

static Plan plan_for(const Workload *work) {
    const Box block = choose_blocking(work).block;
    return (Plan){.block = block,
                  .time =
                      block_fits(work, &block) ? block_time_per_element(work, &block) : INFINITY};
}

static Plan plan_running(const Job *job, Workload work, size_t state_bytes) {
    work.reduced = UINT64_C(1) << job->axis;
    work.state_bytes = state_bytes + RESULT_BYTES / 2; /* a block has two states for each count */
    work.position_bytes = SCAN_BYTES;
    return plan_for(&work);
}

static Plan plan_windows(const Job *job, Workload work) {
    work.position_bytes = SCAN_BYTES;
    const double without_window = plan_for(&work).time;
    work.overlap = job->asked.window - 1;
    Plan plan = plan_for(&work);
    if (plan.time > BEARABLE_FACTOR * without_window + BEARABLE_TIME)
        plan.time = INFINITY;
    return plan;
}

static double spill_time_per_element(const Job *job, const Box *block, double buckets) {
    const double span = (double)larger(block->extents[job->axis], 1);
    double lines = 1;
    for (int32_t axis = 0; axis < block->rank; axis++)
        lines *= axis == job->axis ? 1 : (double)block->extents[axis];
    const double for_position = SPILLED_POSITION_TIME + WRITE_TIME * fmin(buckets / span, 1) +
                                BLOCK_TIME * buckets / (double)larger(job->length, 1);
    return SPILLED_ELEMENT_TIME + for_position / lines;
}

static Plan plan_buckets(const Job *job, Workload work, size_t state_bytes, int bucket_bits) {
    const int64_t buckets = count_buckets(job->asked.count, bucket_bits);
    work.reduced = UINT64_C(1) << job->axis;
    work.groups = smaller(INT64_C(1) << bucket_bits, job->asked.count);
    /* The states of groups have one more axis than the input. */
    work.state_bytes = work.whole->rank < SAMEBITS_MAX_RANK ? (size_t)work.groups * state_bytes : 0;
    work.line_bytes = (size_t)work.groups * RESULT_BYTES;
    work.position_bytes = SORT_BYTES;
    if (buckets > 1) {
        const size_t tables = (size_t)buckets * SPILL_BUCKET_BYTES;
        if (bucket_bits > SPILL_MOST_BUCKET_BITS || tables > work.memory / 4)
            return (Plan){.time = INFINITY};
        work.memory -= tables;
        work.element_bytes = dtype_size(work.whole->dtype) + (job->mask_position >= 0);
        work.position_bytes += SPILL_POSITION_BYTES;
    }
    Plan plan = plan_for(&work);
    plan.bucket_bits = bucket_bits;
    if (buckets > 1)
        plan.time += spill_time_per_element(job, &plan.block, (double)buckets);
    return plan;
}

/* Tries every size of bucket, up to one that has all the groups and so needs no spill. */
static Plan plan_groups(const Job *job, Workload work, size_t state_bytes) {
    Plan best = {.time = INFINITY};
    for (int bits = 0;; bits++) {
        const Plan plan = plan_buckets(job, work, state_bytes, bits);
        if (plan.time <= best.time)
            best = plan;
        if (count_buckets(job->asked.count, bits) == 1)
            return best;
    }
}

static Plan plan_within(const Job *job, size_t state_bytes, size_t memory) {
    Workload work = job->stream.work;
    work.memory = memory;
    if (job->asked.kind == SAMEBITS_GROUPED)
        return plan_groups(job, work, state_bytes);
    return job->asked.kind == SAMEBITS_RUNNING ? plan_running(job, work, state_bytes)
                                               : plan_windows(job, work);
}

static void report_shortage(const Job *job, size_t given, size_t enough) {
    const bool is_grouped = job->asked.kind == SAMEBITS_GROUPED;
    report_error("%s: a %s of %" PRId64 " %s not fit in %zu bytes; wanted more, such as --memory "
                 "%zuM",
                 job->stream.file_call->call->row->name, is_grouped ? "count" : "window",
                 is_grouped ? job->asked.count : job->asked.window,
                 is_grouped ? "groups does" : "positions does", given, enough >> 20);
}

/* As the progress counts them: a spill handles each position twice. */
static double count_steps(const Job *job) {
    const int64_t overlap =
        job->asked.window && job->span < job->length ? job->asked.window - 1 : 0;
    const int64_t blocks = (job->length - overlap - 1) / (job->span - overlap) + 1;
    const bool spills = job->asked.count > INT64_C(1) << job->bucket_bits;
    return (double)larger(blocks, 1) * (spills ? 2 : 1) *
           blocks_count(&job->stream, ~(UINT64_C(1) << job->axis));
}

bool plan_blocks(Job *job, size_t memory) {
    const size_t state_bytes = measure_state(job);
    if (state_bytes == 0)
        return false;
    list_files(job);
    size_t enough = memory;
    Plan plan;
    /* This ends, since a single block will always do. */
    while (isinf((plan = plan_within(job, state_bytes, enough)).time))
        enough = (size_t)1 << (64 - __builtin_clzll(enough));
    if (enough > memory && enough > FREE_BYTES) {
        report_shortage(job, memory, enough);
        return false;
    }
    job->stream.block = job->stream.blocking.block = plan.block;
    job->span = larger(plan.block.extents[job->axis], 1);
    job->bucket_bits = plan.bucket_bits;
    job->stream.block_count = count_steps(job);
    return true;
}
