#include "backends/cpu/reduction/plain_sums.h"

#include "backends/cpu/float_mode.h"
#include "backends/cpu/reduction/tiles.h"
#include "backends/cpu/tuning.h"

#include <string.h>

static bool rounds_once(const Rule *rule, int64_t rows) {
    Dtype input = rule->input.dtype, output = rule->output.dtype;
    if (rule->flags & SKIP_NAN || (input != DTYPE_FLOAT32 && input != DTYPE_FLOAT64))
        return false;
    return input == output ? rows <= 2 : output == DTYPE_FLOAT32 && rows == 1;
}

static bool widens(const Rule *rule) {
    Dtype input = rule->input.dtype;
    return rule->output.dtype == DTYPE_FLOAT64 &&
           (input == DTYPE_FLOAT32 || input == DTYPE_BFLOAT16 || input == DTYPE_FLOAT16);
}

bool plain_sums_suit(const Job *job) {
    const Plan *plan = &job->reduction.plan;
    const Rule *rule = &job->reduction.rule;
    const Axis *kept = kept_axes(plan);
    BuildId id = job->reduction.id;
    if ((id != BUILD_real_sum_8_0 && id != BUILD_real_sum_8_1) || !job->isa->add_once ||
        rule->flags & (AVERAGE | SQUARE | ROOT | INITIAL | ACCUMULATE | STATE | COUNTED))
        return false;
    if (job->along || !job->in_place || job->parts > 1 || plan->data[MASK] ||
        plan->reduced_rank != 1 || plan->slice_length == 0 || kept->extent < COLUMN_TILE_UNIT ||
        kept->stride.of[OUTPUT] != rule->output.bytes)
        return false;
    return rounds_once(rule, plan->slice_length) || widens(rule);
}

void plain_sums_run(const Job *job, Range tiles, const Scratch *scratch) {
    const Plan *plan = &job->reduction.plan;
    const Rule *rule = &job->reduction.rule;
    for (int64_t number = tiles.begin; number < tiles.end; number++) {
        Tile tile = job_tile(job, number);
        char *outputs = plan->data[OUTPUT] + tile.at.of[OUTPUT];
        Block block = {.data = {plan->data[INPUT] + tile.at.of[INPUT]},
                       .row_strides = {plan->axes[0].stride.of[INPUT]},
                       .rows = plan->slice_length,
                       .width = tile.width & -(int64_t)PLAIN_SUM_LANES};
        bool decided = true;
        if (widens(rule)) {
            decided = job->isa->add_widening(rule, &block, scratch->spare, outputs);
        } else {
            float_mode_set(ROUND_NEAREST);
            job->isa->add_once(rule, &block, outputs);
            float_mode_set(ROUND_UPWARD);
        }
        if (!decided)
            tile_redo_undecided(job, &(Tile){tile.at, block.width, false}, scratch);
        /* The last few columns are left to the usual loops, as if they were undecided. */
        Tile rest = {moved_along(tile.at, kept_axes(plan), block.width), tile.width - block.width,
                     false};
        if (rest.width > 0) {
            memset(outputs + block.width * rule->output.bytes, UINT8_MAX,
                   (size_t)(rest.width * rule->output.bytes));
            tile_redo_undecided(job, &rest, scratch);
        }
    }
}
