/* Rows, whole tensors, and any layout that no other kernel takes. */
#pragma once

/* Two inputs and large Lanes leave registers for one load less, unless a block has them all. */
constexpr int ROW_LOADS = WIDE_LOADS - (FOLD_INPUTS == 2 && sizeof(Lanes) > 48 && MIN_BLOCKS > 1);

INLINE uint32_t inner_reciprocal(const GpuJob &job) {
    return FOLD_INPUTS == 1 ? job.inner_reciprocal : 0;
}

/* One thread's steps along a stretch of the first reduced axis. A tag is a position in it. */
struct Walker {
    Lanes lanes;
    int count, first_tag;
    bool by_handfuls;

    __device__ void expect(int first, int end, int stride_bits, int tag, int elements) {
        first_tag = count ? first_tag : tag;
        count += first < end ? (((end - first - 1) >> stride_bits) + 1) * elements : 0;
    }
};

/* Elements [begin, end) of the stretch, one load each. */
template <int DEPTH, class Variant>
INLINE void walk_elements(Walker &walker, const GpuJob &job, Cursor data, const char *mask,
                          int begin, int end, int lane) {
    const Rule &rule = job.rule;
    const int64_t *stride = job.plan.axes[0].stride.of, *next = job.plan.axes[1].stride.of;
    int extent = (int)job.plan.axes[0].extent;
    struct Loaded {
        Bits bits;
        uint8_t wanted; /* as loaded: making it a bool would wait for the load */
    };
    walker.expect(begin + lane, end, job.squad_bits, begin + lane, 1);
    stream<DEPTH>(
        begin + lane, end, 1 << job.squad_bits,
        [&](int i) {
            int outer = __umulhi(i, inner_reciprocal(job)), inner = i - outer * extent;
            return Loaded{load_element<Variant>(data.moved(stride, inner).moved(next, outer), rule),
                          mask ? ((const uint8_t *)mask)[inner * stride[MASK] + outer * next[MASK]]
                               : (uint8_t)1};
        },
        [&](Loaded x, int i) {
            if (x.wanted)
                step_bits<Variant>(walker.lanes, x.bits, i, rule);
            else
                walker.count--;
        });
}

/* The elements before the first input's first aligned batch. */
template <class Variant>
INLINE int head_length(Cursor data) {
    return (int)(-(uintptr_t)data.of[0] % (LOAD_BYTES / Variant::widest * Variant::bytes)) /
           Variant::bytes;
}

/* Single elements up to an aligned address, whole batches, then single elements again. */
template <class Variant, Second SECOND>
INLINE void walk_batches(Walker &walker, const GpuJob &job, Cursor data, int length, int lane) {
    const Rule &rule = job.rule;
    const int64_t *stride = job.plan.axes[0].stride.of;
    constexpr int elements = LOAD_BYTES / Variant::widest;
    int head = min(length, head_length<Variant>(data));
    int batches = (length - head) / elements, tail = head + batches * elements;
    int squad = 1 << job.squad_bits;
    auto skip = [&](Cursor at, unsigned count) {
        return SECOND == ADJACENT ? skip_elements<Variant>(at, count, rule)
                                  : at.moved(stride, count);
    };
    auto single = [&](int i, int end) {
        return i < end ? load_element<Variant>(skip(data, i), rule) : Bits{};
    };
    auto singles = [&](Bits bits, int i, int end) {
#pragma unroll 1
        for (; i < end; i += squad, bits = single(i, end)) {
            walker.expect(0, 1, 0, i, 1);
            step_bits<Variant>(walker.lanes, bits, i, rule);
        }
    };
    Bits head_bits = single(lane, head), tail_bits = single(tail + lane, length);
    Cursor aligned = skip(data, head);
    typedef Batch<Variant, elements, SECOND> Whole;
    auto load = [&](int i) {
        return Whole::load(skip(aligned, i * elements), stride[SECOND_INPUT]);
    };
    int first = lane;
    if constexpr (takes_handfuls<Variant>)
        if (walker.by_handfuls)
            first = take_row_handfuls<Variant>(walker.lanes, lane, batches, squad, load);
    stream<(sizeof(Whole) > 3 * LOAD_BYTES ? 2 : ROW_LOADS)>(
        first, batches, squad, load,
        [&](Whole batch, int i) {
            step_batch<Variant>(walker.lanes, batch, head + i * elements, rule);
        },
        [&] {
            singles(head_bits, lane, head);
            walker.expect(lane, batches, job.squad_bits, head + lane * elements, elements);
        });
    singles(tail_bits, tail + lane, length);
}

/* For a first input whose elements are adjacent. The second's often are not, or not aligned at the
 * same places, as for a matrix of odd width and a vector. */
template <class Variant>
INLINE void walk_adjacent(Walker &walker, const GpuJob &job, Cursor data, int length, int lane) {
    if constexpr (FOLD_INPUTS == 2) {
        Cursor aligned = skip_elements<Variant>(data, head_length<Variant>(data), job.rule);
        if (job.plan.axes[0].stride.of[SECOND_INPUT] != Variant::last_bytes ||
            (uintptr_t)aligned.of[FOLD_INPUTS - 1] %
                (LOAD_BYTES / Variant::widest * Variant::last_bytes))
            return walk_batches<Variant, APART>(walker, job, data, length, lane);
    }
    walk_batches<Variant, ADJACENT>(walker, job, data, length, lane);
}

INLINE Total fold_share(const GpuJob &job, int64_t slice, int member, bool by_handfuls) {
    const Plan &plan = job.plan;
    int lane = member & ((1 << job.squad_bits) - 1);
    int share = blockIdx.y << (job.teams.team_bits - job.squad_bits) | member >> job.squad_bits;
    int64_t position = share * job.share_length;
    int64_t end = smaller(position + job.share_length, plan.slice_length);
    int longest = (int)smaller((int64_t)FOLD_MAX_STEPS / 2 << job.squad_bits, LONGEST_WALK);
    Total total = total_empty();
    for (bool fresh = true; position < end; fresh = false) {
        Offsets start = locate_slice(plan, slice);
        int begin = inner_reciprocal(job) ? (int)(position % plan.axes[0].extent) : 0;
        Offsets at = locate(plan.axes, plan.reduced_rank, position - begin);
        int length = (int)smaller(end - position, longest);
        if (plan.reduced_rank > 1) {
            int64_t stretch =
                plan.axes[0].extent * (inner_reciprocal(job) ? plan.axes[1].extent : 1);
            length = (int)smaller(length, stretch - position % stretch);
        }
        position += length;
        Cursor data = plan_cursor(plan).moved(start.of, 1).moved(at.of, 1);
        const char *mask =
            plan.data[MASK] ? plan.data[MASK] + start.of[MASK] + at.of[MASK] : nullptr;
        /* With adjacent loads, a mask is the same for the whole stretch. */
        if (FOLD_INPUTS == 1 && job.load_bytes && mask && !*mask)
            continue;
        Walker walker = {lanes_start(), 0, 0, by_handfuls};
        bool walked = false;
        if (job.load_bytes || (FOLD_INPUTS == 2 && !plan.data[MASK]))
            with_variant(job.rule, [&](auto variant) {
                typedef decltype(variant) Variant;
                if constexpr (Variant::bytes != 0) {
                    if (FOLD_INPUTS == 1 || job.load_bytes)
                        walk_adjacent<Variant>(walker, job, data, length, lane);
                    else /* with its types known, so that the loads of both inputs overlap */
                        walk_elements<2 * ROW_LOADS, Variant>(walker, job, data, nullptr, begin,
                                                              begin + length, lane);
                    walked = true;
                }
            });
        if (!walked)
            with_type(job.rule, [&](auto variant) {
                typedef decltype(variant) Variant;
                constexpr int depth =
                    Variant::bytes % 8 == 0 || FOLD_INPUTS == 2 ? LOADS_IN_FLIGHT : 2 * WIDE_LOADS;
                walk_elements<depth, Variant>(walker, job, data, mask, begin, begin + length, lane);
            });
        Taken taken = {walker.count, walker.first_tag, plan.first_index + at.of[INDEX],
                       plan.axes[0].stride.of[INDEX]};
        Total next = total_of_lanes(&walker.lanes, 0, taken, &job.rule);
        total = fresh ? next : total_merge(total, next, &job.rule);
    }
    return total;
}

/* Every thread of the block must call this. Whether its rows are to be folded again without
 * handfuls. For a few that are undecided, the exact path is faster. */
INLINE bool needs_second_try(const GpuJob &job, bool by_handfuls, bool undecided) {
#ifdef HAS_HALF_HANDFULS
    return by_handfuls && job.parts == 1 && job.rule.input.bytes == 2 &&
           __syncthreads_count(undecided) * SECOND_TRY_SHARE >= BLOCK_THREADS >>
               job.teams.team_bits;
#else
    return false;
#endif
}

KERNEL(MIN_BLOCKS) fold_rows(const __grid_constant__ GpuJob job) {
    Seat seat = take_seat(job.teams);
    int64_t slice = seat.group;
    await_earlier_kernels(job.is_followed);
    bool reads = slice < job.plan.slice_count && !job.skips_totals, undecided;
#pragma unroll 1
    for (bool by_handfuls = job.takes_handfuls;; by_handfuls = false) {
        Total total = reads ? fold_share(job, slice, seat.member, by_handfuls) : total_empty();
        if constexpr (FOLD_INPUTS == 2) { /* keeping these would spill */
            seat = take_seat(job.teams, thread_afresh());
            slice = seat.group;
        }
        undecided = deliver(job, total, seat.member, slice, 0);
        if (!needs_second_try(job, by_handfuls, undecided))
            break;
    }
    settle_all<true>(job, undecided, 1, slice, 0);
}
