#include "backends/cpu/reduction/partial.h"

#include "backends/cpu/float_mode.h"
#include "backends/cpu/reduction/exact_path.h"
#include "backends/cpu/reduction/walk.h"
#include "backends/cpu/tuning.h"
#include "runtime/threads/threads.h"

/* Leaves UNDECIDED the slices whose Totals were rounded. */
static void take_totals(const Job *job, const Tile *tile, bool fresh, const Scratch *scratch,
                        TileStates states) {
    const Build *build = job->reduction.build;
    int64_t lanes = job->isa->wide_lanes;
    for (int64_t slice = 0; slice < tile->width; slice++) {
        const int64_t *total = (int64_t *)lane_at(job, scratch->totals, build->total_bytes, slice);
        bool taken =
            build->states.take(state_at(states, slice), total, lanes, fresh, &job->reduction.rule);
        scratch->bits[slice] = taken ? 0 : UNDECIDED;
    }
}

static void leave_all_undecided(const Job *job, const Tile *tile, bool fresh,
                                const Scratch *scratch, TileStates states) {
    for (int64_t slice = 0; slice < tile->width; slice++) {
        if (fresh)
            job->reduction.build->states.clear(state_at(states, slice), &job->reduction.rule);
        scratch->bits[slice] = UNDECIDED;
    }
}

static void fold_range(const Job *job, const Tile *tile, Range range, const Scratch *scratch,
                       TileStates states, Skipping *skipping) {
    bool rounds = job->reduction.build->rounds;
    int64_t longest = !rounds ? SAMEBITS_MAX_ELEMENTS : job->along ? ROW_PIECE : COLUMN_PIECE;
    FloatMode found = float_mode_swap(ROUND_UPWARD);
    Range piece = {range.begin, range.begin};
    do {
        piece = (Range){piece.end, smaller(piece.end + longest, range.end)};
        bool tries = !job->sifts ||
                     !(reduction_is_seldom_exact(&job->reduction) || skips_fast_path(skipping));
        if (tries)
            walk_tile(job, tile, piece, scratch);
        (tries ? take_totals : leave_all_undecided)(job, tile, piece.begin == range.begin, scratch,
                                                    states);
        int64_t settled = rounds ? cpu_settle_states(job, tile, piece, scratch, states, tries) : 0;
        if (tries)
            note_fast_path(skipping, settled, tile->width);
    } while (piece.end < range.end);
    float_mode_set(found);
}

static TileStates output_states(const Job *job, const Tile *tile) {
    const Plan *plan = &job->reduction.plan;
    return (TileStates){(int64_t *)(plan->data[OUTPUT] + tile->at.of[OUTPUT]),
                        kept_axes(plan)->stride.of[OUTPUT] / (int64_t)sizeof(int64_t)};
}

static void fold_whole_tiles(void *closure, int32_t thread) {
    const Job *job = closure;
    Scratch scratch = job_scratch(job, thread);
    Range tiles = share_of(job->tile_count, thread, job->threads);
    Skipping skipping = {0};
    for (int64_t number = tiles.begin; number < tiles.end; number++) {
        Tile tile = job_tile(job, number);
        fold_range(job, &tile, part_of(job, 0), &scratch, output_states(job, &tile), &skipping);
    }
}

static TileStates states_of_part(const SharedTile *shared, int part) {
    const Job *job = shared->job;
    return part == 0 ? output_states(job, &shared->tile)
                     : (TileStates){job_scratch(job, part).states, job->reduction.rule.state_words};
}

static void fold_part(void *closure, int32_t part) {
    const SharedTile *shared = closure;
    Scratch scratch = job_scratch(shared->job, part);
    fold_range(shared->job, &shared->tile, part_of(shared->job, part), &scratch,
               states_of_part(shared, part), &(Skipping){0});
}

static void merge_parts(const SharedTile *shared) {
    const Reduction *reduction = &shared->job->reduction;
    TileStates into = states_of_part(shared, 0);
    FloatMode found = float_mode_swap(ROUND_UPWARD);
    for (int part = 1; part < shared->job->parts; part++) {
        TileStates from = states_of_part(shared, part);
        for (int64_t slice = 0; slice < shared->tile.width; slice++)
            reduction->build->states.merge(state_at(into, slice), state_at(from, slice),
                                           &reduction->rule);
    }
    float_mode_set(found);
}

void cpu_make_states(const Job *job) {
    if (job->parts == 1) {
        threads_run(job->context, job->threads, fold_whole_tiles, (void *)job);
        return;
    }
    for (int64_t number = 0; number < job->tile_count; number++) {
        SharedTile shared = {job, job_tile(job, number)};
        job_run_parts(job, fold_part, &shared);
        merge_parts(&shared);
    }
}
