/* Running totals and windows. A thread writes the results of one span.
 *
 * It first finds the Total of what all of their slices have: the middle that its team has in
 * common, the spans of the team before its own, and for windows the tails of those after it. A
 * span's tail is what its windows lose, the places a reach before it. Then it takes its elements
 * one by one. Nothing is subtracted, and the cost does not depend on the window. */
#pragma once

__shared__ int64_t exchanged[TOTAL_WORDS][BLOCK_THREADS];

/* Every thread of the block must call this. Gives it the Sum of the one whose number differs in
 * that bit. */
template <class Sum>
INLINE Sum exchange(Sum sum, int bit) {
    constexpr int count = sizeof sum / sizeof(int64_t);
    union {
        Sum sum;
        int64_t words[count];
    } other = {sum};
    if (bit < WARP_BITS) {
        for (int64_t &word : other.words)
            word = __shfl_xor_sync(~0U, word, 1 << bit);
        return other.sum;
    }
    __syncthreads();
    for (int word = 0; word < count; word++)
        exchanged[word][threadIdx.x] = other.words[word];
    __syncthreads();
    for (int word = 0; word < count; word++)
        other.words[word] = exchanged[word][threadIdx.x ^ 1 << bit];
    return other.sum;
}

/* This member's share of the places that are in every slice of its team. */
template <class Track, class Sum = typename Track::Sum>
INLINE Sum share_of_middle(const Track &track, int64_t team_first, int member) {
    const GpuSlicingJob &job = track.job;
    const Lines &lines = job.lines;
    int span = 1 << job.span_bits, team_length = span << job.team_bits;
    Places middle = {larger(team_first + team_length - lines.reach, 0), team_first};
    if (team_first >= lines.length)
        return track.empty();
    Places leaves = whole_leaves(&job.totals, middle);
    Sum sum = track.empty();
    if (lines.plan.data[START] || leaves.begin < leaves.end) {
        Total total = total_empty();
        if (member == 0 && lines.plan.data[START])
            total = total_of_start((const int64_t *)along_line(&lines, &track.at, START, 0),
                                   &lines.rule);
        track.take_nodes(total, leaves, member, 1 << job.team_bits);
        sum = track.sum_of(total);
    }
#pragma unroll 1
    for (int64_t end = leaves.begin - member * span; end > middle.begin; end -= team_length)
        sum = track.merge(
            sum, track.template fold<IN_PACKETS, 1>(larger(end - span, middle.begin), end));
    return sum;
}

/* Every thread of the block must call this. What all the slices of the span at `first` have. */
template <bool ROLLS, class Track, class Sum = typename Track::Sum>
INLINE Sum sum_in_common(const Track &track, int64_t first) {
    const GpuSlicingJob &job = track.job;
    int span = 1 << job.span_bits;
    int member = (int)(first >> job.span_bits) & ((1 << job.team_bits) - 1);
    /* What the members met so far give to a later one, and to an earlier one. */
    Sum for_later = track.template fold<IN_PACKETS>(first, first + span);
    Sum common = share_of_middle(track, first - member * span, member), for_earlier = common;
    for_later = track.merge(for_later, common);
    if (ROLLS && job.team_bits > 0) {
        int64_t tail = first - job.lines.reach;
        for_earlier = track.merge(common, track.template fold<IN_PACKETS, 1>(tail, tail + span));
    }
    bool has_middle = ROLLS || job.lines.plan.data[START] ||
                      job.lines.length > span << job.team_bits; /* the same in the whole block */
#pragma unroll 1
    for (int bit = 0; bit < job.team_bits; bit++) {
        int thread_bit = first_item_bit(job.seating) + bit;
        Sum given = exchange(for_later, thread_bit);
        for_later = track.merge(for_later, given);
        bool is_later = member >> bit & 1;
        if (has_middle) {
            Sum given_back = exchange(for_earlier, thread_bit);
            for_earlier = track.merge(for_earlier, given_back);
            given = is_later ? given : given_back;
        }
        if (has_middle || is_later)
            common = track.merge(common, given);
    }
    return common;
}

/* For each of the four results from `first` on, the part of its window in its span's tail. */
template <class Track, class Sum>
INLINE void find_tails(const Track &track, int64_t first, int64_t span_end, Sum (&tails)[QUAD]) {
    int64_t reach = track.job.lines.reach, place = first - reach;
    Quad quad = track.template read<IN_PACKETS>(place, (int)smaller(larger(-place, 0), QUAD), QUAD);
    Sum tail = track.template fold<IN_PACKETS, 1>(place + QUAD, span_end - reach);
#pragma unroll
    for (int i = QUAD - 1; i >= 0; i--) {
        if (quad.wanted >> i & 1)
            tail = track.add(tail, quad.bits[i], quad.positions[i]);
        tails[i] = tail;
    }
}

/* Every thread of the block must call this. Returns whether its results are all decided. */
template <bool ROLLS, class Track, class Sum = typename Track::Sum>
INLINE bool write_span(const Track &track, Seat seat) {
    const GpuSlicingJob &job = track.job;
    int64_t first = seat.item << job.span_bits, end = first + (1 << job.span_bits);
    Sum head = sum_in_common<ROLLS>(track, first);
    int count = seat.is_taken ? (int)(smaller(end, job.lines.length) - first) : 0;
    bool has_doubts = false;
    constexpr bool is_unrolled = Track::is_first_try || !FOLD_ROUNDS;
#pragma unroll 1
    for (int done = 0; done < count; done += QUAD) {
        Quad quad = track.template read<IN_PACKETS>(first + done, 0, count - done);
        Sum tails[QUAD];
        if (ROLLS)
            find_tails(track, first + done, end, tails);
        uint64_t bits[FOLD_OUTPUTS][QUAD] = {};
#pragma unroll(is_unrolled ? QUAD : 1)
        for (int i = 0; i < QUAD; i++, quad.shift()) {
            if (quad.wanted & 1)
                head = track.add(head, quad.bits[0], quad.positions[0]);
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
            has_doubts |= FOLD_ROUNDS && bits[0][QUAD - 1] == (uint64_t)UNDECIDED;
        }
#pragma unroll
        for (int output = 0; output < FOLD_OUTPUTS; output++)
            track.write_quad(first + done, output, bits[output]);
    }
    if (has_doubts && !track.is_first_try) /* a span is within one piece */
        track.note_doubt(first);
    return !has_doubts;
}

#ifdef HAS_SKETCH
/* These have kernels of their own, since Totals take twice their registers. */
template <bool ROLLS>
INLINE void sketch_spans(const GpuSlicingJob &job) {
    Seat seat = take_seat(job);
    bool has_failed = __syncthreads_or(!with_sketches(
        job, seat.line, [&](const auto &track) { return write_span<ROLLS>(track, seat); }));
    if (threadIdx.x == 0)
        job.failures[blockIdx.x] = has_failed;
}

KERNEL(SKETCH_BLOCKS) sketch_running(const __grid_constant__ GpuSlicingJob job) {
    sketch_spans<false>(job);
}
KERNEL(SKETCH_BLOCKS) sketch_windows(const __grid_constant__ GpuSlicingJob job) {
    sketch_spans<true>(job);
}
#endif

/* After Sketches, a block looks after several of that kernel's, and redoes those that failed. */
template <bool ROLLS>
INLINE void write_spans(const GpuSlicingJob &job) {
    bool retries = HAS_SKETCHES && job.failures;
    await_earlier_kernels(job.is_followed);
    uint32_t block = blockIdx.x;
#pragma unroll 1
    do {
        if (retries && !job.failures[block])
            continue;
        Seat seat = seat_in(job, block);
        with_track<!HAS_SKETCHES>(job, seat.line,
                                  [&](const auto &track) { write_span<ROLLS>(track, seat); });
    } while (retries && (block += gridDim.x) < job.seating.blocks);
}

KERNEL(RUNNING_BLOCKS(sizeof(Total)))
write_running(const __grid_constant__ GpuSlicingJob job) { write_spans<false>(job); }

KERNEL(WINDOW_BLOCKS(sizeof(Total)))
write_windows(const __grid_constant__ GpuSlicingJob job) { write_spans<true>(job); }

/* An item is one result. */
KERNEL(RESULT_BLOCKS(sizeof(Total), FOLD_IS_HEAVY))
write_short_windows(const __grid_constant__ GpuSlicingJob job) {
    Seat seat = take_seat(job);
    auto write = [&](const auto &track) {
        return write_result(
            track, seat.item,
            track.template fold<ONE_BY_ONE, 1>(seat.item - job.lines.reach, seat.item + 1));
    };
    if (!seat.is_taken)
        return;
#ifdef HAS_SKETCH
    if (job.lines.suits_sketches && with_sketches(job, seat.line, write))
        return;
#endif
    with_track<!HAS_SKETCHES>(job, seat.line, write);
}
