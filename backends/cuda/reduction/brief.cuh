/* Brief slices: a thread folds and finishes several whole ones. They are short rows of adjacent
 * elements, or if ACROSS, neighbouring short columns. */
#pragma once

enum { SECTOR_BYTES = 32 };

/* Calls use(state, batch, its first position) for each ELEMENTS of each row. */
template <int ELEMENTS, class Variant, class State, int COUNT, class Use>
INLINE void pass_along(State (&states)[COUNT], const Cursor (&rows)[COUNT], const GpuJob &job,
                       Use use) {
    auto load = [&](Cursor at) {
        if constexpr (ELEMENTS == 1)
            return Lone{load_element<Variant>(at, job.rule)};
        else
            return Batch<Variant, ELEMENTS>::load(at);
    };
    int i = 0;
#pragma unroll 1
    do {
        decltype(load(rows[0])) loaded[COUNT];
#pragma unroll
        for (int k = 0; k < COUNT; k++)
            loaded[k] = load(skip_elements<Variant>(rows[k], i, job.rule));
#pragma unroll
        for (int k = 0; k < COUNT; k++)
            use(states[k], loaded[k], i);
    } while ((i += ELEMENTS) < (int)job.plan.slice_length);
}

/* The same, with the widest loads that the rows allow. */
template <class Variant, class State, int COUNT, class Use>
INLINE void pass_along_rows(State (&states)[COUNT], const Cursor (&rows)[COUNT], const GpuJob &job,
                            Use use) {
    /* Half a sector may be gone from L1 by the next load. */
    if constexpr (Variant::bytes >= (FOLD_IS_HEAVY ? 8 : 4))
        if (job.load_bytes == 16 && job.plan.slice_length * Variant::bytes % SECTOR_BYTES == 0)
            return pass_along<SECTOR_BYTES / Variant::widest, Variant>(states, rows, job, use);
    if constexpr (Variant::bytes != 0)
        if (job.load_bytes == 16)
            return pass_along<16 / Variant::widest, Variant>(states, rows, job, use);
    if constexpr (Variant::widest == 1)
        if (job.load_bytes == 8)
            return pass_along<8, Variant>(states, rows, job, use);
    pass_along<1, Variant>(states, rows, job, use);
}

/* The same for the columns from `first` on, an element at a time. */
template <class Variant, class State, int COUNT, class Use>
INLINE void pass_across(State (&states)[COUNT], Cursor first, const GpuJob &job, Use use) {
    const int64_t *down = job.plan.axes[0].stride.of;
    int length = (int)job.plan.slice_length, extent = (int)job.plan.axes[0].extent, inner = 0;
    Cursor line = first;
    auto advance = [&] { /* through one reduced axis, or two */
                         first = first.moved(down, 1);
                         if (++inner == extent) {
                             first = line = line.moved(job.plan.axes[1].stride.of, 1);
                             inner = 0;
                         }
    };
    if constexpr (Variant::bytes * COUNT >= 4) {
#pragma unroll 1
        for (int i = 0; i < length; i += LOADS_IN_FLIGHT) {
            Batch<Variant, COUNT> loaded[LOADS_IN_FLIGHT] = {};
#pragma unroll
            for (int row = 0; row < LOADS_IN_FLIGHT; row++, advance())
                if (i + row < length)
                    loaded[row] = Batch<Variant, COUNT>::load(first);
#pragma unroll
            for (int row = 0; row < LOADS_IN_FLIGHT && i + row < length; row++)
#pragma unroll
                for (int k = 0; k < COUNT; k++)
                    use(states[k], Lone{loaded[row].element(k)}, i + row);
        }
    } else {
#pragma unroll 1
        for (int i = 0; i < length; i++, advance())
#pragma unroll
            for (int k = 0; k < COUNT; k++)
                use(states[k],
                    Lone{load_element<Variant>(skip_elements<Variant>(first, k, job.rule),
                                               job.rule)},
                    i);
    }
}

/* A thread's slices. */
template <bool ACROSS>
struct Brief {
    static constexpr int gap = ACROSS ? 1 : BLOCK_THREADS; /* from one to the next */
    const GpuJob &job;
    int count;
    Offsets at;

    __device__ Brief(const GpuJob &job) : job(job) { seat(threadIdx.x); }

    __device__ void seat(int thread) {
        const Plan &plan = job.plan;
        int64_t first = first_of(thread);
        count = (int)smaller(divide_up(larger(plan.slice_count - first, 0), gap), BRIEF_SLICES);
        at = locate(&kept(), ACROSS ? plan.kept_rank : 1, first);
    }

    /* Works out its place again, where keeping that until now would spill. */
    __device__ void spare_registers() {
        if constexpr (HAS_HINT && !ACROSS)
            seat(thread_afresh());
    }

    static __device__ int64_t first_of(int thread) {
        return (int64_t)blockIdx.x * (BLOCK_THREADS * BRIEF_SLICES) +
               thread * (ACROSS ? BRIEF_SLICES : 1);
    }

    __device__ const Axis &kept() const {
        return job.plan.axes[ACROSS ? job.plan.reduced_rank : 1];
    }

    __device__ Offsets place(int number) const {
        Offsets moved = at;
        for (int operand = 0; operand < MAX_OPERANDS; operand++)
            moved.of[operand] += number * gap * kept().stride.of[operand];
        return moved;
    }

    /* Over its slices from that number on. Any beyond its last repeat that one. */
    template <class Variant, class State, int COUNT, class Use>
    __device__ void pass(State (&states)[COUNT], int number, Use use) const {
        Cursor rows[COUNT];
#pragma unroll
        for (int k = 0; k < COUNT; k++)
            rows[k] = plan_cursor(job.plan).moved(place(min(number + k, count - 1)).of, 1);
        if constexpr (ACROSS)
            pass_across<Variant>(states, rows[0], job, use);
        else
            pass_along_rows<Variant>(states, rows, job, use);
    }
};

/* Stores the outputs of BYTES each that have a bit in `decided`; at once, where it can. */
template <int BYTES, int COUNT>
INLINE void store_decided(char *output, int64_t stride, const uint32_t (&bits)[COUNT],
                          unsigned decided) {
    if (stride == BYTES && decided == (1 << COUNT) - 1 &&
        (uintptr_t)output % (BYTES * COUNT) == 0) {
        Packet<BYTES *COUNT> packet = {};
#pragma unroll
        for (int k = 0; k < COUNT; k++)
            packet.template set<BYTES>(k, bits[k]);
        *(Packet<BYTES * COUNT> *)output = packet;
        return;
    }
#pragma unroll
    for (int k = 0; k < COUNT; k++)
        if (decided >> k & 1)
            store_bits(output + k * stride, BYTES, bits[k]);
}

#ifdef HAS_HALF_HANDFULS
template <class Variant, bool ACROSS>
INLINE void bound_slices(SingleBounds (&bounds)[BRIEF_SLICES], const Brief<ACROSS> &brief) {
    Handful handfuls[BRIEF_SLICES];
    auto show = [&](auto see) {
        brief.template pass<Variant>(handfuls, 0, [&](Handful &handful, auto batch, int) {
#pragma unroll
            for (int i = 0; i < batch.count; i++)
                see(&handful, morsel_of<Variant>(batch.element(i)), Variant::constant);
        });
    };
    for (Handful &handful : handfuls)
        handful = handful_start();
    if (HANDFUL_LOOKS)
        show([](Handful *handful, Single x, int variant) { handful_look(handful, x, variant); });
    for (Handful &handful : handfuls)
        handful_aim(&handful, nullptr, 0, Variant::constant);
    show([](Handful *handful, Single x, int variant) { handful_add(handful, x, variant); });
#pragma unroll
    for (int k = 0; k < BRIEF_SLICES; k++)
        bounds[k] = handful_bounds(&handfuls[k], (int)brief.job.plan.slice_length, &brief.job.rule);
}

/* Takes each 16-bit slice as one handful. Returns a bit for each that this decided. */
template <bool ACROSS>
INLINE unsigned finish_by_handfuls(const Brief<ACROSS> &brief) {
    const GpuJob &job = brief.job;
    SingleBounds bounds[BRIEF_SLICES];
    for (SingleBounds &own : bounds)
        own = bounds_unknown();
    with_variant(job.rule, [&](auto variant) {
        if constexpr (decltype(variant)::bytes == 2 && takes_handfuls<decltype(variant)>)
            bound_slices<decltype(variant)>(bounds, brief);
    });
    uint32_t bits[BRIEF_SLICES];
    unsigned decided = 0;
#pragma unroll
    for (int k = 0; k < BRIEF_SLICES; k++)
        decided |=
            (bounds_round_alike(bounds[k], job.rule.output.dtype, &bits[k]) && k < brief.count)
            << k;
    store_decided<2>(job.plan.data[OUTPUT] + brief.at.of[OUTPUT],
                     brief.gap * brief.kept().stride.of[OUTPUT], bits, decided);
    return decided;
}
#endif

#ifdef HAS_SKETCH
/* Writes the float32 outputs that the Lanes' plain bounds decide, and returns a bit for each. */
INLINE unsigned finish_by_sketches(const GpuJob &job, const Lanes (&lanes)[SLICES], unsigned wanted,
                                   char *output, int64_t stride) {
    const Rule &rule = job.rule;
    uint32_t bits[SLICES];
    unsigned decided = 0;
#pragma unroll
    for (int k = 0; k < SLICES; k++) {
        Real count = (int)job.plan.slice_length - lanes[k].skipped;
        Ends ends = ratio_ends(sketch_ratio(sketch_of_lanes(&lanes[k], count), &rule), rule.flags);
        Single upper = (Single)ends.upper;
        bits[k] = single_is_nan(upper) ? format_of(DTYPE_FLOAT32).nan : single_bits(upper);
        decided |= (single_is_nan(upper) || bits[k] == single_bits((Single)ends.lower)) << k;
    }
    store_decided<4>(output, stride, bits, decided & wanted);
    return decided;
}
#endif

/* Finishes the slices from that number on that have a bit in `wanted`, and returns the bits of
 * those that need the exact path. */
template <bool ACROSS>
INLINE unsigned finish_by_lanes(Brief<ACROSS> brief, int number, unsigned wanted) {
    const GpuJob &job = brief.job;
    brief.spare_registers();
    const Plan &plan = job.plan;
    Lanes lanes[SLICES];
    for (Lanes &slice : lanes)
        slice = lanes_start();
    with_variant(job.rule, [&](auto variant) {
        brief.template pass<decltype(variant)>(lanes, number, [&](Lanes &slice, auto batch, int i) {
            step_batch<decltype(variant)>(slice, batch, i, job.rule);
        });
    });
    brief.spare_registers();
#ifdef HAS_SKETCH
    if (job.rule.output.dtype == DTYPE_FLOAT32 &&
        !(job.rule.flags & (INITIAL | ACCUMULATE | PARTIAL)))
        wanted &= ~finish_by_sketches(job, lanes, wanted,
                                      plan.data[OUTPUT] + brief.place(number).of[OUTPUT],
                                      brief.gap * brief.kept().stride.of[OUTPUT]);
    if (!wanted)
        return 0;
#endif
    unsigned undecided = 0;
    with_output(job.rule, [&](const Rule &rule, auto plain) {
#pragma unroll(decltype(plain)::value ? SLICES : 1)
        for (int k = 0; k < SLICES; k++, shift_down(lanes)) {
            Taken taken = {(int)plan.slice_length, 0, plan.first_index,
                           plan.axes[0].stride.of[INDEX]};
            if (wanted >> k & 1 && !finish(plan, rule, total_of_lanes(lanes, 0, taken, &rule),
                                           brief.place(number + k), hint_place(number + k)))
                undecided |= 1 << k;
        }
    });
    return undecided;
}

template <bool ACROSS>
INLINE void fold_brief_slices(const GpuJob &job) {
    Brief<ACROSS> brief(job);
    unsigned undecided = (1U << brief.count) - 1;
    await_earlier_kernels(job.is_followed);
#ifdef HAS_HALF_HANDFULS
    if (undecided && job.takes_handfuls && job.rule.input.bytes == 2)
        undecided &= ~finish_by_handfuls(brief);
#endif
#pragma unroll 1
    for (int number = 0; number < BRIEF_SLICES; number += SLICES)
        if (unsigned wanted = undecided >> number & ((1 << SLICES) - 1))
            undecided ^= (wanted ^ finish_by_lanes(brief, number, wanted)) << number;
    settle_all<false>(job, undecided, BRIEF_SLICES, brief.first_of(thread_afresh()), brief.gap);
}

enum {
    BRIEF_BLOCKS = BRIEF_RESIDENT_BLOCKS(FOLD_ROUNDS, FOLD_IS_HEAVY &&FOLD_PAIR, sizeof(Total))
};

KERNEL(BRIEF_BLOCKS) fold_short_rows(const __grid_constant__ GpuJob job) {
    fold_brief_slices<false>(job);
}

#if FOLD_INPUTS == 1
KERNEL(BRIEF_BLOCKS) fold_short_columns(const __grid_constant__ GpuJob job) {
    fold_brief_slices<true>(job);
}
#endif
