/* A stretch of a tile in memory, and the Blocks in which the loops read it. */
#ifndef SAMEBITS_BACKENDS_CPU_REDUCTION_AREA_H
#define SAMEBITS_BACKENDS_CPU_REDUCTION_AREA_H

#include "backends/cpu/reduction/job.h"

/* Its rows and columns are as the job's loops see them. */
typedef struct Area {
    Strided input, second, mask; /* the last two have NULL data if the call lacks them */
    int64_t rows, width;
    int64_t first_index;
    bool fresh; /* the totals hold nothing yet */
    bool takes_handfuls;
} Area;

/* Each folds the area into `totals`: a row into each Total, or a column into each lane. */
void walk_along(const Job *job, Area area, char *totals, const Scratch *scratch);
void walk_down(const Job *job, Area area, const Scratch *scratch);

INLINE Strided strided_from(Strided from, int64_t row, int64_t column) {
    if (from.data)
        from.data += row * from.row_stride + column * from.column_stride;
    return from;
}

/* The part from that row and column on. */
INLINE Area area_from(const Job *job, Area area, int64_t row, int64_t column) {
    int64_t positions = job->along ? column : row;
    area.input = strided_from(area.input, row, column);
    area.second = strided_from(area.second, row, column);
    area.mask = strided_from(area.mask, row, column);
    area.rows -= row;
    area.width -= column;
    area.first_index += positions * job->reduction.plan.axes[0].stride.of[INDEX];
    area.fresh &= positions == 0;
    return area;
}

INLINE int64_t round_up(int64_t count, int power_of_two) {
    return (count + power_of_two - 1) & -(int64_t)power_of_two;
}

/* The positions whose elements the buffer holds. Two inputs get a half of it each. */
INLINE int buffer_positions(const Area *area) {
    int64_t bytes =
        area->second.data ? 2 * larger(area->input.bytes, area->second.bytes) : area->input.bytes;
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): an area always has its first input
    return BUFFER_BYTES / (int)bytes;
}

/* Whether the second input has one element for each row. */
INLINE bool second_repeats(const Area *area) {
    return area->second.data && area->second.column_stride == 0;
}

/* Whether the mask says the same for a whole row. */
INLINE bool masks_rows(const Area *area) {
    return area->mask.data && area->mask.column_stride == 0;
}

/* Whether the loops can read all its operands where they are. */
INLINE bool is_in_place(const Job *job, const Area *area) {
    return job->in_place && (!area->mask.data || area->mask.column_stride == 1);
}

/* For such an area. A second input that repeats gets a step's worth of each row in the buffer. */
INLINE Block block_in_place(const Job *job, const Area *area, char *buffer) {
    Block block = {.data = {area->input.data, area->second.data},
                   .row_strides = {area->input.row_stride, area->second.row_stride},
                   .mask = (const uint8_t *)area->mask.data,
                   .mask_stride = area->mask.row_stride,
                   .rows = area->rows,
                   .width = area->width,
                   .first_index = area->first_index,
                   .index_stride = job->reduction.plan.axes[0].stride.of[INDEX],
                   .fresh = area->fresh,
                   .may_stop_early = !job->makes_states,
                   .takes_handfuls = area->takes_handfuls};
    if (second_repeats(area)) {
        int lanes = job->fold->key_lanes;
        gather(job->isa, buffer, lanes, area->second, area->rows, lanes);
        block.data[1] = buffer;
        block.row_strides[1] = (int64_t)lanes * area->second.bytes;
        block.second_repeats = true;
    }
    return block;
}

INLINE Strided gathered(const Job *job, const Area *area, Strided from, int64_t padded, char *to) {
    if (!from.data)
        return from;
    gather(job->isa, to, padded, from, area->rows, area->width);
    return (Strided){to, padded * from.bytes, from.bytes, from.bytes};
}

/* A copy in the buffer, whose rows have `padded` elements. */
INLINE Area area_gathered(const Job *job, Area area, int64_t padded, char *buffer) {
    area.input = gathered(job, &area, area.input, padded, buffer);
    area.second = gathered(job, &area, area.second, padded, buffer + BUFFER_BYTES / 2);
    area.mask = gathered(job, &area, area.mask, padded, buffer + BUFFER_BYTES);
    return area;
}

#endif
