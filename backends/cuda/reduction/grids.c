#include "backends/cuda/reduction/grids.h"

#include "ops/math/exact.h"

#include <string.h>

typedef struct Limits {
    int64_t wave; /* the blocks that run at once */
    int cluster_blocks;
    int64_t parts; /* of a slice, that the workspace has room for */
} Limits;

/* The least b with 2^b >= count, kept within [0, most]. */
static int bits_for(int64_t count, int most) { return (int)smaller(bits_to_reach(count), most); }

/* A slice too long for one block's exact path is split, however large the states then are. */
static int64_t most_parts(const Reduction *reduction, int64_t slices, int64_t length) {
    const Rule *rule = &reduction->rule;
    if (length < MIN_SPLIT_LENGTH || slices * length * position_bytes(rule) <= UNSPLIT_BYTES ||
        (slices * rule->exact_words * 8 > MAX_STATE_BYTES && length <= EXACT_MAX_ADDS))
        return 1;
    int64_t totals = smaller(MAX_TOTALS, MAX_TOTAL_BYTES / reduction->build->total_bytes);
    int64_t parts = smaller(smaller(totals / slices, MAX_PARTS), length / LEAST_PART_LENGTH);
    return larger(parts, divide_up(length, EXACT_MAX_ADDS / 2));
}

typedef struct Layout {
    size_t states, hints, arrivals, undecided, end; /* the Totals come first */
} Layout;

static Layout lay_out(const Build *build, const Rule *rule, int64_t slices, int64_t parts) {
    Layout at = {0};
    if (parts > 1) {
        at.states = (size_t)(slices * parts * build->total_bytes);
        at.hints = at.states + (size_t)(slices * rule->exact_words) * sizeof(int64_t);
        at.arrivals = at.hints + (size_t)slices * sizeof(double);
        at.undecided = at.arrivals + (size_t)divide_up(slices, EXACT_GROUP) * sizeof(uint32_t);
        at.end = at.undecided + (size_t)slices;
    }
    return at;
}

size_t grids_workspace_bound(const Reduction *reduction, int64_t slices, int64_t length) {
    const Rule *rule = &reduction->rule;
    return lay_out(reduction->build, rule, slices, most_parts(reduction, slices, length)).end;
}

void grids_use_workspace(Launches *launches, const Build *build, char *workspace) {
    GpuJob *job = &launches->job;
    Layout at = lay_out(build, &job->rule, job->plan.slice_count, job->parts);
    job->totals = workspace;
    job->states = (int64_t *)(workspace + at.states);
    job->hints = (double *)(workspace + at.hints);
    job->arrivals = (uint32_t *)(workspace + at.arrivals);
    job->undecided = (bool *)(workspace + at.undecided);
}

/* The largest power of two, up to LOAD_BYTES, that divides an operand's address and the strides of
 * every axis but `except`. */
static int alignment(const Plan *plan, int operand, const Axis *except) {
    uint64_t bits = (uintptr_t)plan->data[operand] | LOAD_BYTES;
    for (const Axis *axis = plan->axes; axis < kept_axes(plan) + plan->kept_rank; axis++)
        bits |= (uint64_t)axis->stride.of[operand] * (axis == except ? (uint64_t)axis->extent : 1);
    return (int)(bits & -bits);
}

/* Whether the elements of each input are next to each other along the axis. */
static bool are_adjacent(const GpuJob *job, const Axis *axis) {
    return axis->stride.of[INPUT] == job->rule.input.bytes &&
           axis->stride.of[SECOND_INPUT] == job->rule.second_input.bytes;
}

static int64_t blocks_for(int64_t groups, Teams teams) {
    return divide_up(groups, BLOCK_THREADS >> teams.team_bits);
}

/* Of 1 to `most` parts, the count that leaves the least of the last wave of blocks idle. */
static int64_t evenest_parts(int64_t blocks, int64_t wave, int64_t most) {
    int64_t best = 1, best_busy = 0;
    for (int64_t waves = 1; waves <= MOST_WAVES && best_busy < BUSY_PERCENT; waves++) {
        int64_t parts = larger(1, smaller(waves * wave / blocks, most));
        int64_t busy = 100 * blocks * parts / (divide_up(blocks * parts, wave) * wave);
        if (busy > best_busy) {
            best = parts;
            best_busy = busy;
        }
    }
    return best;
}

static void choose_parts(GpuJob *job, int64_t blocks, Limits limits) {
    int64_t wave = limits.wave;
    int64_t slices = job->plan.slice_count, length = job->plan.slice_length;
    int64_t block_bytes = slices * length * position_bytes(&job->rule) / blocks;
    int64_t useful = block_bytes / PART_BYTES, unsplit = UNSPLIT_BYTES / (job->load_bytes ? 1 : 4);
    int64_t cluster = smaller(smaller(useful, wave / blocks), limits.cluster_blocks);
    job->clustered =
        cluster > 1 && block_bytes <= cluster * unsplit / 2 && length <= EXACT_MAX_ADDS / 2;
    if (job->clustered) {
        job->parts = 1 << (bit_length((uint64_t)cluster) - 1);
        return;
    }
    int64_t most = limits.parts;
    int64_t parts = block_bytes <= unsplit ? 1 : evenest_parts(blocks, wave, smaller(useful, most));
    /* Blocks can share the exact path of a state only where its slice is split. */
    if (job->rule.flags & PARTIAL && job->rule.exact_words && slices < FEW_SLICES)
        parts = larger(parts, 2);
    job->parts = (int)smaller(larger(parts, divide_up(length, EXACT_MAX_ADDS / 2)), most);
}

/* Grows a team while the GPU has idle room, or its threads have much to do. */
static int choose_team_bits(int64_t groups, int64_t loads, int least, int most) {
    int bits = least;
    while (bits < most &&
           loads >> bits >
               (groups << bits < (int64_t)BUSY_BLOCKS * BLOCK_THREADS ? IDLE_LOADS : MOST_LOADS))
        bits++;
    return bits;
}

static int slices_per_thread(const Build *build) {
    return SLICES_PER_THREAD(build->rounds, build->lane_bytes, build->running_bytes);
}

static int brief_slices(const Build *build) {
    return BRIEF_SLICES_PER_THREAD(slices_per_thread(build), build->rounds, build->input_count,
                                   build->is_pair);
}

static void plan_brief_slices(GpuJob *job, const Build *build, GpuKernel kernel, Launch *launch) {
    int64_t blocks = divide_up(job->plan.slice_count, (int64_t)BLOCK_THREADS * brief_slices(build));
    job->part_length = job->plan.slice_length;
    job->skips_totals = false;
    *launch = (Launch){kernel, (unsigned)blocks, 1, false};
}

static bool plan_short_rows(GpuJob *job, const Build *build, Launch *launch) {
    const Plan *plan = &job->plan;
    int bytes = job->rule.input.bytes;
    if (plan->data[MASK] || plan->reduced_rank > 1 || plan->kept_rank > 1 ||
        plan->slice_length == 0 || !are_adjacent(job, plan->axes) ||
        plan->slice_length * bytes > SHORT_ROW_BYTES)
        return false;
    job->load_bytes =
        (int)smaller(alignment(plan, INPUT, plan->axes), alignment(plan, SECOND_INPUT, plan->axes));
    plan_brief_slices(job, build, FOLD_SHORT_ROWS, launch);
    return true;
}

/* For columns so short, or so many, that no team would share one. */
static bool plan_short_columns(GpuJob *job, const Build *build, Launch *launch) {
    const Plan *plan = &job->plan;
    const Axis *kept = kept_axes(plan);
    int columns = brief_slices(build), bytes = columns * job->rule.input.bytes;
    if (build->input_count > 1 || plan->data[MASK] ||
        plan->reduced_rank > 1 + reduction_index_runs_on(plan) || plan->slice_length == 0 ||
        plan->slice_length > SHORT_COLUMN || !are_adjacent(job, kept) ||
        alignment(plan, INPUT, kept) < bytes ||
        choose_team_bits(plan->slice_count / columns, plan->slice_length, 0, 1) > 0)
        return false;
    job->load_bytes = bytes;
    plan_brief_slices(job, build, FOLD_SHORT_COLUMNS, launch);
    return true;
}

/* Whether the column kernel has a loop with masks for the rule's variant. */
static bool has_masked_columns(const Rule *rule, const Build *build) {
    if (!build->rounds)
        return build->reads_keys;
    bool is_common_float = rule->input.category == CATEGORY_FLOAT && rule->input.bytes >= 2;
    return build->input_count == 1 && is_common_float && (rule->input.bytes == 8) == build->is_pair;
}

static bool plan_columns(GpuJob *job, const Build *build, Limits limits, Launch *launch) {
    const Plan *plan = &job->plan;
    const Axis *kept = kept_axes(plan);
    int bytes = job->rule.input.bytes;
    int columns = slices_per_thread(build);
    if ((plan->data[MASK] && !has_masked_columns(&job->rule, build)) || plan->reduced_rank > 1 ||
        kept->stride.of[INPUT] != bytes || alignment(plan, INPUT, kept) < columns * bytes)
        return false;
    /* A second input may also be the same for neighbouring columns. */
    if (kept->stride.of[SECOND_INPUT] != 0 &&
        (!are_adjacent(job, kept) ||
         alignment(plan, SECOND_INPUT, kept) < columns * job->rule.second_input.bytes))
        return false;
    int64_t groups = plan->slice_count / columns, length = plan->slice_length;
    int adjacent_bits = bits_for(kept->extent / columns, WARP_BITS);
    job->load_bytes = columns * bytes;
    job->teams.team_bits = choose_team_bits(groups, length, 0, BLOCK_BITS - adjacent_bits);
    job->teams.across_bits = adjacent_bits;
    int64_t blocks = blocks_for(groups, job->teams);
    choose_parts(job, blocks, limits);
    job->share_length = job->part_length = divide_up(length, job->parts);
    *launch = (Launch){FOLD_COLUMNS, (unsigned)blocks, (unsigned)job->parts, job->clustered};
    /* More steps only widen the interval of a fold that rounds. */
    int64_t most_steps = build->max_steps * (build->rounds ? 16 : 1);
    return job->share_length >> job->teams.team_bits < smaller(most_steps, 1 << 30);
}

static void plan_rows(GpuJob *job, const Build *build, Limits limits, Launch *launch) {
    const Plan *plan = &job->plan;
    const Axis *reduced = plan->axes, *kept = kept_axes(plan);
    int64_t bytes = larger(job->rule.input.bytes, job->rule.second_input.bytes);
    bool has_one_input = job->rule.second_input.bytes == 0;
    bool joins = has_one_input && reduction_index_runs_on(plan) &&
                 reduced->extent <= LONGEST_JOINED &&
                 reduced->extent * bytes <= JOINED_STRETCH_BYTES;
    job->inner_reciprocal = joins ? (uint32_t)divide_up(INT64_C(1) << 32, reduced->extent) : 0;
    bool is_adjacent = (has_one_input ? reduced->stride.of[MASK] == 0 : !plan->data[MASK]) &&
                       reduced->stride.of[INPUT] == job->rule.input.bytes;
    job->load_bytes = is_adjacent && !joins ? LOAD_BYTES : 0;
    int64_t per_load = job->load_bytes ? LOAD_BYTES / bytes : 1;
    int64_t stretch_loads = reduced->extent * (joins ? reduced[1].extent : 1) / per_load;
    bool slices_are_nearer =
        kept->stride.of[INPUT] > 0 && kept->stride.of[INPUT] < reduced->stride.of[INPUT];
    int across_bits = slices_are_nearer ? bits_for(kept->extent, WARP_BITS) : 0;
    int64_t squad = stretch_loads / (build->is_heavy ? 2 * LOADS_PER_THREAD : LOADS_PER_THREAD);
    squad = larger(squad, smaller(stretch_loads / 8, 4)); /* enough to read whole sectors */
    job->squad_bits = bits_for(squad, WARP_BITS - across_bits);
    int team_bits = choose_team_bits(plan->slice_count, plan->slice_length / per_load,
                                     job->squad_bits, BLOCK_BITS - across_bits);
    /* Only a broadcast input has so many long slices that the grid could overflow. */
    team_bits = (int)smaller(team_bits, larger(0, 38 - bits_for(plan->slice_count, 38)));
    job->squad_bits = (int)larger(smaller(job->squad_bits, team_bits),
                                  bits_for(stretch_loads, (int)smaller(team_bits, WARP_BITS)));
    job->teams = (Teams){across_bits, team_bits};
    int64_t blocks = blocks_for(plan->slice_count, job->teams);
    choose_parts(job, blocks, limits);
    int64_t shares = (int64_t)job->parts << (team_bits - job->squad_bits);
    int64_t unit = per_load << job->squad_bits;
    job->share_length = divide_up(divide_up(plan->slice_length, shares), unit) * unit;
    job->part_length = job->share_length << (team_bits - job->squad_bits);
    *launch = (Launch){FOLD_ROWS, (unsigned)blocks, (unsigned)job->parts, job->clustered};
}

static void plan_merging(Launches *launches) {
    GpuJob *job = &launches->job;
    int64_t slices = job->plan.slice_count;
    int team_bits = bits_for(job->parts / 2, BLOCK_BITS - bits_for(slices / 128, 3));
    job->merge_teams = (Teams){BLOCK_BITS - team_bits, team_bits};
    launches->list[launches->count++] =
        (Launch){MERGE_PARTS, (unsigned)blocks_for(slices, job->merge_teams), 1, false};
}

/* A grid for the exact path. Each `group` of the `count` slices or parts gets blocks that share
 * their `length` elements. */
static Launch exact_launch(GpuKernel kernel, int64_t count, int64_t group, int64_t length) {
    int64_t groups = divide_up(count, group);
    int64_t parts = smaller(divide_up(BUSY_BLOCKS, groups), divide_up(length * group, EXACT_SHARE));
    parts = larger(parts, divide_up(length, EXACT_MAX_ADDS));
    return (Launch){kernel, (unsigned)groups, (unsigned)parts, false};
}

static Launch thread_for_each(GpuKernel kernel, int64_t count) {
    return (Launch){kernel, (unsigned)divide_up(count, BLOCK_THREADS), 1, false};
}

/* What follows the fold, or merge_parts, where the fold rounds. */
static void plan_exactness(Launches *launches, bool split) {
    const GpuJob *job = &launches->job;
    int64_t slices = job->plan.slice_count;
    Launch *next = launches->list + launches->count;
    if (job->rule.flags & PARTIAL && split) {
        *next++ = exact_launch(ADD_PIECES, slices * job->parts, BLOCK_THREADS, job->part_length);
        *next++ = thread_for_each(TIDY_STATES, slices);
    } else if (job->rule.flags & PARTIAL) {
        *next++ = thread_for_each(ADD_PIECES, slices);
    } else if (split) {
        *next++ = exact_launch(SETTLE_PARTS, slices, EXACT_GROUP, job->plan.slice_length);
    }
    launches->count = (int)(next - launches->list);
}

static void start_job(const Reduction *reduction, Launches *launches) {
    const Plan *plan = &reduction->plan;
    GpuJob *job = &launches->job;
    memset(job, 0, offsetof(GpuJob, plan));
    job->rule = reduction->rule;
    size_t axes = (size_t)plan->reduced_rank + (size_t)plan->kept_rank;
    memcpy(&job->plan, plan, offsetof(Plan, axes) + axes * sizeof(Axis));
    job->parts = 1;
    launches->module = (int)reduction->id;
    launches->workspace_bytes = 0;
    launches->count = 1;
}

void grids_choose(Reduction *reduction, Capacity capacity, Launches *launches) {
    Plan *plan = &reduction->plan;
    /* Each stretch of the first axis has a fixed cost, unless it is joined with the next. */
    if (plan->axes[0].extent < SHORT_STRETCH && !reduction_index_runs_on(plan))
        plan_put_longest_first(plan->axes, plan->reduced_rank);
    if (plan->slice_length == 1) { /* a row of one element is as adjacent as any */
        plan->axes[0].stride.of[INPUT] = reduction->rule.input.bytes;
        plan->axes[0].stride.of[SECOND_INPUT] = reduction->rule.second_input.bytes;
    }
    reduction_orient(reduction);
    start_job(reduction, launches);
    GpuJob *job = &launches->job;
    const Build *build = reduction->build;
    Limits limits = {(int64_t)capacity.multiprocessors *
                         RESIDENT_BLOCKS(build->rounds, build->is_heavy, build->total_bytes),
                     capacity.cluster_blocks,
                     most_parts(reduction, plan->slice_count, plan->slice_length)};
    job->takes_handfuls = build->takes_handfuls(&job->rule);
    job->skips_totals = job->rule.flags & PARTIAL && build->has_moment_words &&
                        reduction_is_seldom_exact(reduction);
    /* A cluster merges its parts' Totals, which would hide which of them were rounded. */
    if (build->rounds && job->rule.flags & PARTIAL)
        limits.cluster_blocks = 1;
    if (!plan_short_rows(job, build, launches->list) &&
        !plan_short_columns(job, build, launches->list) &&
        !plan_columns(job, build, limits, launches->list))
        plan_rows(job, build, limits, launches->list);
    bool split = job->parts > 1 && !job->clustered;
    if (split) {
        plan_merging(launches);
        launches->workspace_bytes = lay_out(build, &job->rule, plan->slice_count, job->parts).end;
    }
    if (build->rounds)
        plan_exactness(launches, split);
}

void grids_choose_for_states(const Call *call, Launches *launches) {
    Reduction reduction;
    bool merges = call->stage == STAGE_MERGE;
    if (merges) {
        reduction_choose(call, &reduction);
        reduction.plan =
            (Plan){.data = {[INPUT] = call->inputs[0].data, [OUTPUT] = call->outputs[0].data},
                   .slice_count = call->slice_count};
    } else {
        reduction_prepare(call, &reduction);
    }
    start_job(&reduction, launches);
    launches->job.other_states = merges ? (const int64_t *)call->inputs[1].data : NULL;
    launches->list[0] = thread_for_each(merges ? MERGE_STATES : FINISH_STATES, call->slice_count);
}
