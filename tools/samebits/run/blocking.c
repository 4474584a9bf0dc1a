#include "blocking.h"

#include "../npy_file.h"

#include <math.h>

/* In nanoseconds, as BLOCK_TIME is. */
static const double byte_time = 0.1, mapped_run_byte_time = 0.2, copied_byte_time = 0.3;
static const double state_byte_time = 1;

static double count_elements(const int64_t *extents, int32_t rank, uint64_t axes) {
    double count = 1;
    for (int32_t axis = 0; axis < rank; axis++)
        if (axes >> axis & 1 && extents[axis] > 0)
            count *= (double)extents[axis];
    return count;
}

/* How much of each of its slices a block holds. */
static double slice_share(const Workload *work, const Box *block) {
    return count_elements(block->extents, block->rank, work->reduced) /
           count_elements(work->whole->shape, block->rank, work->reduced);
}

static double state_bytes(const Workload *work, const Box *block) {
    if (slice_share(work, block) == 1)
        return 0;
    return count_elements(block->extents, block->rank, ~work->reduced) * (double)work->state_bytes;
}

static Runs runs_in(const Workload *work, const Traffic *file, const Box *block) {
    Box part = box_project(block, file->absent, file->array);
    if (file->is_result && work->groups)
        part.extents[work->axis] = work->groups;
    return box_runs(&part, file->array);
}

static double other_bytes(const Workload *work, const Box *block) {
    const uint64_t along = UINT64_C(1) << work->axis;
    const double positions = count_elements(block->extents, block->rank, along);
    const double lines = count_elements(block->extents, block->rank, ~along);
    return positions * (lines * (double)work->element_bytes + (double)work->position_bytes) +
           lines * (double)work->line_bytes;
}

/* How often the block's part of a result is written, for each block that is read. */
static double writes_per_block(const Workload *work, const Traffic *file, const Box *block) {
    const double buckets =
        work->groups ? (double)file->array->shape[work->axis] / (double)work->groups : 1;
    return buckets * slice_share(work, block);
}

/* How much of a block the one before it did not have. */
static double new_share(const Workload *work, const Box *block) {
    if (!work->overlap || block->extents[work->axis] == work->whole->shape[work->axis])
        return 1;
    return 1 - (double)work->overlap / (double)block->extents[work->axis];
}

bool block_fits(const Workload *work, const Box *block) {
    double bytes = 2 * state_bytes(work, block) + other_bytes(work, block);
    for (int32_t i = 0; i < work->file_count; i++) {
        const Runs runs = runs_in(work, &work->files[i], block);
        bytes += (double)(runs.count * runs.bytes_each);
    }
    return bytes <= (double)work->memory;
}

static double time_per_byte(const Workload *work, const Traffic *file, Runs runs) {
    if (runs.count <= 1)
        return byte_time;
    const bool is_mapped = !file->is_result && work->maps_long_runs && npy_runs_are_long(runs);
    return is_mapped ? mapped_run_byte_time : copied_byte_time;
}

double block_time_per_element(const Workload *work, const Box *block) {
    double time = BLOCK_TIME + state_bytes(work, block) * state_byte_time;
    for (int32_t i = 0; i < work->file_count; i++) {
        const Traffic *file = &work->files[i];
        const Runs runs = runs_in(work, file, block);
        const double for_bytes = (double)runs.bytes_each * time_per_byte(work, file, runs);
        time += (double)runs.count *
                (file->is_result ? (WRITE_TIME + for_bytes) * writes_per_block(work, file, block)
                                 : READ_TIME + for_bytes);
    }
    return time / count_elements(block->extents, block->rank, UINT64_MAX) / new_share(work, block);
}

/* False if the block already spans that axis. */
static bool double_extent(const Workload *work, Box *block, int32_t axis) {
    const int64_t extent = block->extents[axis], most = work->whole->shape[axis];
    block->extents[axis] = extent > most / 2 ? most : 2 * extent;
    return extent < most;
}

/* The smallest block that has the whole length of `axes`, and is at least half new. */
static Box spanning(const Workload *work, uint64_t axes) {
    Box block = box_around(work->whole);
    for (int32_t axis = 0; axis < block.rank; axis++)
        if (!(axes >> axis & 1) && block.extents[axis] > 1)
            block.extents[axis] = 1;
    if (work->overlap) {
        const int64_t length = work->whole->shape[work->axis];
        block.extents[work->axis] = work->overlap > length / 2 ? length : 2 * work->overlap;
    }
    return block;
}

static Box grow_where_quickest(const Workload *work, Box block) {
    for (;;) {
        int32_t best_axis = -1;
        double best_time = INFINITY;
        for (int32_t axis = 0; axis < block.rank; axis++) {
            Box grown = block;
            if (!double_extent(work, &grown, axis) || !block_fits(work, &grown))
                continue;
            const double time = block_time_per_element(work, &grown);
            if (time < best_time) {
                best_time = time;
                best_axis = axis;
            }
        }
        if (best_axis < 0)
            return block;
        double_extent(work, &block, best_axis);
    }
}

/* The longest on `axis` that fits, given that the block does and twice its extent does not. */
static Box fill_memory(const Workload *work, Box block, int32_t axis) {
    for (int64_t step = block.extents[axis] / 2; step > 0; step /= 2) {
        Box grown = block;
        grown.extents[axis] += step;
        if (grown.extents[axis] < work->whole->shape[axis] && block_fits(work, &grown))
            block = grown;
    }
    return block;
}

/* The result is one run of the input, which needs no copy. */
static Box grow_in_order(const Workload *work) {
    Box block = spanning(work, 0), grown = block;
    for (int32_t i = 0; i < block.rank; i++) {
        const int32_t axis = array_nth_fastest(work->whole, i);
        while (double_extent(work, &grown, axis)) {
            if (!block_fits(work, &grown))
                return fill_memory(work, block, axis);
            block = grown;
        }
    }
    return block;
}

static int32_t axis_in_whole(const Workload *work, const Traffic *file, int32_t own) {
    int32_t axis = work->whole->rank;
    for (int32_t left = file->array->rank - own; left > 0 && axis > 0;)
        left -= !(file->absent >> --axis & 1);
    return axis;
}

/* The axis that the block must grow on to get `least_bytes` of itself for each read, or -1. */
static int32_t axis_of_short_runs(const Workload *work, const Box *block, size_t least_bytes) {
    const size_t bytes = box_array(block, work->whole).bytes;
    for (int32_t i = 0; i < work->file_count; i++) {
        const Traffic *file = &work->files[i];
        const Runs runs = runs_in(work, file, block);
        if (file->is_result || runs.count <= 1 || bytes == 0 || bytes / runs.count >= least_bytes)
            continue;
        const Box part = box_project(block, file->absent, file->array);
        for (int32_t n = 0; n < part.rank; n++) {
            const int32_t own = array_nth_fastest(file->array, n);
            if (part.extents[own] < file->array->shape[own])
                return axis_in_whole(work, file, own);
        }
    }
    return -1;
}

/* Picking a few long columns out of a file would take a read for each element, and a pass over the
 * file for each block. Then the block outgrows the memory instead. */
static Blocking keep_slices_whole(const Workload *work, Box block) {
    const size_t bearable_run = work->memory >> 16, good_run = work->memory >> 10;
    if (block_fits(work, &block) && axis_of_short_runs(work, &block, bearable_run) < 0)
        return (Blocking){.block = block};
    for (int32_t axis; (axis = axis_of_short_runs(work, &block, good_run)) >= 0;)
        double_extent(work, &block, axis);
    return (Blocking){.block = block, .is_oversized = true};
}

Blocking choose_blocking(const Workload *work) {
    Box best = box_around(work->whole);
    if (block_fits(work, &best))
        return (Blocking){.block = best};
    best = grow_where_quickest(work, spanning(work, work->reduced));
    if (work->reduced == 0)
        return (Blocking){.block = best};
    if (work->state_bytes == 0)
        return keep_slices_whole(work, best);

    const Box others[] = {grow_in_order(work), grow_where_quickest(work, spanning(work, 0))};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        if (!block_fits(work, &best) ||
            block_time_per_element(work, &others[i]) < block_time_per_element(work, &best))
            best = others[i];
    return (Blocking){.block = best, .cuts_slices = slice_share(work, &best) < 1};
}
