#include "backends/cpu/reduction/exact_path.h"

#include "backends/cpu/float_mode.h"
#include "backends/cpu/gather.h"
#include "backends/cpu/prefetch.h"
#include "backends/cpu/reduction/sifting.h"
#include "backends/cpu/tuning.h"
#include "ops/math/exact.h"

#include <string.h>

enum { MAX_BACKLOG = 64 };

static _Atomic int64_t exact_slices;

int64_t cpu_exact_slice_count(void) { return exact_slices; }

/* Undecided slices of one tile that are walked together. */
typedef struct Backlog {
    const Job *job;
    const Tile *tile;
    bool finds_hints;  /* as for sift_run */
    TileStates states; /* the tile's own, if the slices are added to those; else NULL */
    int count;
    int64_t slices[MAX_BACKLOG];
    double hints[MAX_BACKLOG];
} Backlog;

static int64_t span_of(const Backlog *backlog) {
    return backlog->slices[backlog->count - 1] - backlog->slices[0] + 1;
}

/* Those of the backlog's `number`th slice. `states` is the scratch's room for them. */
static int64_t *words_of(const Backlog *backlog, int64_t *states, int64_t number) {
    return backlog->states.first ? state_at(backlog->states, backlog->slices[number])
                                 : states + number * backlog->job->reduction.rule.exact_words;
}

static void carry_all(const Backlog *backlog, int64_t *states) {
    for (int64_t i = 0; i < backlog->count; i++)
        exact_carry(words_of(backlog, states, i), &backlog->job->reduction.rule);
}

/* The `number`th slice's share of the rows that the next turn will transpose. */
static void prefetch_next_turn(const Backlog *backlog, Strided from, int64_t rows, int64_t number) {
    Range share = share_of(rows, (int)number, backlog->count);
    int64_t bytes = span_of(backlog) * from.row_stride;
    for (int64_t row = rows + share.begin; row < rows + share.end; row++)
        for (int64_t done = 0; done < bytes; done += CACHE_LINE_BYTES)
            prefetch_for_later(from.data, row * from.column_stride + done);
}

/* With `transposed` as room for it, adds from a copy in which each slice's elements are adjacent.
 */
static void add_stretch(const Backlog *backlog, Stretch stretch, char *transposed,
                        int64_t *states) {
    const Plan *plan = &backlog->job->reduction.plan;
    const Rule *rule = &backlog->job->reduction.rule;
    const int64_t *reduced = plan->axes[0].stride.of, *kept = kept_axes(plan)->stride.of;
    int64_t first = backlog->slices[0];
    int bytes = rule->input.bytes;
    Strided from = {plan->data[INPUT] + stretch.at.of[INPUT] + first * kept[INPUT], kept[INPUT],
                    reduced[INPUT], bytes};
    const Strided stored = from;
    if (transposed) {
        /* Rows a power of two apart would evict each other. */
        int64_t row_bytes = stretch.length * bytes + CACHE_LINE_BYTES;
        backlog->job->isa->copy_into_rows(transposed, row_bytes, from, span_of(backlog),
                                          stretch.length);
        from = (Strided){transposed, row_bytes, bytes, bytes};
    }
    for (int64_t i = 0; i < backlog->count; i++) {
        int64_t slice = backlog->slices[i];
        if (transposed && stored.row_stride == bytes)
            prefetch_next_turn(backlog, stored, stretch.length, i);
        Run run = {.data = {from.data + (slice - first) * from.row_stride},
                   .strides = {from.column_stride, reduced[SECOND_INPUT]},
                   .mask_stride = reduced[MASK],
                   .length = stretch.length,
                   .hint = backlog->hints[i]};
        if (plan->data[SECOND_INPUT])
            run.data[1] =
                plan->data[SECOND_INPUT] + stretch.at.of[SECOND_INPUT] + slice * kept[SECOND_INPUT];
        if (plan->data[MASK])
            run.mask = plan->data[MASK] + stretch.at.of[MASK] + slice * kept[MASK];
        if (backlog->finds_hints || (backlog->job->sifts && run.length >= LEAST_SIFTED))
            sift_run(backlog->job, words_of(backlog, states, i), run, backlog->finds_hints);
        else
            backlog->job->reduction.build->exact_add(words_of(backlog, states, i), &run, rule);
    }
}

static void clear_backlog(const Backlog *backlog, int64_t *states) {
    int words = backlog->job->reduction.rule.exact_words;
    memset(states, 0, sizeof *states * (size_t)(backlog->count * words));
}

static void add_range(const Backlog *backlog, Range range, const Scratch *scratch) {
    const Job *job = backlog->job;
    int64_t *states = scratch->backlog;
    const Plan *plan = &job->reduction.plan;
    const Rule *rule = &job->reduction.rule;
    int64_t stride = plan->axes[0].stride.of[INPUT], turn = EXACT_MAX_ADDS / 2;
    bool share_lines = backlog->count > 1 && kept_axes(plan)->stride.of[INPUT] < stride;
    bool transpose =
        job->transposed_bytes && share_lines && span_of(backlog) <= 2 * (int64_t)backlog->count;
    if (transpose)
        turn = (job->transposed_bytes / span_of(backlog) - CACHE_LINE_BYTES) / rule->input.bytes &
               -SIEVE_UNIT;
    else if (share_lines)
        turn = larger(job->sifts ? SIFTED_LINE_ROWS : SHARED_LINE_ROWS, SHARED_LINE_BYTES / stride);
    int64_t position = range.begin, end = range.end, uncarried = 0;
    while (position < end) {
        Stretch stretch = stretch_at(plan, backlog->tile, position, smaller(end, position + turn));
        add_stretch(backlog, stretch, transpose ? scratch->transposed : NULL, states);
        position += stretch.length;
        uncarried += stretch.length;
        if (uncarried >= EXACT_MAX_ADDS / 2) {
            carry_all(backlog, states);
            uncarried = 0;
        }
    }
}

static int64_t *states_of(const Job *job, int thread) { return job_scratch(job, thread).backlog; }

static void add_part_task(void *closure, int32_t part) {
    const Backlog *backlog = closure;
    FloatMode found = float_mode_swap(ROUND_UPWARD);
    Scratch scratch = job_scratch(backlog->job, part);
    clear_backlog(backlog, scratch.backlog);
    add_range(backlog, part_of(backlog->job, part), &scratch);
    float_mode_set(found);
    carry_all(backlog, states_of(backlog->job, part));
}

static void add_shared(Backlog *backlog, int64_t *states) {
    const Job *job = backlog->job;
    job_run_parts(job, add_part_task, backlog);
    for (int part = 1; part < job->parts; part++) {
        const int64_t *more = states_of(job, part);
        for (int word = 0; word < backlog->count * job->reduction.rule.exact_words; word++)
            states[word] += more[word];
    }
}

static void settle_backlog(Backlog *backlog, const Scratch *scratch) {
    const Job *job = backlog->job;
    const Build *build = job->reduction.build;
    const Plan *plan = &job->reduction.plan;
    const Rule *rule = &job->reduction.rule;
    int64_t *states = scratch->backlog;
    clear_backlog(backlog, states);
    if (!build->exact_add_in_order && job->parts == 1)
        add_range(backlog, part_of(job, 0), scratch);
    else if (!build->exact_add_in_order)
        add_shared(backlog, states);
    for (int64_t i = 0; i < backlog->count; i++, states += rule->exact_words) {
        Offsets at = moved_along(backlog->tile->at, kept_axes(plan), backlog->slices[i]);
        if (build->exact_add_in_order)
            build->exact_add_in_order(states, plan, at, rule);
        scratch->bits[backlog->slices[i]] = (int64_t)build->exact_finish(
            states, plan->data[OUTPUT] + at.of[OUTPUT], backlog->hints[i], rule);
    }
}

/* Moves on to the tile's next undecided slices: as many as there is room for the states of. */
static bool next_backlog(Backlog *backlog, const Scratch *scratch) {
    const Job *job = backlog->job;
    int64_t words = larger(job->backlog_bytes, 2 * (int64_t)BUFFER_BYTES) / 8;
    int64_t room = backlog->states.first
                       ? MAX_BACKLOG
                       : smaller(MAX_BACKLOG, words / job->reduction.rule.exact_words);
    if (job->transposed_bytes) /* whole cache lines of each row, and long runs of each slice */
        room = smaller(room & -8, BACKLOG_ROW_BYTES / job->reduction.rule.input.bytes);
    int64_t slice = backlog->count ? backlog->slices[backlog->count - 1] + 1 : 0;
    for (backlog->count = 0; slice < backlog->tile->width && backlog->count < room; slice++)
        if (scratch->bits[slice] == UNDECIDED)
            backlog->slices[backlog->count++] = slice;
    if (backlog->count == 0)
        return false;
    exact_slices += backlog->count;
    return true;
}

int64_t cpu_settle(const Job *job, const Tile *tile, const Scratch *scratch) {
    int64_t settled = 0;
    for (Backlog backlog = {.job = job, .tile = tile}; next_backlog(&backlog, scratch);) {
        for (int i = 0; job->reduction.build->states.raise_hint && i < backlog.count; i++)
            backlog.hints[i] =
                *(double *)lane_at(job, scratch->spare, ENCLOSURE_BYTES, backlog.slices[i]);
        settle_backlog(&backlog, scratch);
        settled += backlog.count;
    }
    return settled;
}

int64_t cpu_settle_states(const Job *job, const Tile *tile, Range range, const Scratch *scratch,
                          TileStates states, bool know_hints) {
    const Rule *rule = &job->reduction.rule;
    const StateOps *ops = &job->reduction.build->states;
    Backlog backlog = {job, tile, ops->raise_hint && !know_hints, states, .count = 0};
    int64_t settled = 0;
    while (next_backlog(&backlog, scratch)) {
        for (int64_t i = 0; ops->raise_hint && i < backlog.count; i++)
            memcpy(&backlog.hints[i], words_of(&backlog, NULL, i) + EXACT_HINT, sizeof(double));
        add_range(&backlog, range, scratch);
        for (int64_t i = 0; i < backlog.count; i++)
            ops->tidy(words_of(&backlog, NULL, i), rule);
        settled += backlog.count;
    }
    return settled;
}

bool skips_fast_path(Skipping *skipping) { return skipping->left > 0 && skipping->left--; }

void note_fast_path(Skipping *skipping, int64_t settled, int64_t slices) {
    bool failed = 4 * settled > 3 * slices;
    skipping->left = failed ? skipping->next : 0;
    skipping->next = failed ? (int)smaller(4 * (int64_t)skipping->next + 3, LONGEST_SKIP) : 0;
}
