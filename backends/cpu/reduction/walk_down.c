/* The walk of an area whose columns are slices. */
#include "backends/cpu/reduction/area.h"
#include "backends/cpu/tuning.h"

#include <string.h>

static void fold_in_place(const Job *job, Area area, char *totals, const Scratch *scratch) {
    int64_t most = second_repeats(&area)
                       ? 2 * BUFFER_BYTES / (job->fold->key_lanes * area.second.bytes)
                       : area.rows;
    for (int64_t row = 0; row < area.rows; row += most) {
        Area piece = area_from(job, area, row, 0);
        piece.rows = smaller(piece.rows, most);
        Block block = block_in_place(job, &piece, scratch->buffer);
        block.masks_rows = masks_rows(&piece);
        job->fold->down(&job->reduction.rule, &block, totals, scratch->spare);
    }
}

static void fold_gathered(const Job *job, Area area, char *totals, const Scratch *scratch) {
    int64_t padded = round_up(area.width, job->fold->group_lanes);
    int64_t most = buffer_positions(&area) / (int)padded;
    for (int64_t row = 0; row < area.rows; row += most) {
        Area piece = area_from(job, area, row, 0);
        piece.rows = smaller(piece.rows, most);
        fold_in_place(job, area_gathered(job, piece, padded, scratch->buffer), totals, scratch);
    }
}

static void fold_columns(const Job *job, Area area, const Scratch *scratch) {
    bool in_place = is_in_place(job, &area) || (job->in_place && masks_rows(&area));
    Area first = area;
    first.width = in_place ? area.width & -(int64_t)job->fold->group_lanes : 0;
    if (first.width > 0)
        fold_in_place(job, first, scratch->totals, scratch);
    if (first.width < area.width)
        fold_gathered(job, area_from(job, area, 0, first.width),
                      scratch->totals + first.width * job->reduction.build->total_bytes, scratch);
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

/* Reads several rows side by side, so that they fill whole vectors, and merges the copies of each
 * column afterwards. Returns how many rows it took. */
static int64_t fold_side_by_side(const Job *job, const Area *area, int64_t side_by_side,
                                 const Scratch *scratch) {
    const Rule *rule = &job->reduction.rule;
    Block block = block_in_place(job, area, scratch->buffer);
    for (int64_t copy = 0; copy < side_by_side; copy++)
        for (int64_t column = 0; column < area->width; column++)
            scratch->bits[copy * area->width + column] = copy * block.index_stride;
    block.column_index = scratch->bits;
    block.rows /= side_by_side;
    block.width *= side_by_side;
    block.row_strides[0] *= side_by_side;
    block.row_strides[1] *= side_by_side;
    block.index_stride *= side_by_side;
    job->fold->down(rule, &block, scratch->totals, scratch->spare);
    for (int64_t half = block.width / 2; half >= area->width; half /= 2) {
        job->fold->clear(scratch->spare, half);
        copy_lanes(job, scratch->spare, scratch->totals, half, half);
        job->fold->merge(rule, scratch->totals, scratch->spare, half);
    }
    return block.rows * side_by_side;
}

/* For rows with nothing between them, that do not fill whole vectors. Returns how many it took. */
static int64_t fold_packed_rows(const Job *job, Area area, const Scratch *scratch) {
    int64_t width = area.width, padded = round_up(width, job->fold->group_lanes), side_by_side = 1;
    while (side_by_side * width & (job->fold->group_lanes - 1))
        side_by_side *= 2;
    bool fills_most = 5 * width >= 3 * padded;
    if (area.fresh && side_by_side * width <= job->capacity &&
        area.rows >= (fills_most ? MANY_THIN_ROUNDS : THIN_ROUNDS) * side_by_side)
        return fold_side_by_side(job, &area, side_by_side, scratch);
    /* The last vector of a row may run on into the next rows, whose lanes are then ignored. */
    area.rows -= divide_up(padded - width, width);
    if (area.rows <= 0)
        return 0;
    fold_in_place(job, area, scratch->totals, scratch);
    return area.rows;
}

void walk_down(const Job *job, Area area, const Scratch *scratch) {
    int64_t width = area.width;
    if (job->in_place && !area.mask.data && width & (job->fold->group_lanes - 1) &&
        area.input.row_stride == width * area.input.bytes &&
        area.second.row_stride == width * area.second.bytes && !second_repeats(&area)) {
        int64_t rows = fold_packed_rows(job, area, scratch);
        if (rows == area.rows)
            return;
        area = area_from(job, area, rows, 0);
    }
    fold_columns(job, area, scratch);
}
