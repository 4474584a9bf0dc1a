/* Compiled once for each sliced fold: its groups, running totals and windows on a GPU. */
#define HAS_PRIVATE_STATES
#include "ops/math/lane.h"

#include "ops/reduction/fold.h"

#include "backends/cuda/grid.cuh"
#include "backends/cuda/slicing/job.h"
#include "backends/cuda/slicing/track.cuh"

#include "backends/cuda/slicing/scans.cuh"
#if FOLD_ROUNDS
#include "backends/cuda/slicing/settling.cuh"
#endif

/* ---- The tree of Totals ---- */

/* An item is a span. */
KERNEL(RESULT_BLOCKS(sizeof(Total), FOLD_IS_HEAVY))
grow_leaves(const __grid_constant__ GpuSlicingJob job) {
    Seat seat = take_seat(job);
    with_track(job, seat.line, [&](const auto &track) {
        Places span = {seat.item << job.span_bits, (seat.item + 1) << job.span_bits};
        bool is_needed = seat.is_taken && are_in_one_slice(&job.lines, span);
        Total total =
            track.template fold<BY_ORDER_IF_GROUPED>(span.begin, is_needed ? span.end : span.begin);
#pragma unroll 1
        for (int bit = 0; bit < job.team_bits; bit++)
            total =
                total_merge(total, exchange(total, first_item_bit(job.seating) + bit), &track.rule);
        if (is_needed && (seat.item & ((1 << job.team_bits) - 1)) == 0)
            total_store(node_at(&job.totals, seat.item >> job.team_bits, seat.line), 1, total);
    });
}

KERNEL(2) grow_totals(const __grid_constant__ GpuSlicingJob job) {
    const Tree &tree = job.totals;
    Seat seat = take_seat(job);
    if (!seat.is_taken ||
        !are_in_one_slice(&job.lines, places_of_node(&tree, job.level, seat.item)))
        return;
    int64_t first_child = level_start(&tree, job.level - 1) + seat.item * TREE_RADIX;
    Total total = total_empty();
#pragma unroll(IS_HEAVY ? 2 : 4)
    for (int i = 0; i < TREE_RADIX; i++)
        total = total_merge(total, total_load(node_at(&tree, first_child + i, seat.line), 1),
                            &job.lines.rule);
    total_store(node_at(&tree, level_start(&tree, job.level) + seat.item, seat.line), 1, total);
}

/* ---- Groups ---- */

/* An item is a group. The tree has all of a large one but for its two ends. */
KERNEL(RESULT_BLOCKS(sizeof(Total), FOLD_IS_HEAVY))
write_groups(const __grid_constant__ GpuSlicingJob job) {
    Seat seat = take_seat(job);
    with_track(job, seat.line, [&](const auto &track) {
        if (!seat.is_taken)
            return;
        Places places = places_of_group(&job.lines, seat.item);
        Places leaves = whole_leaves(&job.totals, places);
        Total total = track.template fold<BY_ORDER, 1>(places.begin, leaves.begin);
        if (leaves.begin < places.end) {
            total = total_merge(total, track.template fold<BY_ORDER, 1>(leaves.end, places.end),
                                &track.rule);
            track.take_nodes(total, leaves, 0, 1);
        }
        if (track.rule.flags & PARTIAL)
            track.write_state(seat.item, total);
        else
            write_result(track, seat.item, total);
    });
}
