#include "backends/cpu/reduction/walk.h"

#include "backends/cpu/gather.h"
#include "backends/cpu/tuning.h"

#include <string.h>

/* Where a stretch of a tile lies, with rows and columns as the job's loops see them. */
typedef struct Area {
    Strided input, second, mask; /* the last two have NULL data if the call lacks them */
    int64_t rows, width;
    int64_t first_index;
} Area;

INLINE Strided operand_area(const Job *job, const Stretch *stretch, int operand, int bytes) {
    const Plan *plan = &job->reduction.plan;
    if (!plan->data[operand])
        return (Strided){0};
    int64_t reduced = plan->axes[0].stride.of[operand], kept = kept_axes(plan)->stride.of[operand];
    return (Strided){plan->data[operand] + stretch->at.of[operand], job->along ? kept : reduced,
                     job->along ? reduced : kept, bytes};
}

static Area area_of(const Job *job, const Tile *tile, const Stretch *stretch) {
    const Rule *rule = &job->reduction.rule;
    return (Area){operand_area(job, stretch, INPUT, rule->input.bytes),
                  operand_area(job, stretch, SECOND_INPUT, rule->second_input.bytes),
                  operand_area(job, stretch, MASK, 1),
                  job->along ? tile->width : stretch->length,
                  job->along ? stretch->length : tile->width,
                  stretch->at.of[INDEX]};
}

static Strided moved(Strided from, int64_t row, int64_t column) {
    from.data += row * from.row_stride + column * from.column_stride;
    return from;
}

static int64_t round_up(int64_t count, int power_of_two) {
    return (count + power_of_two - 1) & -(int64_t)power_of_two;
}

/* The positions whose elements the buffer holds. Two inputs get a half of it each. */
static int buffer_positions(const Area *area) {
    int64_t bytes =
        area->second.data ? 2 * larger(area->input.bytes, area->second.bytes) : area->input.bytes;
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): an area always has its first input
    return BUFFER_BYTES / (int)bytes;
}

/* Points the block, whose size is set, at a copy of the area from (row, column) on. */
static void gather_block(const Job *job, Block *block, const Area *area, int64_t row,
                         int64_t column, int64_t padded, char *buffer) {
    gather(job->isa, buffer, padded, moved(area->input, row, column), block->rows, block->width);
    block->data[0] = buffer;
    block->row_strides[0] = padded * area->input.bytes;
    if (area->second.data) {
        char *second = buffer + BUFFER_BYTES / 2;
        gather(job->isa, second, padded, moved(area->second, row, column), block->rows,
               block->width);
        block->data[1] = second;
        block->row_strides[1] = padded * area->second.bytes;
    }
    if (area->mask.data) {
        char *mask = buffer + BUFFER_BYTES;
        gather(job->isa, mask, padded, moved(area->mask, row, column), block->rows, block->width);
        block->mask = (const uint8_t *)mask;
        block->mask_stride = padded;
    }
}

static bool second_repeats(const Area *area) {
    return area->second.data && area->second.column_stride == 0;
}

/* For such a second input, which has one element for each row: the block gets a step's worth of
 * each, from that row of the area on. */
static void repeat_second(const Job *job, Block *block, const Area *area, int64_t row,
                          char *buffer) {
    int lanes = job->fold->key_lanes;
    gather(job->isa, buffer, lanes, moved(area->second, row, 0), block->rows, lanes);
    block->data[1] = buffer;
    block->row_strides[1] = (int64_t)lanes * area->second.bytes;
    block->second_repeats = true;
}

static Block block_in_place(const Job *job, const Area *area, bool fresh) {
    return (Block){.data = {area->input.data, area->second.data},
                   .row_strides = {area->input.row_stride, area->second.row_stride},
                   .rows = area->rows,
                   .width = area->width,
                   .first_index = area->first_index,
                   .index_stride = job->reduction.plan.axes[0].stride.of[INDEX],
                   .fresh = fresh,
                   .may_stop_early = !job->makes_states};
}

static void walk_along(const Job *job, const Area *area, bool fresh, const Scratch *scratch) {
    const Rule *rule = &job->reduction.rule;
    int lanes = job->fold->key_lanes;
    if (job->in_place) {
        Block block = block_in_place(job, area, fresh);
        if (second_repeats(area))
            repeat_second(job, &block, area, 0, scratch->buffer);
        job->fold->along(rule, &block, scratch->totals);
        return;
    }
    int64_t most = buffer_positions(area);
    int64_t row_bytes = (int64_t)job->reduction.build->total_bytes * job->isa->wide_lanes;
    for (int64_t row = 0; row < area->rows; row++)
        for (int64_t column = 0; column < area->width; column += most) {
            Block block = block_in_place(job, area, fresh && column == 0);
            block.rows = 1;
            block.width = smaller(most, area->width - column);
            block.first_index += column * block.index_stride;
            gather_block(job, &block, area, row, column, round_up(block.width, lanes),
                         scratch->buffer);
            job->fold->along(rule, &block, scratch->totals + row * row_bytes);
        }
}

/* The first `width` columns. */
static void walk_down_in_place(const Job *job, const Area *area, int64_t width, bool fresh,
                               const Scratch *scratch) {
    bool repeats = second_repeats(area);
    int64_t most =
        repeats ? 2 * BUFFER_BYTES / (job->fold->key_lanes * area->second.bytes) : area->rows;
    for (int64_t row = 0; row < area->rows; row += most) {
        Block block = block_in_place(job, area, fresh && row == 0);
        block.data[0] += row * block.row_strides[0];
        block.first_index += row * block.index_stride;
        block.rows = smaller(most, area->rows - row);
        block.width = width;
        if (repeats)
            repeat_second(job, &block, area, row, scratch->buffer);
        job->fold->down(&job->reduction.rule, &block, scratch->totals, scratch->spare);
    }
}

static void walk_down(const Job *job, const Area *area, bool fresh, const Scratch *scratch) {
    const Rule *rule = &job->reduction.rule;
    int group = job->fold->group_lanes;
    int64_t done = job->in_place ? area->width & -(int64_t)group : 0;
    if (done > 0)
        walk_down_in_place(job, area, done, fresh, scratch);
    if (done == area->width)
        return;
    int64_t padded = round_up(area->width - done, group);
    int64_t most = buffer_positions(area) / (int)padded;
    char *totals = scratch->totals + done * job->reduction.build->total_bytes;
    for (int64_t row = 0; row < area->rows; row += most) {
        Block block = block_in_place(job, area, fresh && row == 0);
        block.rows = smaller(most, area->rows - row);
        block.width = area->width - done;
        block.first_index += row * block.index_stride;
        gather_block(job, &block, area, row, done, padded, scratch->buffer);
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
    bool packed = area->input.row_stride == width * area->input.bytes &&
                  area->second.row_stride == width * area->second.bytes && !second_repeats(area);
    if (!job->in_place || !packed || side_by_side == 1 || side_by_side * width > job->capacity ||
        area->rows < THIN_ROUNDS * side_by_side)
        return false;
    Block block = block_in_place(job, area, true);
    for (int64_t copy = 0; copy < side_by_side; copy++)
        for (int64_t column = 0; column < width; column++)
            scratch->bits[copy * width + column] = copy * block.index_stride;
    block.column_index = scratch->bits;
    block.rows /= side_by_side;
    block.width *= side_by_side;
    block.row_strides[0] *= side_by_side;
    block.row_strides[1] *= side_by_side;
    block.index_stride *= side_by_side;
    job->fold->down(rule, &block, scratch->totals, scratch->spare);
    for (int64_t half = block.width / 2; half >= width; half /= 2) {
        job->fold->clear(scratch->spare, half);
        copy_lanes(job, scratch->spare, scratch->totals, half, half);
        job->fold->merge(rule, scratch->totals, scratch->spare, half);
    }
    area->input.data += block.rows * block.row_strides[0];
    if (area->second.data)
        area->second.data += block.rows * block.row_strides[1];
    area->first_index += block.rows * block.index_stride;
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
        Area area = area_of(job, tile, &stretch);
        position += stretch.length;
        if (job->along)
            walk_along(job, &area, fresh, scratch);
        else if (!fresh || !walk_thin(job, &area, scratch))
            walk_down(job, &area, fresh, scratch);
        else if (area.rows > 0)
            walk_down(job, &area, false, scratch);
    }
    if (job->along)
        job->fold->collapse(&job->reduction.rule, scratch->totals, tile->width);
}
