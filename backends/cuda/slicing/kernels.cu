/* Compiled once for each sliced fold: its groups, running totals and windows on a GPU. */
#define HAS_PRIVATE_STATES
#include "ops/math/lane.h"

#include "ops/reduction/fold.h"

#include "backends/cuda/grid.cuh"
#include "backends/cuda/slicing/job.h"

#include "backends/cuda/slicing/seats.cuh"
#include "backends/cuda/slicing/track.cuh"

#include "backends/cuda/slicing/groups.cuh"
#include "backends/cuda/slicing/scans.cuh"
#if FOLD_ROUNDS
#include "backends/cuda/slicing/settling.cuh"
#endif

/* A level of the tree of Totals above the leaves. An item is a node. */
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
