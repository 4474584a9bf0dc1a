/* From a slice's Total to its output, by way of other blocks if the slice is split. */
#pragma once

#include "backends/cuda/reduction/team.cuh"
#if FOLD_ROUNDS
#include "backends/cuda/reduction/exact.cuh"
#include "ops/math/round.h"
#endif

enum {
    SLICES = SLICES_PER_THREAD(FOLD_ROUNDS, FOLD_LANE_BYTES, sizeof(Lanes)),
    BRIEF_SLICES = BRIEF_SLICES_PER_THREAD(SLICES, FOLD_ROUNDS, FOLD_INPUTS, FOLD_PAIR)
};

INLINE int64_t *output_state(const Plan &plan, const Offsets &slice) {
    return (int64_t *)(plan.data[OUTPUT] + slice.of[OUTPUT]);
}

/* Writes the slice's outputs, or returns false if it needs the exact path. Where the output is a
 * state, it gets the Total, which for a fold that rounds add_pieces then replaces. */
INLINE bool finish(const Plan &plan, const Rule &rule, Total total, const Offsets &slice,
                   double *hint) {
    if (makes_states(rule)) {
        total_store(output_state(plan, slice), 1, total);
        return true;
    }
#if FOLD_CLASS != CLASS_STATE_MAKER
#pragma unroll
    for (int which = 0; which < FOLD_OUTPUTS; which++) {
        char *output = plan.data[OUTPUT + which] + slice.of[OUTPUT + which];
        Wide old =
            TAKES_TERMS && rule.flags & ACCUMULATE ? load_bits(output, rule.output.bytes) : 0;
        Answer answer = answer_of(total, &old, which, &rule);
#if FOLD_ROUNDS
        int64_t bits = round_enclosure(answer, &rule.output);
        if (bits == UNDECIDED) {
            if (HAS_HINT)
                *hint = answer.head;
            return false;
        }
#else
        int64_t bits = answer;
#endif
        store_bits(output, rule.output.bytes, bits);
    }
#endif
    return true;
}

/* For the hint of this thread's k-th slice. */
INLINE double *hint_place(int k) {
    __shared__ double hints[HAS_HINT ? BRIEF_SLICES * BLOCK_THREADS : 1];
    return HAS_HINT ? &hints[k * BLOCK_THREADS + threadIdx.x] : nullptr;
}

/* Every thread of the block must call this. Bit k of `undecided` stands for first + k * stride. */
template <bool ARE_LONG>
INLINE void settle_all(const GpuJob &job, unsigned undecided, int count, int64_t first,
                       int stride) {
#if FOLD_ROUNDS && FOLD_CLASS != CLASS_STATE_MAKER
    if (__syncthreads_or(undecided))
#pragma unroll 1
        for (int k = 0; k < count; k++)
            settle<ARE_LONG && FOLD_INPUTS == 1>(
                job, undecided >> k & 1, {first + k * stride, HAS_HINT ? *hint_place(k) : 0});
#endif
}

/* Every thread of the block must call this, with its share of its k-th slice. Returns true to the
 * one thread that must settle that slice. */
INLINE bool deliver(const GpuJob &job, Total total, int member, int64_t slice, int k) {
    total = merge_team(total, job.teams, member, &job.rule);
    bool leads = member == 0 && slice < job.plan.slice_count;
    if (job.clustered) {
        total = merge_cluster(total, leads, &job.rule);
        leads &= blockIdx.y == 0;
    } else if (job.parts > 1) {
        if (leads)
            ((Total *)job.totals)[blockIdx.y * job.plan.slice_count + slice] = total;
        return false;
    }
    return leads &&
           !finish(job.plan, job.rule, total, locate_slice(job.plan, slice), hint_place(k));
}

KERNEL(IS_LARGE_TOTAL(sizeof(Total)) ? 1 : 2)
merge_parts(const __grid_constant__ GpuJob job) {
    const Rule &rule = job.rule;
    Seat seat = take_seat(job.merge_teams);
    int64_t slice = seat.group, slices = job.plan.slice_count;
    Total total = total_empty();
    await_earlier_kernels(job.is_followed);
    if (slice < slices)
        stream<(TOTAL_WORDS > 5 ? 2 : 4)>(
            seat.member, job.parts, 1 << job.merge_teams.team_bits,
            [&](int part) { return ((const Total *)job.totals)[part * slices + slice]; },
            [&](Total part, int) { total = total_merge(total, part, &rule); });
    total = merge_team(total, job.merge_teams, seat.member, &rule);
    if (slice >= slices || seat.member != 0)
        return;
#if FOLD_ROUNDS && FOLD_CLASS != CLASS_ORDERED
    if (makes_states(rule))
        return state_expect(output_state(job.plan, locate_slice(job.plan, slice)), total, true,
                            &rule);
#endif
    bool decided =
        finish(job.plan, job.rule, total, locate_slice(job.plan, slice), &job.hints[slice]);
    if (FOLD_ROUNDS) {
        job.undecided[slice] = !decided;
        if (slice % EXACT_GROUP == 0)
            job.arrivals[slice / EXACT_GROUP] = 0;
        for (int word = 0; !decided && word < rule.exact_words; word++)
            job.states[slice * rule.exact_words + word] = 0;
    }
}
