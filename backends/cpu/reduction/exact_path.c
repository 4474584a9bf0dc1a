#include "backends/cpu/reduction/exact_path.h"

#include "backends/cpu/float_mode.h"
#include "backends/cpu/gather.h"
#include "backends/cpu/tuning.h"
#include "ops/math/exact.h"
#include "runtime/threads/threads.h"

#include <string.h>

enum { MAX_BATCH = 64 };

static _Atomic int64_t exact_slices;

int64_t cpu_exact_slice_count(void) { return exact_slices; }

/* Undecided slices of one tile that are walked together. */
typedef struct Batch {
    const Job *job;
    const Tile *tile;
    int count;
    int64_t slices[MAX_BATCH];
    double hints[MAX_BATCH];
} Batch;

static int64_t span_of(const Batch *batch) {
    return batch->slices[batch->count - 1] - batch->slices[0] + 1;
}

static void carry_all(const Batch *batch, int64_t *states) {
    const Reduction *reduction = &batch->job->reduction;
    for (int64_t i = 0; i < batch->count; i++)
        exact_carry(states + i * reduction->rule.exact_words, &reduction->rule);
}

/* With `transposed` as room for it, adds from a copy in which each slice's elements are adjacent.
 */
static void add_stretch(const Batch *batch, Stretch stretch, char *transposed, int64_t *states) {
    const Plan *plan = &batch->job->reduction.plan;
    const Rule *rule = &batch->job->reduction.rule;
    const int64_t *reduced = plan->axes[0].step.of, *kept = kept_axes(plan)->step.of;
    int64_t first = batch->slices[0];
    int bytes = rule->input.bytes;
    Strided from = {plan->data[INPUT] + stretch.at.of[INPUT] + first * kept[INPUT], kept[INPUT],
                    reduced[INPUT], bytes};
    if (transposed) {
        gather(transposed, stretch.length, from, span_of(batch), stretch.length);
        from = (Strided){transposed, stretch.length * bytes, bytes, bytes};
    }
    for (int64_t i = 0; i < batch->count; i++) {
        int64_t slice = batch->slices[i];
        Run run = {.data = {from.data + (slice - first) * from.row_step},
                   .steps = {from.column_step, reduced[SECOND_INPUT]},
                   .mask_step = reduced[MASK],
                   .length = stretch.length,
                   .hint = batch->hints[i]};
        if (plan->data[SECOND_INPUT])
            run.data[1] =
                plan->data[SECOND_INPUT] + stretch.at.of[SECOND_INPUT] + slice * kept[SECOND_INPUT];
        if (plan->data[MASK])
            run.mask = plan->data[MASK] + stretch.at.of[MASK] + slice * kept[MASK];
        batch->job->reduction.build->exact_add(states + i * rule->exact_words, &run, rule);
    }
}

static void add_range(const Batch *batch, Range range, const Scratch *scratch) {
    const Job *job = batch->job;
    int64_t *states = (int64_t *)scratch->buffer;
    const Plan *plan = &job->reduction.plan;
    const Rule *rule = &job->reduction.rule;
    int64_t step = plan->axes[0].step.of[INPUT], turn = EXACT_MAX_ADDS / 2;
    bool share_lines = batch->count > 1 && kept_axes(plan)->step.of[INPUT] < step;
    bool transpose =
        job->transposed_bytes && share_lines && span_of(batch) <= 2 * (int64_t)batch->count;
    if (transpose)
        turn = job->transposed_bytes / (span_of(batch) * rule->input.bytes);
    else if (share_lines)
        turn = larger(SHARED_LINE_ROWS, 8192 / step);
    memset(states, 0, sizeof *states * (size_t)(batch->count * rule->exact_words));
    int64_t position = range.begin, end = range.end, uncarried = 0;
    while (position < end) {
        Stretch stretch = stretch_at(plan, batch->tile, position, smaller(end, position + turn));
        add_stretch(batch, stretch, transpose ? scratch->transposed : NULL, states);
        position += stretch.length;
        uncarried += stretch.length;
        if (uncarried >= EXACT_MAX_ADDS / 2) {
            carry_all(batch, states);
            uncarried = 0;
        }
    }
}

static int64_t *states_of(const Job *job, int thread) {
    return (int64_t *)job_scratch(job, thread).buffer;
}

static void add_part_task(void *closure, int32_t part) {
    const Batch *batch = closure;
    FloatMode found = float_mode_swap(ROUND_UPWARD);
    Scratch scratch = job_scratch(batch->job, part);
    add_range(batch, part_of(batch->job, part), &scratch);
    float_mode_set(found);
    carry_all(batch, states_of(batch->job, part));
}

static void add_shared(Batch *batch, int64_t *states) {
    const Job *job = batch->job;
    threads_run(job->context, job->parts, add_part_task, batch);
    for (int part = 1; part < job->parts; part++) {
        const int64_t *more = states_of(job, part);
        for (int word = 0; word < batch->count * job->reduction.rule.exact_words; word++)
            states[word] += more[word];
    }
}

static void settle_batch(Batch *batch, const Scratch *scratch) {
    const Job *job = batch->job;
    const Build *build = job->reduction.build;
    const Plan *plan = &job->reduction.plan;
    const Rule *rule = &job->reduction.rule;
    int64_t *states = (int64_t *)scratch->buffer;
    if (build->exact_add_in_order)
        memset(states, 0, sizeof *states * (size_t)(batch->count * rule->exact_words));
    else if (job->parts == 1)
        add_range(batch, part_of(job, 0), scratch);
    else
        add_shared(batch, states);
    for (int64_t i = 0; i < batch->count; i++, states += rule->exact_words) {
        Offsets at = batch->tile->at;
        for (int operand = 0; operand < MAX_OPERANDS; operand++)
            at.of[operand] += batch->slices[i] * kept_axes(plan)->step.of[operand];
        if (build->exact_add_in_order)
            build->exact_add_in_order(states, plan, at, rule);
        scratch->bits[batch->slices[i]] = (int64_t)build->exact_finish(
            states, plan->data[OUTPUT] + at.of[OUTPUT], batch->hints[i], rule);
    }
}

/* Moves on to the tile's next undecided slices: as many as the buffer has room for the states of.
 */
static bool next_batch(Batch *batch, const Scratch *scratch) {
    int64_t room =
        smaller(MAX_BATCH, 2 * BUFFER_BYTES / 8 / batch->job->reduction.rule.exact_words);
    int64_t slice = batch->count ? batch->slices[batch->count - 1] + 1 : 0;
    for (batch->count = 0; slice < batch->tile->width && batch->count < room; slice++)
        if (scratch->bits[slice] == UNDECIDED)
            batch->slices[batch->count++] = slice;
    if (batch->count == 0)
        return false;
    exact_slices += batch->count;
    return true;
}

void cpu_settle(const Job *job, const Tile *tile, const Scratch *scratch) {
    float_mode_set(ROUND_UPWARD);
    for (Batch batch = {.job = job, .tile = tile}; next_batch(&batch, scratch);) {
        for (int i = 0; i < batch.count; i++)
            batch.hints[i] =
                *(double *)lane_at(job, scratch->spare, ENCLOSURE_BYTES, batch.slices[i]);
        settle_batch(&batch, scratch);
    }
}

void cpu_settle_states(const Job *job, const Tile *tile, Range range, const Scratch *scratch,
                       TileStates states) {
    const Rule *rule = &job->reduction.rule;
    for (Batch batch = {.job = job, .tile = tile}; next_batch(&batch, scratch);) {
        for (int i = 0; i < batch.count; i++)
            memcpy(&batch.hints[i], state_at(states, batch.slices[i]) + EXACT_HINT, sizeof(double));
        add_range(&batch, range, scratch);
        for (int64_t i = 0; i < batch.count; i++)
            job->reduction.build->states.add(state_at(states, batch.slices[i]),
                                             (int64_t *)scratch->buffer + i * rule->exact_words,
                                             rule);
    }
}
