/* Running totals and windows. A thread writes the results of one span.
 *
 * It first finds the Sum of what all of their slices have: the middle that its team has in common,
 * the spans of the team before its own, and for windows the tails of those after it. A span's tail
 * is what its windows lose, the places a reach before it. Then it takes its elements one by one.
 * Nothing is subtracted, and the cost does not depend on the window. */
#pragma once

#include "backends/cuda/slicing/span.cuh"

__shared__ Stage staged_heads, staged_tails;

/* This member's share of the places that are in every slice of its team. */
template <class Track, class Sum = typename Track::Sum>
INLINE Sum share_of_middle(const Track &track, int64_t team_first, int member) {
    const GpuSlicingJob &job = track.job;
    const Lines &lines = job.lines;
    int team = 1 << job.team_bits;
    Places middle = {larger(team_first + team * SPAN - lines.reach, 0), team_first};
    if (team_first >= lines.length || (middle.begin >= middle.end && !lines.plan.data[START]))
        return track.empty();
    Places leaves = whole_leaves(&job.totals, middle);
    int64_t aligned = middle.begin & -QUAD;
    Stretch loose = {aligned, (int)(middle.begin - aligned), (int)(leaves.begin - aligned)};
    Sum sum = track.template fold<1>(member * QUAD, loose.end, team * QUAD,
                                     [&](int offset) { return track.read(loose.from(offset)); });
    if (!lines.plan.data[START] && leaves.begin == leaves.end)
        return sum;
    Total total = total_empty();
    if (member == 0 && lines.plan.data[START])
        total =
            total_of_start((const int64_t *)along_line(&lines, &track.at, START, 0), &lines.rule);
    take_nodes(job, track.line, leaves, member, team, total);
    return track.merge(sum, track.sum_of(total));
}

/* Every thread of the block must call this, with its share of the middle, and with what its span
 * gives to later members and to earlier ones. Returns what all the slices of its own span have. */
template <bool ROLLS, class Track, class Sum>
INLINE Sum sum_in_common(const Track &track, int member, Sum common, Sum for_later,
                         Sum for_earlier) {
    const GpuSlicingJob &job = track.job;
    bool gets_from_later =
        ROLLS || job.lines.plan.data[START] || job.lines.length > SPAN << job.team_bits;
    for_later = track.merge(for_later, common);
    for_earlier = ROLLS ? track.merge(for_earlier, common) : common;
#pragma unroll 1
    for (int bit = 0; bit < job.team_bits; bit++) { /* each stands for twice as many members */
        Sum given = exchange(job, for_later, bit);
        for_later = track.merge(for_later, given);
        bool is_later = member >> bit & 1;
        if (gets_from_later) {
            Sum given_back = exchange(job, for_earlier, bit);
            for_earlier = track.merge(for_earlier, given_back);
            given = is_later ? given : given_back;
        }
        if (gets_from_later || is_later)
            common = track.merge(common, given);
    }
    return common;
}

/* Takes four elements into `head`, and calls put(output, bits) with their results. For windows,
 * each also has its element of `lost` and those after it, and `staying`. Returns whether all are
 * decided. */
template <bool ROLLS, class Track, class Sum, class Put>
INLINE bool scan_quad(const Track &track, Sum &head, Quad gained, const Quad &lost, Sum staying,
                      Put put) {
    Sum tails[QUAD];
#pragma unroll
    for (int i = QUAD - 1; ROLLS && i >= 0; i--) {
        if (lost.wanted[i])
            staying = track.add(staying, lost.bits[i], lost.positions[i]);
        tails[i] = staying;
    }
    QuadBits bits[FOLD_OUTPUTS] = {};
    bool are_decided = true;
    constexpr bool is_unrolled = Track::is_first_try || !FOLD_ROUNDS;
#pragma unroll(is_unrolled ? QUAD : 1)
    for (int i = 0; i < QUAD; i++, gained.shift()) {
        if (gained.wanted[0])
            head = track.add(head, gained.bits[0], gained.positions[0]);
        Sum whole = head;
        if (ROLLS) {
            whole = track.merge(head, tails[0]);
            shift_quad(tails);
        }
#pragma unroll
        for (int output = 0; output < FOLD_OUTPUTS; output++) {
            shift_quad(bits[output]);
            bits[output][QUAD - 1] = track.result_bits(whole, output);
        }
        are_decided &= !is_undecided(bits[0][QUAD - 1]);
    }
#pragma unroll
    for (int output = 0; output < FOLD_OUTPUTS; output++)
        put(output, bits[output]);
    return are_decided;
}

/* Every thread of the block must call this. Returns whether its results are all decided. */
template <bool ROLLS, class Track, class Sum = typename Track::Sum>
INLINE bool write_span(const Track &track, Seat seat) {
    const GpuSlicingJob &job = track.job;
    int64_t first = seat.item * SPAN;
    int member = member_of(job, seat);
    Places bounds = {0, seat.has_line ? job.lines.length : 0};
    Span<Track, false> heads(track, staged_heads, first, bounds);
    Span<Track, true> tails(track, staged_tails, first - job.lines.reach, bounds, ROLLS);
    Sum middle = share_of_middle(track, first - member * SPAN, member);
    heads.await_all();
    Sum head = sum_in_common<ROLLS>(track, member, middle, heads.fold(0),
                                    ROLLS ? tails.fold(0) : track.empty());
    bool are_decided = true;
#pragma unroll 1
    for (int offset = 0; offset < heads.own.end; offset += QUAD)
        are_decided &= scan_quad<ROLLS>(
            track, head, heads.quad_at(offset), ROLLS ? tails.quad_at(offset) : Quad{},
            ROLLS ? tails.fold(offset + QUAD) : head,
            [&](int output, QuadBits &bits) { heads.put(offset, output, bits); });
    heads.write_results(bounds);
    return are_decided;
}

/* For windows that reach less than a span: the four results from `first` on, without a team. */
template <class Track, class Sum = typename Track::Sum>
INLINE bool write_short_quad(const Track &track, int64_t first) {
    const Lines &lines = track.job.lines;
    int reach = (int)lines.reach;
    Stretch all = stretch_of(first - reach, reach + QUAD, track.whole_line());
    auto fold = [&](int begin, int end) {
        Stretch part = {all.first, all.begin, min(all.end, end)};
        return track.template fold<1>(begin, end, QUAD,
                                      [&](int offset) { return track.read(part.from(offset)); });
    };
    int count = all.end - reach;
    if (reach < QUAD) {
        bool are_decided = true;
#pragma unroll 1
        for (int i = 0; i < count; i++)
            are_decided &= write_result(track, first + i, fold(i, i + reach + 1));
        return are_decided;
    }
    Quad gained = track.read(all.from(reach)), lost = track.read(all);
    Sum head = track.empty();
    return scan_quad<true>(track, head, gained, lost, fold(QUAD, reach),
                           [&](int output, QuadBits &bits) {
                               track.store(first, output, lines.plan.axes[0], count, bits);
                           });
}

/* ---- The kernels ---- */

enum Scan { RUNNING, WINDOWS, SHORT_WINDOWS };

/* The results of one item, which lie within one piece. */
template <Scan SCAN>
constexpr int ITEM_RESULTS = SCAN == SHORT_WINDOWS ? (int)QUAD : (int)SPAN;

template <Scan SCAN, class Track>
INLINE bool write_item(const Track &track, Seat seat) {
    if constexpr (SCAN == SHORT_WINDOWS)
        return !seat.is_taken || write_short_quad(track, seat.item * QUAD);
    else
        return write_span<SCAN == WINDOWS>(track, seat);
}

#ifdef HAS_SKETCH
/* These have kernels of their own, since Totals take twice their registers. */
template <Scan SCAN>
INLINE void sketch_block(const GpuSlicingJob &job) {
    Seat seat = take_seat(job);
    int64_t team_first = (seat.item - member_of(job, seat)) * ITEM_RESULTS<SCAN>;
    bool has_failed =
        __syncthreads_or(!with_sketches(job, seat.line, team_first, [&](const auto &track) {
            return write_item<SCAN>(track, seat);
        }));
    if (threadIdx.x == 0)
        job.failures[blockIdx.x] = has_failed;
}

CROWDED_KERNEL(SKETCH_BLOCKS(!SKETCH_HAS_SQUARES))
sketch_running(const __grid_constant__ GpuSlicingJob job) { sketch_block<RUNNING>(job); }

CROWDED_KERNEL(SKETCH_BLOCKS(false))
sketch_windows(const __grid_constant__ GpuSlicingJob job) { sketch_block<WINDOWS>(job); }

CROWDED_KERNEL(SKETCH_BLOCKS(false))
sketch_short_windows(const __grid_constant__ GpuSlicingJob job) {
    sketch_block<SHORT_WINDOWS>(job);
}
#endif

/* After Sketches, a block looks after several of that kernel's, and redoes those that failed. */
template <Scan SCAN>
INLINE void write_blocks(const GpuSlicingJob &job) {
    bool retries = HAS_SKETCHES && job.failures;
    int64_t blocks = job.seating.blocks, stride = gridDim.x;
    await_earlier_kernels(job.is_followed);
    if (retries) { /* usually none failed, so the threads first check that together */
        bool has_failed = false;
        for (int64_t block = blockIdx.x + threadIdx.x * stride; block < blocks;
             block += BLOCK_THREADS * stride)
            has_failed |= job.failures[block];
        if (!__syncthreads_or(has_failed))
            return;
    }
    uint32_t block = blockIdx.x;
#pragma unroll 1
    do {
        if (retries && !job.failures[block])
            continue;
        Seat seat = seat_in(job, block);
        with_track<!HAS_SKETCHES>(job, seat.line, [&](const auto &track) {
            if (!write_item<SCAN>(track, seat))
                track.note_doubt(seat.item * ITEM_RESULTS<SCAN>);
        });
    } while (retries && (block += gridDim.x) < blocks);
}

KERNEL(RUNNING_BLOCKS(IS_LEAN))
write_running(const __grid_constant__ GpuSlicingJob job) { write_blocks<RUNNING>(job); }

KERNEL(WINDOW_BLOCKS(IS_LEAN, FOLD_ROUNDS))
write_windows(const __grid_constant__ GpuSlicingJob job) { write_blocks<WINDOWS>(job); }

KERNEL(RUNNING_BLOCKS(IS_LEAN))
write_short_windows(const __grid_constant__ GpuSlicingJob job) { write_blocks<SHORT_WINDOWS>(job); }

/* An item is a member of the team that folds a leaf. The team need keep no order, so it reads
 * neighbouring quads, and may be smaller than that of a scan. */
KERNEL(RESULT_BLOCKS(IS_LEAN, FOLD_IS_HEAVY))
grow_leaves(const __grid_constant__ GpuSlicingJob job) {
    Seat seat = take_seat(job);
    int member = member_of(job, seat), team = 1 << job.team_bits,
        length = 1 << job.totals.leaf_bits;
    int64_t leaf = seat.item >> job.team_bits;
    Stretch stretch = {leaf * length, 0, seat.is_taken ? length : 0};
    Total total;
    with_track(job, seat.line, [&](auto track) {
        total = track.template fold<decltype(track)::quads_in_flight>(
            member * QUAD, stretch.end, team * QUAD,
            [&](int offset) { return track.read(stretch.from(offset)); });
    });
#pragma unroll 1
    for (int bit = 0; bit < job.team_bits; bit++)
        total = total_merge(total, exchange(job, total, bit), &job.lines.rule);
    if (seat.is_taken && member == 0)
        total_store(node_at(&job.totals, leaf, seat.line), 1, total);
}
