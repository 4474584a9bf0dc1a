/* Groups, once their positions are sorted (sort.cu). The tree has all of a large group but for its
 * two ends, so no thread has much to do. */
#pragma once

#include "ops/reduction/states/taking.h"

template <class Track>
INLINE Total fold_members(const Track &track, int64_t begin, int64_t end) {
    Stretch members = {begin, 0, (int)(end - begin)};
    return track.template fold<1>(
        0, members.end, QUAD, [&](int offset) { return track.read_members(members.from(offset)); });
}

/* An item is a leaf. */
KERNEL(RESULT_BLOCKS(IS_LEAN, FOLD_IS_HEAVY))
grow_group_leaves(const __grid_constant__ GpuSlicingJob job) {
    Seat seat = take_seat(job);
    Places leaf = places_of_node(&job.totals, 0, seat.item);
    if (seat.is_taken && are_in_one_slice(&job.lines, leaf))
        with_track(job, seat.line, [&](const auto &track) {
            total_store(node_at(&job.totals, seat.item, seat.line), 1,
                        fold_members(track, leaf.begin, leaf.end));
        });
}

/* An item is a group. */
KERNEL(RESULT_BLOCKS(IS_LEAN, FOLD_IS_HEAVY))
write_groups(const __grid_constant__ GpuSlicingJob job) {
    Seat seat = take_seat(job);
    if (!seat.is_taken)
        return;
    Places places = places_of_group(&job.lines, seat.item),
           leaves = whole_leaves(&job.totals, places);
    Total total = total_empty();
    take_nodes(job, seat.line, leaves, 0, 1, total);
#pragma unroll 1
    for (int side = 0; side < 1 + (leaves.end < places.end); side++)
        with_track(job, seat.line, [&](const auto &track) {
            total = track.merge(total, fold_members(track, side ? leaves.end : places.begin,
                                                    side ? places.end : leaves.begin));
        });
    with_track<false>(job, seat.line, [&](const auto &track) {
        bool is_decided;
        if (track.rule.flags & PARTIAL) {
            int64_t *state = (int64_t *)along_line(&job.lines, &track.at, OUTPUT, seat.item);
            is_decided = state_take(state, total, true, &track.rule);
            if (!is_decided)
                *state = UNDECIDED;
        } else {
            is_decided = write_result(track, seat.item, total);
        }
        if (!is_decided)
            track.note_doubt(seat.item);
    });
}

#if !FOLD_IS_HEAVY
/* The Piles of a group in four lines, from its members that are not in `leaves`. */
template <class Track>
INLINE void pile_rows(const Track &track, Places places, Places leaves, Stretch across,
                      Pile (&piles)[QUAD]) {
    const Lines &lines = track.job.lines;
    int before = (int)(leaves.begin - places.begin),
        count = before + (int)(places.end - leaves.end);
    constexpr int DEPTH = Track::is_plain && !FOLD_PAIR ? 2 : 1;
#pragma unroll 1
    for (int done = 0; done < count; done += DEPTH) {
        int64_t positions[DEPTH];
        QuadBits rows[DEPTH];
#pragma unroll
        for (int k = 0; k < DEPTH; k++) { /* past the end, the last one is read again */
            int member = min(done + k, count - 1);
            positions[k] =
                ((const Position *)
                     lines.groups.order)[member < before ? places.begin + member
                                                         : leaves.end + (member - before)];
        }
#pragma unroll
        for (int k = 0; k < DEPTH; k++)
            if (done + k < count)
                load_quad(along_line(&lines, &track.at, INPUT, positions[k]),
                          kept_axes(&lines.plan)->stride.of[INPUT], track.bytes(), across, rows[k]);
#pragma unroll
        for (int k = 0; k < DEPTH; k++)
            if (done + k < count)
#pragma unroll
                for (int i = 0; i < QUAD; i++)
                    pile_take(&piles[i], rows[k][i], positions[k], track.rule.variant, &lines,
                              &track.rule);
    }
}

/* Where they wait while each in turn becomes a result, which takes all the registers. */
__shared__ Pile finished_piles[QUAD][BLOCK_THREADS];

/* For columns, without a mask or states. An item is a group, and a seat's line is four lines. */
CROWDED_KERNEL(GROUP_ROW_BLOCKS(sizeof(Pile)))
write_group_rows(const __grid_constant__ GpuSlicingJob job) {
    const Lines &lines = job.lines;
    Seat seat = take_seat(job);
    if (!seat.is_taken)
        return;
    Places places = places_of_group(&lines, seat.item), leaves = whole_leaves(&job.totals, places);
    Stretch across = stretch_of(seat.line * QUAD, QUAD, {0, lines.plan.slice_count});
    with_track(job, across.first, [&](const auto &track) {
        Pile piles[QUAD] = {pile_start(), pile_start(), pile_start(), pile_start()};
        pile_rows(track, places, leaves, across, piles);
        for (int i = 0; i < QUAD; i++)
            finished_piles[i][threadIdx.x] = piles[i];
    });
    with_track(job, across.first, [&](const auto &track) {
        QuadBits bits[FOLD_OUTPUTS] = {};
        bool is_empty = places.begin == places.end; /* then its results are all the same */
#pragma unroll 1
        for (int i = 0; i < (is_empty ? 1 : QUAD); i++) {
            Total total = total_of_pile(&finished_piles[i][threadIdx.x], &track.rule);
            if (leaves.begin < leaves.end && i < across.end)
                take_nodes(job, across.first + i, leaves, 0, 1, total);
#pragma unroll
            for (int output = 0; output < FOLD_OUTPUTS; output++) {
                shift_quad(bits[output]);
                bits[output][QUAD - 1] = track.result_bits(total, output);
            }
        }
#pragma unroll
        for (int i = 0; i < QUAD; i++) {
#pragma unroll
            for (QuadBits &of_output : bits)
                of_output[i] = is_empty ? of_output[QUAD - 1] : of_output[i];
            if (i < across.end && is_undecided(bits[0][i]))
                note_doubt(&job.doubts, &lines, across.first + i, seat.item);
        }
#pragma unroll
        for (int output = 0; output < FOLD_OUTPUTS; output++)
            track.store(seat.item, output, *kept_axes(&lines.plan), across.end, bits[output]);
    });
}
#endif
