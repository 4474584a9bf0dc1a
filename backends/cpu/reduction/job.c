#include "backends/cpu/reduction/job.h"

#include "backends/cpu/reduction/brief.h"
#include "backends/cpu/reduction/broadcast.h"
#include "backends/cpu/reduction/plain_sums.h"
#include "backends/cpu/reduction/sifting.h"
#include "backends/cpu/tuning.h"
#include "runtime/threads/threads.h"

enum { STACK_BYTES = 48 << 10 }; /* enough for SMALL_CAPACITY lanes of all but the largest fold */

static int64_t spare_lane_bytes(const Job *job) {
    return larger(larger(job->fold->column_bytes, job->reduction.build->total_bytes),
                  ENCLOSURE_BYTES);
}

void job_run_parts(const Job *job, void (*task)(void *closure, int32_t part), void *closure) {
    FloatMode found = float_mode_swap(job->callers_mode);
    threads_run(job->context, job->parts, task, closure);
    float_mode_set(found);
}

Scratch job_scratch(const Job *job, int thread) {
    Scratch scratch;
    scratch.buffer = job->scratch + thread * job->scratch_bytes;
    scratch.totals = scratch.buffer + 2 * (ptrdiff_t)BUFFER_BYTES;
    scratch.spare = scratch.totals + job->capacity * job->reduction.build->total_bytes;
    scratch.bits = (int64_t *)(scratch.spare + job->capacity * spare_lane_bytes(job));
    scratch.transposed = (char *)(scratch.bits + job->capacity);
    char *rest = scratch.transposed + job->transposed_bytes;
    scratch.backlog = (int64_t *)(job->backlog_bytes ? rest : scratch.buffer);
    scratch.states = (int64_t *)(rest + job->backlog_bytes);
    return scratch;
}

/* Whether short stretches of the first reduced axis can be copied end to end, and that repays. */
static bool may_join_stretches(const Job *job) {
    const Plan *plan = &job->reduction.plan;
    const Axis *axes = plan->axes;
    int64_t bytes = axes[0].extent * job->reduction.rule.input.bytes;
    return reduction_index_runs_on(plan) && axes[0].extent <= JOINED_STRETCH &&
           (bytes >= LEAST_JOINED_BYTES || axes[0].stride.of[INPUT] != bytes / axes[0].extent) &&
           axes[0].extent * axes[1].extent >= SHORT_ROW;
}

static bool runs_along(Job *job) {
    Plan *plan = &job->reduction.plan;
    Axis *reduced = plan->axes, *kept = plan->axes + plan->reduced_rank;
    int bytes = job->reduction.rule.input.bytes;
    int64_t short_row = larger(SHORT_ROW, job->fold->key_lanes);
    uint64_t reduced_key = (uint64_t)reduced->stride.of[INPUT] - 1;
    uint64_t kept_key = (uint64_t)kept->stride.of[INPUT] - 1;
    bool reduced_is_inner = kept->extent == 1 || reduced_key < kept_key ||
                            (reduced_key == kept_key && reduced->extent > kept->extent);
    if (reduced_is_inner && (reduced->extent >= short_row ||
                             (plan->slice_length > BRIEF_LENGTH && may_join_stretches(job))))
        return true;
    if (!reduced_is_inner && kept->extent >= LEAST_COLUMNS) {
        if (reduced->extent < SHORT_STRETCH)
            plan_put_longest_first(reduced, plan->reduced_rank);
        return false;
    }
    /* The innermost axis is short, so long loops matter more than adjacent elements. */
    if (kept->extent < SHORT_ROW && (reduced_is_inner || reduced->extent < SHORT_ROW))
        plan_put_longest_first(kept, plan->kept_rank);
    if (kept->extent < SHORT_ROW && reduced->extent < SHORT_ROW)
        plan_put_longest_first(reduced, plan->reduced_rank);
    bool thin =
        kept->stride.of[INPUT] == bytes && reduced->stride.of[INPUT] == kept->extent * bytes;
    return (!thin && reduced->extent > 2 * kept->extent) ||
           (reduced->stride.of[INPUT] == bytes && reduced->extent >= job->fold->key_lanes &&
            kept->extent < job->fold->group_lanes);
}

static void choose_shape(Job *job) {
    Plan *plan = &job->reduction.plan;
    const Rule *rule = &job->reduction.rule;
    job->is_brief = brief_suits(job);
    job->along = !job->is_brief && runs_along(job);
    job->joins_stretches = job->along && may_join_stretches(job);
    const int64_t *across = (job->along ? plan->axes : kept_axes(plan))->stride.of;
    job->in_place = across[INPUT] == rule->input.bytes &&
                    (across[SECOND_INPUT] == 0 || across[SECOND_INPUT] == rule->second_input.bytes);
    /* The loops read a mask in place if it is adjacent too, or the same for a whole row. */
    job->in_place &= across[MASK] == 0 || across[MASK] == 1;
    reduction_orient(&job->reduction);
}

static void count_tiles(Job *job) {
    const Plan *plan = &job->reduction.plan;
    int64_t extent = kept_axes(plan)->extent;
    job->tile_count = 1;
    if (plan->slice_count > job->tile_width || plan->kept_rank > 1)
        job->tile_count = plan->slice_count / extent * divide_up(extent, job->tile_width);
}

/* Gives every thread the same work: a part of each slice, or as many narrower tiles. */
static void spread_few_tiles(Job *job) {
    const Plan *plan = &job->reduction.plan;
    int64_t unit = job->along ? 1 : COLUMN_TILE_UNIT;
    int64_t long_part = job->along ? LONG_ROW_PART : LONG_COLUMN_PART;
    if (plan->slice_length >= long_part * job->threads || plan->slice_count < unit * job->threads) {
        job->parts = job->threads;
        return;
    }
    int64_t tiles = divide_up(job->tile_count, job->threads) * job->threads;
    job->tile_width = smaller(job->tile_width, divide_up(plan->slice_count, tiles * unit) * unit);
    count_tiles(job);
}

static void choose_tiles(Job *job, int most_threads) {
    const Plan *plan = &job->reduction.plan;
    int bytes = job->reduction.rule.input.bytes;
    int64_t input_bytes =
        plan->slice_count * larger(plan->slice_length, 1) * position_bytes(&job->reduction.rule);
    job->threads = threads_for(input_bytes, most_threads);
    if (input_bytes <= SMALL_BYTES)
        job->capacity = SMALL_CAPACITY;
    else if (job->is_brief)
        job->capacity = BRIEF_TILE_LANES;
    else if (job->along)
        job->capacity = larger(SMALL_CAPACITY, (int64_t)ALONG_TILE_ROWS * job->isa->wide_lanes);
    else if (job->in_place && plan->slice_length > SHORT_ROW)
        job->capacity = smaller(COLUMN_TILE_LANES, COLUMN_TILE_BYTES / bytes);
    else
        job->capacity = GATHERED_TILE_BYTES / job->reduction.build->lane_bytes;
    const Rule *rule = &job->reduction.rule;
    int64_t state_bytes = rule->flags & PARTIAL ? rule->state_words * (int64_t)sizeof(int64_t) : 0;
    while (job->capacity * state_bytes > TILE_STATES_BYTES)
        job->capacity /= 2;
    job->tile_width = job->along ? job->capacity / job->isa->wide_lanes : job->capacity;
    job->parts = 1;
    if (job->is_brief)
        brief_choose_tiles(job);
    else
        count_tiles(job);
    if (!job->is_brief && job->threads > 1 &&
        job->tile_count < (int64_t)TILES_PER_THREAD * job->threads)
        spread_few_tiles(job);
    const Build *build = job->reduction.build;
    bool large_columns = !job->along && !job->is_brief && input_bytes > SMALL_BYTES;
    job->transposed_bytes =
        large_columns && build->rounds && build->input_count == 1 ? TRANSPOSED_BYTES : 0;
    job->backlog_bytes = job->transposed_bytes ? COLUMN_BACKLOG_BYTES : 0;
    job->states_bytes = job->parts > 1 ? job->capacity * state_bytes : 0;
    job->scratch_bytes =
        2 * (int64_t)BUFFER_BYTES + job->transposed_bytes + job->backlog_bytes + job->states_bytes +
        job->capacity *
            (job->reduction.build->total_bytes + spare_lane_bytes(job) + (int64_t)sizeof(int64_t));
    /* A large input repays an allocation, which leaves the stack to the Sieve. */
    job->has_scratch_on_stack = job->threads * job->scratch_bytes <= STACK_BYTES &&
                                (!job->sifts || input_bytes <= SMALL_BYTES);
}

Tile job_tile(const Job *job, int64_t number) {
    const Plan *plan = &job->reduction.plan;
    int64_t extent = kept_axes(plan)->extent, line = 0;
    if (plan->kept_rank > 1) {
        line = number / divide_up(extent, job->tile_width);
        number -= line * divide_up(extent, job->tile_width);
    }
    int64_t start = number * job->tile_width;
    return (Tile){locate(kept_axes(plan), plan->kept_rank, line * extent + start),
                  smaller(job->tile_width, extent - start), job->takes_handfuls};
}

void job_prepare(const Call *call, const CpuIsa *isa, int most_threads, Job *job) {
    reduction_prepare(call, &job->reduction);
    job->broadcast = broadcast_take_axis(&job->reduction);
    job->context = &call->context;
    job->isa = isa;
    job->makes_states = call->stage == STAGE_PARTIAL;
    job->fold = isa->folds[job->reduction.id];
    job->takes_handfuls = job->reduction.build->takes_handfuls(&job->reduction.rule);
    job->sifts = sifting_suits(job) && job->reduction.plan.slice_length >= LEAST_SIFTED;
    choose_shape(job);
    choose_tiles(job, most_threads);
    job->is_plain_sum = plain_sums_suit(job);
}
