/* Shares the exact path (ops/reduction/slicing/settling.h) among the threads. These kernels are
 * launched for every call, and mostly find no doubt and end at once. */
#pragma once

#include "ops/reduction/slicing/settling.h"

/* Calls body(walker, item) for each item of each line that has a doubt. As many threads work as
 * there is room for in shared memory. */
template <class Body>
INLINE void walk_doubtful_lines(const GpuSlicingJob &job, Body body) {
    __shared__ int64_t arena[WALKER_ARENA_WORDS];
    const Lines *lines = &job.lines;
    const Rule *rule = &lines->rule;
    await_earlier_kernels(job.is_followed);
    if (!*job.doubts.flags || (int)threadIdx.x >= walkers_in_block(rule))
        return;
    int64_t *state = arena + threadIdx.x * walker_words(rule), line_count = lines->plan.slice_count;
    int64_t walkers = walkers_in_block(rule), count = line_count * job.seating.item_count;
#pragma unroll 1
    for (int64_t number = blockIdx.x * walkers + threadIdx.x; number < count;
         number += gridDim.x * walkers) {
        int64_t item = number / line_count, line = number - item * line_count;
        if (*doubt_of_line(&job.doubts, line))
            body(Walker{lines, rule, &job.states, locate_line(lines, line), line, state,
                        state + rule->state_words},
                 item);
    }
}

KERNEL(2) grow_states(const __grid_constant__ GpuSlicingJob job) {
    walk_doubtful_lines(
        job, [&](const Walker &walker, int64_t node) { grow_state(&walker, job.level, node); });
}

KERNEL(2) settle_pieces(const __grid_constant__ GpuSlicingJob job) {
    walk_doubtful_lines(job, [&](const Walker &walker, int64_t piece) {
        if (*doubt_of_piece(&job.doubts, &job.lines, walker.line_in_tree, piece))
            settle_results(&walker, results_of_piece(&job.doubts, &job.lines, piece));
    });
}
