#include "backends/cpu/reduction/brief.h"

#include "backends/cpu/float_mode.h"
#include "backends/cpu/reduction/tiles.h"
#include "backends/cpu/tuning.h"

#include <string.h>

static bool slices_are_adjacent(const Job *job) {
    return kept_axes(&job->reduction.plan)->stride.of[INPUT] == job->reduction.rule.input.bytes;
}

bool brief_suits(Job *job) {
    Plan *plan = &job->reduction.plan;
    const Rule *rule = &job->reduction.rule;
    Axis *kept = plan->axes + plan->reduced_rank;
    int64_t length = plan->slice_length;
    if (!job->fold->fold_briefly || rule->flags & (STATE | INITIAL | ACCUMULATE) ||
        plan->data[MASK] || plan->data[SECOND_OUTPUT] || length == 0 || length > BRIEF_LENGTH ||
        (rule->needs_index && plan->reduced_rank > 1))
        return false;
    if (length * rule->input.bytes * job->fold->group_lanes > 2 * (int64_t)BUFFER_BYTES)
        return false; /* not even one group could be gathered */
    if (length >= SHORT_ROW && plan->slice_count < job->fold->group_lanes)
        return false;
    if (slices_are_adjacent(job))
        return length <= BRIEF_COLUMN || kept->extent < COLUMN_TILE_UNIT;
    if (length > BRIEF_ROW && length * rule->input.bytes > BRIEF_ROW_BYTES)
        return false;
    if (kept->extent < SHORT_ROW)
        plan_put_longest_first(kept, plan->kept_rank);
    return true;
}

void brief_choose_tiles(Job *job) {
    const Plan *plan = &job->reduction.plan;
    const Axis *kept = kept_axes(plan);
    int64_t group = job->fold->group_lanes;
    int64_t gathered = BUFFER_BYTES / (plan->slice_length * job->reduction.rule.input.bytes);
    gathered = smaller(larger(gathered & -group, group), job->capacity);
    job->in_place =
        slices_are_adjacent(job) && plan->reduced_rank == 1 && kept->extent >= COLUMN_TILE_UNIT;
    job->tile_width = job->in_place ? job->capacity : gathered;
    job->tile_lines = 1;
    if (!job->in_place && slices_are_adjacent(job) && plan->kept_rank > 1)
        job->tile_lines = larger(gathered / kept->extent, 1);
    int64_t lines = plan->kept_rank > 1 ? kept[1].extent : 1;
    job->tile_count = plan->slice_count / (kept->extent * lines) *
                      divide_up(kept->extent, job->tile_width) * divide_up(lines, job->tile_lines);
}

/* `lines` tiles, each a step further along the second kept axis. */
typedef struct BriefTile {
    Tile tile;
    int64_t lines;
} BriefTile;

static BriefTile brief_tile(const Job *job, int64_t number) {
    if (job->tile_lines == 1)
        return (BriefTile){job_tile(job, number), 1};
    const Plan *plan = &job->reduction.plan;
    const Axis *kept = kept_axes(plan);
    int64_t each = divide_up(kept[1].extent, job->tile_lines);
    int64_t first = number % each * job->tile_lines, line = number / each * kept[1].extent + first;
    return (BriefTile){{locate(kept + 1, plan->kept_rank - 1, line), kept->extent, false},
                       smaller(job->tile_lines, kept[1].extent - first)};
}

/* Copies the tile so that row r has element r of every slice, and then zeros. */
static void gather_tile(const Job *job, const BriefTile *brief, int64_t padded, char *to) {
    const Plan *plan = &job->reduction.plan;
    const Axis *kept = kept_axes(plan);
    int bytes = job->reduction.rule.input.bytes;
    int64_t width = brief->tile.width, count = width * brief->lines, row_bytes = padded * bytes;
    int64_t stride = plan->axes[0].stride.of[INPUT], rows = plan->axes[0].extent;
    int64_t next_line = brief->lines > 1 ? kept[1].stride.of[INPUT] : 0;
    if (padded > count)
        memset(to, 0, (size_t)(plan->slice_length * row_bytes));
    for (int64_t position = 0; position < plan->slice_length; position += rows) {
        const char *from = plan->data[INPUT] + brief->tile.at.of[INPUT];
        if (position > 0)
            from += locate(plan->axes, plan->reduced_rank, position).of[INPUT];
        char *row = to + position * row_bytes;
        /* A line at a time or a row at a time, whichever takes fewer copies. */
        for (int64_t i = 0; i < smaller(brief->lines, rows); i++)
            if (brief->lines <= rows)
                job->isa->copy_into_rows(
                    row + i * width * bytes, row_bytes,
                    (Strided){from + i * next_line, stride, kept->stride.of[INPUT], bytes}, rows,
                    width);
            else
                job->isa->copy_into_rows(row + i * row_bytes, width * bytes,
                                         (Strided){from + i * stride, next_line, bytes, bytes},
                                         brief->lines, width);
    }
}

/* Returns the block's outputs, next to each other. They may be in the scratch, or at `target`,
 * which has room for whole groups. Any that is undecided has all its bits set, and then `decided`
 * is false. */
static const char *outputs_of(const Job *job, const Block *block, const Scratch *scratch,
                              char *target, bool *decided) {
    const Rule *rule = &job->reduction.rule;
    const CpuFold *fold = job->fold;
    BriefForm form = fold->fold_briefly(rule, block, scratch->spare, target);
    int64_t *bits = (int64_t *)scratch->spare;
    if (form == BRIEF_NOTHING) {
        fold->down(rule, block, scratch->totals, scratch->spare);
        fold->finish(rule, scratch->totals, block->width, scratch->bits, 0, scratch->spare);
    }
    if (job->reduction.build->rounds) {
        bits = scratch->bits;
        float_mode_set(ROUND_NEAREST);
        *decided = form == BRIEF_BOUNDS
                       ? fold->round_briefly(rule, scratch->spare, block->width, target)
                       : !job->isa->round(scratch->spare, block->width, &rule->output, bits);
        float_mode_set(ROUND_UPWARD);
    }
    if (form == BRIEF_OUTPUTS || form == BRIEF_BOUNDS)
        return target;
    if (rule->output.bytes == sizeof *bits)
        return (const char *)bits;
    job->isa->store(target, rule->output.bytes, rule->output.bytes, bits, block->width);
    return target;
}

static void run_brief_tile(const Job *job, const BriefTile *brief, bool in_place,
                           const Scratch *scratch) {
    const Plan *plan = &job->reduction.plan;
    const Axis *kept = kept_axes(plan);
    const Rule *rule = &job->reduction.rule;
    Tile tile = brief->tile;
    Block block = {.data = {plan->data[INPUT] + tile.at.of[INPUT]},
                   .row_strides = {plan->axes[0].stride.of[INPUT]},
                   .rows = plan->slice_length,
                   .width = tile.width * brief->lines,
                   .first_index = plan->first_index,
                   .index_stride = plan->axes[0].stride.of[INDEX],
                   .fresh = true,
                   .takes_handfuls = job->takes_handfuls};
    if (!in_place) {
        int64_t padded = (block.width + job->fold->group_lanes - 1) & -job->fold->group_lanes;
        gather_tile(job, brief, padded, scratch->buffer);
        block.data[0] = scratch->buffer;
        block.row_strides[0] = padded * rule->input.bytes;
    }
    bool decided = true;
    int bytes = rule->output.bytes;
    Strided to = {plan->data[OUTPUT] + tile.at.of[OUTPUT],
                  brief->lines > 1 ? kept[1].stride.of[OUTPUT] : tile.width * bytes,
                  kept->stride.of[OUTPUT], bytes};
    bool fits = to.column_stride == bytes && to.row_stride == tile.width * bytes &&
                (block.width & (job->fold->group_lanes - 1)) == 0;
    const char *outputs =
        outputs_of(job, &block, scratch, fits ? (char *)to.data : scratch->totals, &decided);
    if (outputs != to.data)
        scatter(job->isa, to, outputs, tile.width * bytes, brief->lines, tile.width);
    for (int64_t line = 0; !decided && line < brief->lines; line++) {
        tile.at = moved_along(brief->tile.at, &kept[brief->lines > 1], line);
        tile_redo_undecided(job, &tile, scratch);
    }
}

void brief_run(const Job *job, Range tiles, const Scratch *scratch) {
    for (int64_t number = tiles.begin; number < tiles.end; number++) {
        BriefTile brief = brief_tile(job, number);
        int64_t width = brief.tile.width;
        int64_t whole = job->in_place ? width & -(int64_t)job->fold->group_lanes : 0;
        brief.tile.width = whole;
        if (whole > 0) {
            run_brief_tile(job, &brief, true, scratch);
            brief.tile.at = moved_along(brief.tile.at, kept_axes(&job->reduction.plan), whole);
        }
        brief.tile.width = width - whole;
        if (whole < width)
            run_brief_tile(job, &brief, false, scratch);
    }
}
