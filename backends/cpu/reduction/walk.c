#include "backends/cpu/reduction/walk.h"

#include "backends/cpu/reduction/area.h"
#include "backends/cpu/tuning.h"

#include <string.h>

INLINE Strided operand_area(const Job *job, const Stretch *stretch, int operand, int bytes) {
    const Plan *plan = &job->reduction.plan;
    if (!plan->data[operand])
        return (Strided){0};
    int64_t reduced = plan->axes[0].stride.of[operand], kept = kept_axes(plan)->stride.of[operand];
    return (Strided){plan->data[operand] + stretch->at.of[operand], job->along ? kept : reduced,
                     job->along ? reduced : kept, bytes};
}

static Area area_of(const Job *job, const Tile *tile, const Stretch *stretch, bool fresh) {
    const Rule *rule = &job->reduction.rule;
    return (Area){operand_area(job, stretch, INPUT, rule->input.bytes),
                  operand_area(job, stretch, SECOND_INPUT, rule->second_input.bytes),
                  operand_area(job, stretch, MASK, 1),
                  job->along ? tile->width : stretch->length,
                  job->along ? stretch->length : tile->width,
                  stretch->at.of[INDEX],
                  fresh,
                  tile->takes_handfuls};
}

/* How many whole stretches from `position` on can be folded as one row of the buffer. */
static int64_t stretches_to_join(const Job *job, const Area *area, int64_t position, int64_t end) {
    const Axis *axes = job->reduction.plan.axes;
    if (!job->joins_stretches || area->width < axes[0].extent)
        return 1;
    int64_t left_on_axis = axes[1].extent - position / area->width % axes[1].extent;
    return smaller(smaller(end - position, buffer_positions(area)) / area->width, left_on_axis);
}

/* The area is the first of `count` stretches. */
static void walk_joined(const Job *job, const Area *area, int64_t count, const Scratch *scratch) {
    const int64_t *next = job->reduction.plan.axes[1].stride.of;
    for (int64_t slice = 0; slice < area->rows; slice++) {
        Area stretches = area_from(job, *area, slice, 0);
        stretches.rows = count;
        stretches.input.row_stride = next[INPUT];
        stretches.second.row_stride = next[SECOND_INPUT];
        stretches.mask.row_stride = next[MASK];
        Area row = area_gathered(job, stretches, area->width, scratch->buffer);
        row.width *= count;
        row.rows = 1;
        if (row.mask.data)
            memset((char *)row.mask.data + row.width, 0,
                   (size_t)(round_up(row.width, job->fold->key_lanes) - row.width));
        Block block = block_in_place(job, &row, NULL);
        job->fold->along(&job->reduction.rule, &block,
                         scratch->totals + slice * row_total_bytes(job));
    }
}

void walk_tile(const Job *job, const Tile *tile, Range range, const Scratch *scratch) {
    int64_t position = range.begin, end = range.end;
    if (position == end) {
        job->fold->clear(scratch->totals, tile->width);
        return;
    }
    while (position < end) {
        Stretch stretch = stretch_at(&job->reduction.plan, tile, position, end);
        Area area = area_of(job, tile, &stretch, position == range.begin);
        int64_t count = stretches_to_join(job, &area, position, end);
        if (count > 1)
            walk_joined(job, &area, count, scratch);
        else if (job->along)
            walk_along(job, area, scratch->totals, scratch);
        else
            walk_down(job, area, scratch);
        position += count * stretch.length;
    }
    if (job->along)
        job->fold->collapse(&job->reduction.rule, scratch->totals, tile->width);
}
