#include "backends/cpu/reduction/tiles.h"

#include "backends/cpu/float_mode.h"
#include "backends/cpu/reduction/exact_path.h"
#include "backends/cpu/reduction/walk.h"
#include "backends/cpu/tuning.h"

static void walk_part(void *closure, int32_t part) {
    const SharedTile *shared = closure;
    Scratch scratch = job_scratch(shared->job, part);
    FloatMode found = float_mode_swap(ROUND_UPWARD);
    walk_tile(shared->job, &shared->tile, part_of(shared->job, part), &scratch);
    float_mode_set(found);
}

/* Looks at the start of a lone row before other threads are woken. If that has the answer, its
 * Total is left in the scratch. */
static bool answers_early(const Job *job, const Tile *tile, const Scratch *scratch) {
    const Plan *plan = &job->reduction.plan;
    if (!job->fold->is_final || !job->along || tile->width > 1 || plan->reduced_rank > 1)
        return false;
    walk_tile(job, tile, (Range){0, smaller(EARLY_ANSWER_PIECE, plan->slice_length)}, scratch);
    return job->fold->is_final(&job->reduction.rule, scratch->totals);
}

static void make_totals(const Job *job, const Tile *tile, const Scratch *scratch) {
    if (job->parts == 1) {
        walk_tile(job, tile, part_of(job, 0), scratch);
        return;
    }
    if (answers_early(job, tile, scratch))
        return;
    job_run_parts(job, walk_part, &(SharedTile){job, *tile});
    for (int part = 1; part < job->parts; part++)
        job->fold->merge(&job->reduction.rule, scratch->totals, job_scratch(job, part).totals,
                         tile->width);
}

static char *output_of(const Job *job, const Tile *tile, int which) {
    return job->reduction.plan.data[OUTPUT + which] + tile->at.of[OUTPUT + which];
}

static void store_bits_of(const Job *job, const Tile *tile, int which, const Scratch *scratch) {
    job->isa->store(output_of(job, tile, which),
                    kept_axes(&job->reduction.plan)->stride.of[OUTPUT + which],
                    job->reduction.rule.output.bytes, scratch->bits, tile->width);
}

/* Returns whether any result is UNDECIDED. */
static bool finish_totals(const Job *job, const Tile *tile, int which, const Scratch *scratch) {
    const Rule *rule = &job->reduction.rule;
    int64_t stride = kept_axes(&job->reduction.plan)->stride.of[OUTPUT + which];
    bool rounds = job->reduction.build->rounds;
    for (int64_t i = 0; rule->flags & ACCUMULATE && i < tile->width; i++)
        scratch->bits[i] =
            (int64_t)load_bits(output_of(job, tile, which) + i * stride, rule->output.bytes);
    job->fold->finish(rule, scratch->totals, tile->width, scratch->bits, which,
                      rounds ? (void *)scratch->spare : scratch->bits);
    if (!rounds)
        return false;
    float_mode_set(ROUND_NEAREST);
    bool undecided = job->isa->round(scratch->spare, tile->width, &rule->output, scratch->bits);
    float_mode_set(ROUND_UPWARD);
    return undecided;
}

/* Returns how many slices took the exact path. */
// NOLINTNEXTLINE(misc-no-recursion): a second try takes no handfuls, so it has no third
static int64_t run_tile(const Job *job, const Tile *tile, const Scratch *scratch) {
    bool has_second_try = tile->takes_handfuls && reduction_has_second_try(&job->reduction);
    int64_t settled = 0;
    make_totals(job, tile, scratch);
    for (int which = 0; which < MAX_OUTPUTS && job->reduction.plan.data[OUTPUT + which]; which++) {
        bool undecided = finish_totals(job, tile, which, scratch);
        if (undecided && !has_second_try)
            settled = cpu_settle(job, tile, scratch);
        store_bits_of(job, tile, which, scratch);
        if (undecided && has_second_try)
            tile_redo_undecided(job, tile, scratch);
    }
    return settled;
}

// NOLINTNEXTLINE(misc-no-recursion)
void tile_redo_undecided(const Job *job, const Tile *tile, const Scratch *scratch) {
    const Axis *kept = kept_axes(&job->reduction.plan);
    int bytes = job->reduction.rule.output.bytes;
    /* Neighbouring columns cost no more than one. */
    int64_t unit = job->along ? 1 : job->fold->group_lanes;
    for (int64_t slice = 0, first = 0, end = 0; slice <= tile->width; slice++) {
        if (end > first && (slice == tile->width || slice >= end + unit)) {
            run_tile(job, &(Tile){moved_along(tile->at, kept, first), end - first, false}, scratch);
            first = end;
        }
        if (slice >= tile->width || slice < end ||
            load_bits(output_of(job, tile, 0) + slice * kept->stride.of[OUTPUT], bytes) !=
                UINT64_MAX >> (64 - 8 * bytes))
            continue;
        int64_t start = slice & -unit;
        first = end > first ? first : start;
        end = smaller(start + unit, tile->width);
    }
}

/* For data whose slices nearly all need the exact path, such as rows that each cancel. */
static void run_tile_exactly(const Job *job, const Tile *tile, const Scratch *scratch) {
    for (int64_t slice = 0; slice < tile->width; slice++)
        scratch->bits[slice] = UNDECIDED;
    cpu_settle(job, tile, scratch);
    store_bits_of(job, tile, 0, scratch);
}

void tiles_run(const Job *job, Range tiles, const Scratch *scratch) {
    bool may_skip = job->sifts && job->reduction.build->has_moment_words;
    Skipping skipping = {0};
    for (int64_t number = tiles.begin; number < tiles.end; number++) {
        Tile tile = job_tile(job, number);
        if (may_skip && skips_fast_path(&skipping))
            run_tile_exactly(job, &tile, scratch);
        else
            note_fast_path(&skipping, run_tile(job, &tile, scratch), tile.width);
    }
}
