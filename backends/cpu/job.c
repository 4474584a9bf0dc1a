/* Chooses a loop shape, tiles and threads for a reduction, and runs it. */
#include "backends/cpu/job.h"

#include "backends/cpu/exact_path.h"
#include "backends/cpu/float_mode.h"
#include "runtime/error.h"
#include "runtime/threads.h"

#include <stdlib.h>

/* These change speed, never a result. */
enum {
    SMALL_BYTES = 64 << 10,     /* an input up to here is folded with scratch on the stack */
    SMALL_CAPACITY = 128,       /* lanes: at least any group_lanes */
    STACK_BYTES = 48 << 10,     /* enough for that, with the largest fold */
    SHORT_ROW = 32,             /* a shorter row is cheaper transposed than merged lane by lane */
    ALONG_TILE_ROWS = 32,       /* slices finished together */
    GATHERED_TILE_BYTES = 1024, /* of lanes: a gathered tile and its totals stay in L1 */
    COLUMN_TILE_BYTES = 16384,  /* of each row: whole pages, which prefetch well */
    COLUMN_TILE_LANES = 4096,
    TRANSPOSED_BYTES = 32 << 10,
    TILE_STATES_BYTES = 384 << 10, /* enough for SMALL_CAPACITY of the largest */
    TILES_PER_THREAD = 8,          /* with fewer, tiles are narrowed or threads share each */
    LONG_ROW_PART = 2048,          /* elements for each thread that repay merging a shared tile */
    LONG_COLUMN_PART = 512,
    COLUMN_TILE_UNIT = 128 /* lanes: a multiple of any group_lanes */
};

static bool rounds(const Job *job) { return job->reduction.build->rounds; }

static int64_t spare_lane_bytes(const Job *job) {
    return larger(larger(job->fold->column_bytes, job->reduction.build->total_bytes),
                  ENCLOSURE_BYTES);
}

Scratch job_scratch(const Job *job, int thread) {
    Scratch scratch;
    scratch.stage = job->scratch + thread * job->scratch_bytes;
    scratch.totals = scratch.stage + 2 * (ptrdiff_t)STAGE_BYTES;
    scratch.spare = scratch.totals + job->capacity * job->reduction.build->total_bytes;
    scratch.bits = (int64_t *)(scratch.spare + job->capacity * spare_lane_bytes(job));
    scratch.transposed = (char *)(scratch.bits + job->capacity);
    scratch.states = (int64_t *)(scratch.transposed + job->transposed_bytes);
    return scratch;
}

static void choose_shape(Job *job) {
    Plan *plan = &job->reduction.plan;
    Axis *reduced = plan->axes, *kept = plan->axes + plan->reduced_rank;
    int bytes = job->reduction.rule.input.bytes;
    int64_t short_row = larger(SHORT_ROW, job->fold->key_lanes);
    bool reduced_is_inner = kept->extent == 1 || (uint64_t)reduced->step.of[INPUT] - 1 <
                                                     (uint64_t)kept->step.of[INPUT] - 1;
    if (reduced_is_inner && reduced->extent >= short_row) {
        job->along = true;
    } else if (!reduced_is_inner && kept->extent >= 4) {
        job->along = false;
        if (reduced->extent < 8)
            plan_put_longest_first(reduced, plan->reduced_rank);
    } else { /* The innermost axis is short, so long loops matter more than adjacent elements. */
        if (kept->extent < SHORT_ROW && (reduced_is_inner || reduced->extent < SHORT_ROW))
            plan_put_longest_first(kept, plan->kept_rank);
        if (kept->extent < SHORT_ROW && reduced->extent < SHORT_ROW)
            plan_put_longest_first(reduced, plan->reduced_rank);
        bool thin =
            kept->step.of[INPUT] == bytes && reduced->step.of[INPUT] == kept->extent * bytes;
        job->along = !thin && reduced->extent > 2 * kept->extent;
        if (reduced->step.of[INPUT] == bytes && reduced->extent >= job->fold->key_lanes)
            job->along |= kept->extent < job->fold->group_lanes;
    }
    job->in_place = !plan->mask && (job->along ? reduced : kept)->step.of[INPUT] == bytes;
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
    int64_t input_bytes = plan->slice_count * larger(plan->slice_length, 1) * bytes;
    job->threads = threads_for(input_bytes, most_threads);
    if (input_bytes <= SMALL_BYTES)
        job->capacity = SMALL_CAPACITY;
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
    count_tiles(job);
    if (job->threads > 1 && job->tile_count < (int64_t)TILES_PER_THREAD * job->threads)
        spread_few_tiles(job);
    bool large_columns = !job->along && input_bytes > SMALL_BYTES;
    job->transposed_bytes = large_columns && rounds(job) ? TRANSPOSED_BYTES : 0;
    job->states_bytes = job->parts > 1 ? job->capacity * state_bytes : 0;
    job->scratch_bytes = 2 * (int64_t)STAGE_BYTES + job->transposed_bytes + job->states_bytes +
                         job->capacity * (job->reduction.build->total_bytes +
                                          spare_lane_bytes(job) + (int64_t)sizeof(int64_t));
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
                  smaller(job->tile_width, extent - start)};
}

static FloatMode begin_rounding(const Job *job) {
    return rounds(job) ? float_mode_swap(ROUND_UPWARD) : 0;
}

static void end_rounding(const Job *job, FloatMode found) {
    if (rounds(job))
        float_mode_set(found);
}

/* May leave the mode at rounding to nearest. */
static void finish_tile(const Job *job, const Tile *tile, const Scratch *scratch) {
    const Plan *plan = &job->reduction.plan;
    const Rule *rule = &job->reduction.rule;
    int bytes = rule->output.bytes;
    for (int which = 0; which < MAX_OUTPUTS && plan->outputs[which]; which++) {
        char *output = plan->outputs[which] + tile->at.of[OUTPUT + which];
        int64_t step = kept_axes(plan)->step.of[OUTPUT + which];
        for (int64_t i = 0; rule->flags & ACCUMULATE && i < tile->width; i++)
            scratch->bits[i] = (int64_t)load_bits(output + i * step, bytes);
        job->fold->finish(rule, scratch->totals, tile->width, scratch->bits, which,
                          rounds(job) ? (void *)scratch->spare : scratch->bits);
        if (rounds(job)) {
            float_mode_set(ROUND_NEAREST);
            if (job->isa->round(scratch->spare, tile->width, &rule->output, scratch->bits))
                cpu_settle(job, tile, scratch);
        }
        job->isa->store(output, step, bytes, scratch->bits, tile->width);
    }
}

static void run_whole_tiles(void *closure, int32_t thread) {
    const Job *job = closure;
    Scratch scratch = job_scratch(job, thread);
    Range tiles = share_of(job->tile_count, thread, job->threads);
    FloatMode found = begin_rounding(job);
    for (int64_t number = tiles.begin; number < tiles.end; number++) {
        if (number > tiles.begin && rounds(job))
            float_mode_set(ROUND_UPWARD);
        Tile tile = job_tile(job, number);
        walk_tile(job, &tile, part_of(job, 0), &scratch);
        finish_tile(job, &tile, &scratch);
    }
    end_rounding(job, found);
}

static void walk_part(void *closure, int32_t part) {
    const SharedTile *shared = closure;
    Scratch scratch = job_scratch(shared->job, part);
    FloatMode found = begin_rounding(shared->job);
    walk_tile(shared->job, &shared->tile, part_of(shared->job, part), &scratch);
    end_rounding(shared->job, found);
}

static void run_shared_tiles(const Job *job) {
    Scratch scratch = job_scratch(job, 0);
    for (int64_t number = 0; number < job->tile_count; number++) {
        SharedTile shared = {job, job_tile(job, number)};
        threads_run(job->context, job->parts, walk_part, &shared);
        FloatMode found = begin_rounding(job);
        for (int part = 1; part < job->parts; part++)
            job->fold->merge(&job->reduction.rule, scratch.totals, job_scratch(job, part).totals,
                             shared.tile.width);
        finish_tile(job, &shared.tile, &scratch);
        end_rounding(job, found);
    }
}

SamebitsStatus cpu_reduce(const Call *call, const CpuIsa *isa, int threads) {
    Job job;
    reduction_prepare(call, &job.reduction);
    job.context = &call->context;
    job.isa = isa;
    job.fold = isa->folds[job.reduction.id];
    choose_shape(&job);
    choose_tiles(&job, threads);

    _Alignas(64) char stack[STACK_BYTES];
    size_t bytes = (size_t)(job.threads * job.scratch_bytes);
    char *heap = bytes > sizeof stack ? aligned_alloc(64, bytes) : NULL;
    if (bytes > sizeof stack && !heap)
        return FAIL(SAMEBITS_ERROR_MEMORY, call->name, "could not allocate %zu bytes of scratch",
                    bytes);
    job.scratch = heap ? heap : stack;
    if (call->stage == STAGE_PARTIAL)
        cpu_make_states(&job);
    else if (job.parts > 1)
        run_shared_tiles(&job);
    else
        threads_run(job.context, job.threads, run_whole_tiles, &job);
    free(heap);
    return SAMEBITS_OK;
}
