/* Cuts a tile into Blocks that the loops can read, gathering those that are strided or masked. */
#include "backends/cpu/gather.h"
#include "backends/cpu/job.h"

#include <string.h>

/* Where a stretch of a tile lies, with rows and columns as the job's loops see them. */
typedef struct Area {
    Strided input, mask;
    int64_t rows, width;
    int64_t first_index;
} Area;

static Area area_of(const Job *job, const Tile *tile, Stretch stretch) {
    const Plan *plan = &job->reduction.plan;
    const int64_t *reduced = plan->axes[0].step.of, *kept = kept_axes(plan)->step.of;
    const int64_t *row = job->along ? kept : reduced, *column = job->along ? reduced : kept;
    const char *mask = plan->mask ? (const char *)plan->mask + stretch.at.of[MASK] : NULL;
    return (Area){{plan->input + stretch.at.of[INPUT], row[INPUT], column[INPUT],
                   job->reduction.rule.input.bytes},
                  {mask, row[MASK], column[MASK], 1},
                  job->along ? tile->width : stretch.length,
                  job->along ? stretch.length : tile->width,
                  stretch.at.of[INDEX]};
}

static Strided moved(Strided from, int64_t row, int64_t column) {
    from.data += row * from.row_step + column * from.column_step;
    return from;
}

static int64_t round_up(int64_t count, int power_of_two) {
    return (count + power_of_two - 1) & -(int64_t)power_of_two;
}

/* Points the block, whose size is set, at a copy of the area from (row, column) on. */
static void stage(Block *block, const Area *area, int64_t row, int64_t column, int64_t padded,
                  char *buffer) {
    gather(buffer, padded, moved(area->input, row, column), block->rows, block->width);
    block->data = buffer;
    block->row_step = padded * area->input.bytes;
    if (area->mask.data) {
        char *mask = buffer + STAGE_BYTES;
        gather(mask, padded, moved(area->mask, row, column), block->rows, block->width);
        block->mask = (const uint8_t *)mask;
        block->mask_step = padded;
    }
}

static Block block_in_place(const Job *job, const Area *area, bool fresh) {
    return (Block){.data = area->input.data,
                   .row_step = area->input.row_step,
                   .rows = area->rows,
                   .width = area->width,
                   .first_index = area->first_index,
                   .index_step = job->reduction.plan.axes[0].step.of[INDEX],
                   .fresh = fresh};
}

static void walk_along(const Job *job, Area area, bool fresh, const Scratch *scratch) {
    const Rule *rule = &job->reduction.rule;
    int lanes = job->fold->key_lanes;
    if (job->in_place) {
        Block block = block_in_place(job, &area, fresh);
        job->fold->along(rule, &block, scratch->totals);
        return;
    }
    int64_t most = STAGE_BYTES / rule->input.bytes;
    int64_t row_bytes = (int64_t)job->reduction.build->total_bytes * job->isa->wide_lanes;
    for (int64_t row = 0; row < area.rows; row++)
        for (int64_t column = 0; column < area.width; column += most) {
            Block block = block_in_place(job, &area, fresh && column == 0);
            block.rows = 1;
            block.width = smaller(most, area.width - column);
            block.first_index += column * block.index_step;
            stage(&block, &area, row, column, round_up(block.width, lanes), scratch->stage);
            job->fold->along(rule, &block, scratch->totals + row * row_bytes);
        }
}

static void walk_down(const Job *job, const Area *area, bool fresh, const Scratch *scratch) {
    const Rule *rule = &job->reduction.rule;
    int group = job->fold->group_lanes;
    int64_t done = job->in_place ? area->width & -(int64_t)group : 0;
    if (done > 0) {
        Block block = block_in_place(job, area, fresh);
        block.width = done;
        job->fold->down(rule, &block, scratch->totals, scratch->spare);
    }
    if (done == area->width)
        return;
    int64_t padded = round_up(area->width - done, group);
    int64_t most = STAGE_BYTES / (int)(padded * rule->input.bytes);
    char *totals = scratch->totals + done * job->reduction.build->total_bytes;
    for (int64_t row = 0; row < area->rows; row += most) {
        Block block = block_in_place(job, area, fresh && row == 0);
        block.rows = smaller(most, area->rows - row);
        block.width = area->width - done;
        block.first_index += row * block.index_step;
        stage(&block, area, row, done, padded, scratch->stage);
        job->fold->down(rule, &block, totals, scratch->spare);
    }
}

static void copy_lanes(const Job *job, char *to, char *from, int64_t first, int64_t count) {
    int64_t lanes = job->isa->wide_lanes, total_bytes = job->reduction.build->total_bytes;
    for (int64_t i = 0; i < count; i++) {
        char *target = lane_at(job, to, total_bytes, i);
        const char *source = lane_at(job, from, total_bytes, first + i);
        for (int64_t field = 0; field < total_bytes; field += 8)
            memcpy(target + field * lanes, source + field * lanes, 8);
    }
}

/* Packed rows that do not fill whole vectors are read several side by side, and the copies of each
 * column are merged afterwards. Starts the totals and takes those rows off the area, or returns
 * false. */
static bool walk_thin(const Job *job, Area *area, const Scratch *scratch) {
    const Rule *rule = &job->reduction.rule;
    int64_t width = area->width, side_by_side = 1;
    while (side_by_side * width & (job->fold->group_lanes - 1))
        side_by_side *= 2;
    if (!job->in_place || area->input.row_step != width * rule->input.bytes || side_by_side == 1 ||
        side_by_side * width > job->capacity || area->rows < 8 * side_by_side)
        return false;
    Block block = block_in_place(job, area, true);
    for (int64_t copy = 0; copy < side_by_side; copy++)
        for (int64_t column = 0; column < width; column++)
            scratch->bits[copy * width + column] = copy * block.index_step;
    block.column_index = scratch->bits;
    block.rows /= side_by_side;
    block.width *= side_by_side;
    block.row_step *= side_by_side;
    block.index_step *= side_by_side;
    job->fold->down(rule, &block, scratch->totals, scratch->spare);
    for (int64_t half = block.width / 2; half >= width; half /= 2) {
        job->fold->clear(scratch->spare, half);
        copy_lanes(job, scratch->spare, scratch->totals, half, half);
        job->fold->merge(rule, scratch->totals, scratch->spare, half);
    }
    area->input.data += block.rows * block.row_step;
    area->first_index += block.rows * block.index_step;
    area->rows -= block.rows * side_by_side;
    return true;
}

void walk_tile(const Job *job, const Tile *tile, Range range, const Scratch *scratch) {
    int64_t position = range.begin, end = range.end;
    if (position == end) {
        job->fold->clear(scratch->totals, tile->width);
        return;
    }
    for (bool fresh = true; position < end; fresh = false) {
        Stretch stretch = stretch_at(&job->reduction.plan, tile, position, end);
        Area area = area_of(job, tile, stretch);
        position += stretch.length;
        if (job->along)
            walk_along(job, area, fresh, scratch);
        else if (!fresh || !walk_thin(job, &area, scratch))
            walk_down(job, &area, fresh, scratch);
        else if (area.rows > 0)
            walk_down(job, &area, false, scratch);
    }
    if (job->along)
        job->fold->collapse(&job->reduction.rule, scratch->totals, tile->width);
}
