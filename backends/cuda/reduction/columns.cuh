/* Columns: a thread folds neighbouring slices, from one load a row. */
#pragma once

/* A thread's rows. */
struct Descent {
    Cursor data;
    const char *mask; /* or NULL */
    Offsets jump;     /* to its next row */
    int steps;
};

template <class Variant, Second SECOND>
INLINE void step_column_batches(Lanes (&lanes)[SLICES], Descent rows, int first, const Rule &rule) {
    typedef Batch<Variant, SLICES, SECOND> Row;
    /* as many as the registers hold */
    constexpr int narrow_loads = FOLD_INPUTS == 2 ? 8 : FOLD_ROUNDS && !HAS_HINT ? 12 : 8;
    constexpr int wide_loads = WIDE_LOADS - (FOLD_INPUTS == 1 && sizeof(Lanes) > 64);
    Cursor data = rows.data.moved(rows.jump.of, first);
    stream<(Variant::widest * SLICES == LOAD_BYTES ? wide_loads : narrow_loads)>(
        first, rows.steps, 1,
        [&](int) { /* loads come in order */
                   Cursor at = data;
                   data = data.moved(rows.jump.of, 1);
                   return Row::load(at);
        },
        [&](Row row, int i) {
#pragma unroll
            for (int c = 0; c < SLICES; c++)
                step_bits<Variant>(lanes[c], row.element(c), i, rule);
        });
}

/* `across` leads from one column's mask to the next one's. `counts` lose the elements that it
 * leaves out. */
template <class Variant>
INLINE void step_masked_columns(Lanes (&lanes)[SLICES], int (&counts)[SLICES], Descent rows,
                                int64_t across, const Rule &rule) {
    struct Loaded {
        Batch<Variant, SLICES> row;
        uint8_t wanted[SLICES];
    };
    stream<(FOLD_ROUNDS && !FOLD_IS_HEAVY ? 2 : 1) * MASKED_LOADS>(
        0, rows.steps, 1,
        [&](int) {
            Loaded loaded = {Batch<Variant, SLICES>::load(rows.data)};
#pragma unroll
            for (int c = 0; c < SLICES; c++)
                loaded.wanted[c] = __ldg((const uint8_t *)rows.mask + c * across);
            rows.data = rows.data.moved(rows.jump.of, 1);
            rows.mask += rows.jump.of[MASK];
            return loaded;
        },
        [&](Loaded loaded, int i) {
#pragma unroll
            for (int c = 0; c < SLICES; c++)
                if (loaded.wanted[c])
                    step_bits<Variant>(lanes[c], loaded.row.element(c), i, rule);
                else
                    counts[c]--;
        });
}

template <class Variant>
INLINE void fold_column_group(Lanes (&lanes)[SLICES], Descent rows, const GpuJob &job) {
    const Rule &rule = job.rule;
    const int64_t *across = job.plan.axes[1].stride.of;
    if constexpr (Variant::bytes * SLICES >= 4 && Variant::widest * SLICES <= LOAD_BYTES) {
        if constexpr (FOLD_INPUTS == 2)
            if (across[SECOND_INPUT] == 0)
                return step_column_batches<Variant, REPEATED>(lanes, rows, 0, rule);
        int first = 0;
        if constexpr (takes_handfuls<Variant>)
            if (job.takes_handfuls)
                first = take_column_handfuls<Variant>(lanes, rows.data.of[0], rows.jump.of[INPUT],
                                                      rows.steps);
        step_column_batches<Variant, ADJACENT>(lanes, rows, first, rule);
    } else {
#pragma unroll 1
        for (int i = 0; i < rows.steps; i++, rows.data = rows.data.moved(rows.jump.of, 1))
#pragma unroll
            for (int c = 0; c < SLICES; c++)
                step_bits<Variant>(
                    lanes[c], load_element<Variant>(rows.data.moved(across, c), rule), i, rule);
    }
}

KERNEL(MIN_BLOCKS) fold_columns(const __grid_constant__ GpuJob job) {
    Seat seat = take_seat(job.teams);
    const Plan &plan = job.plan;
    const int64_t *stride = plan.axes[0].stride.of;
    int64_t first = seat.group * SLICES, team = 1 << job.teams.team_bits;
    int64_t row = blockIdx.y * job.share_length + seat.member;
    int64_t end = smaller((blockIdx.y + 1) * job.share_length, plan.slice_length);
    bool present = first < plan.slice_count, reads = present && row < end && !job.skips_totals;
    Offsets start = locate_slice(plan, first);
    Descent rows = {
        plan_cursor(plan).moved(start.of, 1).moved(stride, row),
        FOLD_INPUTS == 1 && plan.data[MASK] ? plan.data[MASK] + start.of[MASK] + row * stride[MASK]
                                            : nullptr,
        locate(plan.axes, 1, team), reads ? (int)((end - row - 1) >> job.teams.team_bits) + 1 : 0};
    Lanes lanes[SLICES];
    int counts[SLICES];
#pragma unroll
    for (int c = 0; c < SLICES; c++) {
        lanes[c] = lanes_start();
        counts[c] = rows.steps;
    }
    await_earlier_kernels(job.is_followed);
    if (rows.mask)
        with_type(job.rule, [&](auto variant) {
            if constexpr (decltype(variant)::bytes != 0)
                step_masked_columns<decltype(variant)>(lanes, counts, rows,
                                                       plan.axes[1].stride.of[MASK], job.rule);
        });
    else
        with_variant(job.rule,
                     [&](auto variant) { fold_column_group<decltype(variant)>(lanes, rows, job); });
    unsigned undecided = 0;
#pragma unroll 1
    for (int c = 0; c < SLICES; c++, shift_down(lanes), shift_down(counts)) {
        Taken taken = {counts[0], 0, plan.first_index + row * stride[INDEX], team * stride[INDEX]};
        Total total = total_of_lanes(&lanes[0], 0, taken, &job.rule);
        undecided |= deliver(job, total, seat.member, first + c, c) << c;
    }
    settle_all<true>(job, undecided, SLICES, first, 1);
}
