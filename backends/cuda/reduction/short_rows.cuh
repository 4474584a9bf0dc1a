/* Short rows: a thread folds whole rows of adjacent elements. */
#pragma once

enum { SECTOR_BYTES = 32 };

/* load(at) reads the next ELEMENTS of a row, and use(state, those, the first's index) takes them.
 */
template <int ELEMENTS, class Variant, class State, int ROWS, class Load, class Use>
INLINE void step_rows(State (&states)[ROWS], const Cursor (&rows)[ROWS], int length,
                      const Rule &rule, Load load, Use use) {
    int i = 0;
#pragma unroll 1
    do {
        decltype(load(rows[0])) loaded[ROWS];
#pragma unroll
        for (int k = 0; k < ROWS; k++)
            loaded[k] = load(skip_elements<Variant>(rows[k], i, rule));
#pragma unroll
        for (int k = 0; k < ROWS; k++)
            use(states[k], loaded[k], i);
    } while ((i += ELEMENTS) < length);
}

template <class Variant, int BYTES>
INLINE void step_row_batches(Lanes (&lanes)[SLICES], const Cursor (&rows)[SLICES], int length,
                             const Rule &rule) {
    constexpr int elements = BYTES / Variant::widest;
    typedef Batch<Variant, elements> Whole;
    step_rows<elements, Variant>(
        lanes, rows, length, rule, [](Cursor at) { return Whole::load(at); },
        [&](Lanes &row, Whole batch, int i) { step_batch(row, batch, i, rule); });
}

template <class Variant>
INLINE void step_short_rows(Lanes (&lanes)[SLICES], const Cursor (&rows)[SLICES],
                            const GpuJob &job) {
    const Rule &rule = job.rule;
    int length = (int)job.plan.slice_length;
    /* Half a sector may be gone from L1 by the next load. */
    if constexpr (Variant::bytes >= (FOLD_IS_HEAVY ? 8 : 4))
        if (job.load_bytes == 16 && length * Variant::bytes % SECTOR_BYTES == 0)
            return step_row_batches<Variant, SECTOR_BYTES>(lanes, rows, length, rule);
    if constexpr (Variant::bytes != 0)
        if (job.load_bytes == 16)
            return step_row_batches<Variant, 16>(lanes, rows, length, rule);
    if constexpr (Variant::widest == 1)
        if (job.load_bytes == 8)
            return step_row_batches<Variant, 8>(lanes, rows, length, rule);
    step_rows<1, Variant>(
        lanes, rows, length, rule, [&](Cursor at) { return load_element<Variant>(at, rule); },
        [&](Lanes &row, Bits bits, int i) { step_bits<Variant>(row, bits, i, rule); });
}

/* A thread's rows are BLOCK_THREADS apart. Those past the end repeat the last. */
template <int ROWS>
INLINE void find_rows(Cursor (&rows)[ROWS], const Plan &plan, int64_t start, int first, int last) {
    const int64_t *stride = plan.axes[1].stride.of;
#pragma unroll
    for (int k = 0; k < ROWS; k++)
        rows[k] = plan_cursor(plan)
                      .moved(stride, start)
                      .moved(stride, (unsigned)min(first + k * BLOCK_THREADS, last));
}

#ifdef HAS_HALF_HANDFULS
/* Calls use(handful, element) for each element of each row. */
template <class Variant, class Use>
INLINE void pass_over_rows(Handful (&handfuls)[SHORT_ROWS], const Cursor (&rows)[SHORT_ROWS],
                           const GpuJob &job, Use use) {
    typedef Batch<Variant, LOAD_BYTES / 2> Whole;
    int length = (int)job.plan.slice_length;
    if (job.load_bytes == LOAD_BYTES)
        step_rows<LOAD_BYTES / 2, Variant>(
            handfuls, rows, length, job.rule, [](Cursor at) { return Whole::load(at); },
            [&](Handful &handful, Whole batch, int) {
#pragma unroll
                for (int i = 0; i < LOAD_BYTES / 2; i++)
                    use(&handful, morsel_of<Variant>(batch.element(i)), Variant::constant);
            });
    else
        step_rows<1, Variant>(
            handfuls, rows, length, job.rule,
            [&](Cursor at) { return load_element<Variant>(at, job.rule); },
            [&](Handful &handful, Bits bits, int) {
                use(&handful, morsel_of<Variant>(bits), Variant::constant);
            });
}

template <class Variant>
INLINE void bound_rows(SingleBounds (&bounds)[SHORT_ROWS], const Cursor (&rows)[SHORT_ROWS],
                       const GpuJob &job) {
    Handful handfuls[SHORT_ROWS];
    for (Handful &handful : handfuls)
        handful = handful_start();
    if (HANDFUL_LOOKS)
        pass_over_rows<Variant>(handfuls, rows, job, [](Handful *handful, Single x, int variant) {
            handful_look(handful, x, variant);
        });
    for (Handful &handful : handfuls)
        handful_aim(&handful, nullptr, 0, Variant::constant);
    pass_over_rows<Variant>(handfuls, rows, job, [](Handful *handful, Single x, int variant) {
        handful_add(handful, x, variant);
    });
#pragma unroll
    for (int k = 0; k < SHORT_ROWS; k++)
        bounds[k] = handful_bounds(&handfuls[k], (int)job.plan.slice_length, &job.rule);
}

/* Takes each 16-bit row as one handful. Returns a bit for each that this decided. */
INLINE unsigned try_rows_as_handfuls(const GpuJob &job, int64_t start, int last, unsigned present) {
    const Plan &plan = job.plan;
    Cursor rows[SHORT_ROWS];
    SingleBounds bounds[SHORT_ROWS] = {};
    find_rows(rows, plan, start, threadIdx.x, last);
    with_variant(job.rule, [&](auto variant) {
        if constexpr (decltype(variant)::bytes == 2 && takes_handfuls<decltype(variant)>)
            bound_rows<decltype(variant)>(bounds, rows, job);
    });
    int64_t stride = plan.axes[1].stride.of[OUTPUT];
    char *output = plan.data[OUTPUT] + (start + threadIdx.x) * stride;
    unsigned decided = 0;
#pragma unroll
    for (int k = 0; k < SHORT_ROWS; k++, output += BLOCK_THREADS * stride) {
        SingleBits bits;
        if (present >> k & 1 && bounds_round_alike(bounds[k], job.rule.output.dtype, &bits)) {
            store_bits(output, 2, bits);
            decided |= 1 << k;
        }
    }
    return decided;
}
#endif

KERNEL(SHORT_ROW_BLOCKS(FOLD_ROUNDS, FOLD_IS_HEAVY &&FOLD_PAIR, sizeof(Total)))
fold_short_rows(const __grid_constant__ GpuJob job) {
    const Plan &plan = job.plan;
    int64_t start = (int64_t)blockIdx.x * (BLOCK_THREADS * SHORT_ROWS);
    int last = (int)smaller(plan.slice_count - start, BLOCK_THREADS * SHORT_ROWS) - 1;
    int thread = threadIdx.x;
    unsigned open = (1U << ((last - thread + BLOCK_THREADS) >> BLOCK_BITS)) - 1, undecided = 0;
    await_earlier_kernels(job.is_followed);
#ifdef HAS_HALF_HANDFULS
    if (job.takes_handfuls && job.rule.input.bytes == 2)
        open &= ~try_rows_as_handfuls(job, start, last, open);
#endif
#pragma unroll 1
    for (int k = 0; k < SHORT_ROWS; k += SLICES) {
        unsigned wanted = open >> k & ((1 << SLICES) - 1);
        if (!wanted)
            continue;
        Lanes lanes[SLICES];
        Cursor rows[SLICES];
        for (Lanes &row : lanes)
            row = lanes_start();
        find_rows(rows, plan, start, thread + k * BLOCK_THREADS, last);
        with_variant(job.rule,
                     [&](auto variant) { step_short_rows<decltype(variant)>(lanes, rows, job); });
        Offsets at = locate(&plan.axes[1], 1, start + thread + k * BLOCK_THREADS);
        undecided |= finish_own_slices(job, lanes, wanted, at, BLOCK_THREADS, k) << k;
    }
    settle_all<false>(job, undecided, SHORT_ROWS, start + thread, BLOCK_THREADS);
}
