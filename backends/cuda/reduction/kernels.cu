/* Compiled once for each fold: its loop shapes on a GPU. */
#include "ops/math/lane.h"

#include "ops/reduction/fold.h"

#include "backends/cuda/grid.cuh"
#include "backends/cuda/reduction/job.h"
#include "backends/cuda/reduction/reading.cuh"

#include "backends/cuda/reduction/results.cuh"
#if FOLD_CLASS != CLASS_ORDERED
#include "backends/cuda/reduction/states.cuh"
#endif

enum { SECTOR_BYTES = 32, MIN_BLOCKS = RESIDENT_BLOCKS(FOLD_ROUNDS, FOLD_IS_HEAVY, sizeof(Total)) };

/* ---- Rows, whole tensors, and any layout that no other kernel takes ---- */

/* Two inputs and large Lanes leave registers for one load less, unless a block has them all. */
constexpr int ROW_LOADS =
    LOADS_IN_FLIGHT - (FOLD_INPUTS == 2 && sizeof(Lanes) > 48 && MIN_BLOCKS > 1);

/* One thread's steps along a stretch of the first reduced axis. A tag is a position in it. */
struct Walker {
    Lanes lanes;
    int count, first_tag;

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
    const int64_t *stride = job.plan.axes[0].stride.of;
    struct Loaded {
        Bits bits;
        bool wanted;
    };
    walker.expect(begin + lane, end, job.squad_bits, begin + lane, 1);
    stream<DEPTH>(
        begin + lane, end, 1 << job.squad_bits,
        [&](int i) {
            return Loaded{load_element<Variant>(data.moved(stride, i), rule),
                          !mask || mask[i * stride[MASK]]};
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
    stream<(sizeof(Whole) > 3 * LOAD_BYTES ? 2 : ROW_LOADS)>(
        lane, batches, squad,
        [&](int i) { return Whole::load(skip(aligned, i * elements), stride[SECOND_INPUT]); },
        [&](Whole batch, int i) { step_batch(walker.lanes, batch, head + i * elements, rule); },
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

INLINE Total fold_share(const GpuJob &job, int64_t slice, int member) {
    const Plan &plan = job.plan;
    int lane = member & ((1 << job.squad_bits) - 1);
    int share = blockIdx.y << (job.teams.team_bits - job.squad_bits) | member >> job.squad_bits;
    int64_t position = share * job.share_length;
    int64_t end = smaller(position + job.share_length, plan.slice_length);
    int longest = (int)smaller((int64_t)FOLD_MAX_STEPS / 2 << job.squad_bits, 1 << 27);
    Total total = total_empty();
    for (bool fresh = true; position < end; fresh = false) {
        Offsets start = locate_slice(plan, slice);
        Offsets at = locate(plan.axes, plan.reduced_rank, position);
        int length = (int)smaller(end - position, longest);
        if (plan.reduced_rank > 1)
            length = (int)smaller(length, plan.axes[0].extent - position % plan.axes[0].extent);
        position += length;
        Cursor data = plan_cursor(plan).moved(start.of, 1).moved(at.of, 1);
        Walker walker = {lanes_start(), 0, 0};
        bool walked = false;
        if (job.load_bytes || (FOLD_INPUTS == 2 && !plan.data[MASK]))
            with_variant(job.rule, [&](auto variant) {
                typedef decltype(variant) Variant;
                if constexpr (Variant::bytes != 0) {
                    if (FOLD_INPUTS == 1 || job.load_bytes)
                        walk_adjacent<Variant>(walker, job, data, length, lane);
                    else /* with its types known, so that the loads of both inputs overlap */
                        walk_elements<2 * ROW_LOADS, Variant>(walker, job, data, nullptr, 0, length,
                                                              lane);
                    walked = true;
                }
            });
        if (!walked)
            walk_elements<LOADS_IN_FLIGHT, General>(
                walker, job, data,
                plan.data[MASK] ? plan.data[MASK] + start.of[MASK] + at.of[MASK] : nullptr, 0,
                length, lane);
        Taken taken = {walker.count, walker.first_tag, plan.first_index + at.of[INDEX],
                       plan.axes[0].stride.of[INDEX]};
        Total next = total_of_lanes(&walker.lanes, 0, taken, &job.rule);
        total = fresh ? next : total_merge(total, next, &job.rule);
    }
    return total;
}

KERNEL(MIN_BLOCKS) fold_rows(const __grid_constant__ GpuJob job) {
    Seat seat = take_seat(job.teams);
    int64_t slice = seat.group;
    await_earlier_kernels(job.is_followed);
    Total total =
        slice < job.plan.slice_count ? fold_share(job, slice, seat.member) : total_empty();
    settle_all(job, deliver(job, total, seat.member, slice, 0), 1, slice, 0);
}

/* ---- Short rows: a thread folds whole rows of adjacent elements ---- */

/* load(at) reads the next ELEMENTS of a row, and use(lanes, those, the first's index) takes them.
 */
template <int ELEMENTS, class Variant, class Load, class Use>
INLINE void step_rows(Lanes (&lanes)[SLICES], const Cursor (&rows)[SLICES], int length,
                      const Rule &rule, Load load, Use use) {
    int i = 0;
#pragma unroll 1
    do {
        decltype(load(rows[0])) loaded[SLICES];
#pragma unroll
        for (int k = 0; k < SLICES; k++)
            loaded[k] = load(skip_elements<Variant>(rows[k], i, rule));
#pragma unroll
        for (int k = 0; k < SLICES; k++)
            use(lanes[k], loaded[k], i);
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

/* Drops the first. An index into the array would take it out of registers. */
INLINE void shift_lanes(Lanes (&lanes)[SLICES]) {
#pragma unroll
    for (int k = 1; k < SLICES; k++)
        lanes[k - 1] = lanes[k];
}

KERNEL(RESIDENT_BLOCKS(FOLD_ROUNDS, FOLD_IS_HEAVY &&FOLD_PAIR, sizeof(Total)))
fold_short_rows(const __grid_constant__ GpuJob job) {
    const Plan &plan = job.plan;
    const int64_t *stride = plan.axes[1].stride.of;
    int64_t start = (int64_t)blockIdx.x * (BLOCK_THREADS * SLICES);
    int last = (int)smaller(plan.slice_count - start, BLOCK_THREADS * SLICES) - 1,
        thread = threadIdx.x;
    Lanes lanes[SLICES];
    Cursor rows[SLICES];
#pragma unroll
    for (int k = 0; k < SLICES; k++) { /* threads past the end repeat the last row */
        lanes[k] = lanes_start();
        rows[k] = plan_cursor(plan)
                      .moved(stride, start)
                      .moved(stride, (unsigned)min(thread + k * BLOCK_THREADS, last));
    }
    await_earlier_kernels(job.is_followed);
    with_variant(job.rule,
                 [&](auto variant) { step_short_rows<decltype(variant)>(lanes, rows, job); });
    unsigned undecided = 0;
    with_output(job.rule, [&](const Rule &rule, auto plain) {
        Offsets at = locate(&plan.axes[1], 1, start + thread);
#pragma unroll(decltype(plain)::value ? SLICES : 1)
        for (int k = 0; k < SLICES; k++, shift_lanes(lanes)) {
            Taken taken = {(int)plan.slice_length, 0, plan.first_index,
                           plan.axes[0].stride.of[INDEX]};
            if (thread + k * BLOCK_THREADS <= last &&
                !finish(plan, rule, total_of_lanes(lanes, 0, taken, &rule), at, hint_place(k)))
                undecided |= 1 << k;
            for (int operand = OUTPUT; operand < MAX_OPERANDS; operand++)
                at.of[operand] += BLOCK_THREADS * stride[operand];
        }
    });
    settle_all(job, undecided, SLICES, start + thread, BLOCK_THREADS);
}

/* ---- Columns: a thread folds neighbouring slices, from one load a row ---- */

/* `jump` leads to the thread's next row. */
template <class Variant, Second SECOND>
INLINE void step_column_batches(Lanes (&lanes)[SLICES], Cursor data, const int64_t *jump, int steps,
                                const Rule &rule) {
    typedef Batch<Variant, SLICES, SECOND> Row;
    /* as many as the registers hold */
    constexpr int narrow_loads = FOLD_INPUTS == 2 ? 8 : FOLD_IS_HEAVY ? 12 : FOLD_ROUNDS ? 6 : 8;
    stream<(Variant::widest * SLICES == LOAD_BYTES ? LOADS_IN_FLIGHT : narrow_loads)>(
        0, steps, 1,
        [&](int) { /* loads come in order */
                   Cursor at = data;
                   data = data.moved(jump, 1);
                   return Row::load(at);
        },
        [&](Row row, int i) {
#pragma unroll
            for (int c = 0; c < SLICES; c++)
                step_bits<Variant>(lanes[c], row.element(c), i, rule);
        });
}

template <class Variant>
INLINE void fold_column_group(Lanes (&lanes)[SLICES], Cursor data, int steps, const GpuJob &job) {
    const Rule &rule = job.rule;
    const int64_t *across = job.plan.axes[1].stride.of;
    Offsets jump = locate(job.plan.axes, 1, 1 << job.teams.team_bits);
    if constexpr (Variant::bytes * SLICES >= 4 && Variant::widest * SLICES <= LOAD_BYTES) {
        if constexpr (FOLD_INPUTS == 2)
            if (across[SECOND_INPUT] == 0)
                return step_column_batches<Variant, REPEATED>(lanes, data, jump.of, steps, rule);
        step_column_batches<Variant, ADJACENT>(lanes, data, jump.of, steps, rule);
    } else {
#pragma unroll 1
        for (int i = 0; i < steps; i++, data = data.moved(jump.of, 1))
#pragma unroll
            for (int c = 0; c < SLICES; c++)
                step_bits<Variant>(lanes[c], load_element<Variant>(data.moved(across, c), rule), i,
                                   rule);
    }
}

KERNEL(MIN_BLOCKS) fold_columns(const __grid_constant__ GpuJob job) {
    const Plan &plan = job.plan;
    const int64_t *stride = plan.axes[0].stride.of;
    Seat seat = take_seat(job.teams);
    int64_t first = seat.group * SLICES, team = 1 << job.teams.team_bits;
    int64_t row = blockIdx.y * job.share_length + seat.member;
    int64_t end = smaller((blockIdx.y + 1) * job.share_length, plan.slice_length);
    bool present = first < plan.slice_count;
    int steps = present && row < end ? (int)((end - row - 1) >> job.teams.team_bits) + 1 : 0;
    Lanes lanes[SLICES];
    for (Lanes &column : lanes)
        column = lanes_start();
    Cursor data = plan_cursor(plan).moved(locate_slice(plan, first).of, 1).moved(stride, row);
    await_earlier_kernels(job.is_followed);
    with_variant(job.rule, [&](auto variant) {
        fold_column_group<decltype(variant)>(lanes, data, steps, job);
    });
    unsigned undecided = 0;
#pragma unroll 1
    for (int c = 0; c < SLICES; c++) {
        Taken taken = {steps, 0, plan.first_index + row * stride[INDEX], team * stride[INDEX]};
        Total total = total_of_lanes(&lanes[0], 0, taken, &job.rule);
        undecided |= deliver(job, total, seat.member, first + c, c) << c;
        shift_lanes(lanes);
    }
    settle_all(job, undecided, SLICES, first, 1);
}
