/* Compiled once for each fold: its loop shapes on a GPU. */
#include "ops/lane.h"

#include "ops/state.h"

#include "backends/cuda/grid.cuh"
#include "backends/cuda/variants.cuh"

#include "backends/cuda/results.cuh"
#if !FOLD_EXACT_IN_ORDER
#include "backends/cuda/states.cuh"
#endif

enum {
    LOADS_IN_FLIGHT = 4,
    SECTOR_BYTES = 32,
    MIN_BLOCKS = RESIDENT_BLOCKS(FOLD_ROUNDS, FOLD_COSTLY)
};

/* ---- Rows, whole tensors, and any layout that no other kernel takes ---- */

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
INLINE void walk_elements(Walker &walker, const GpuJob &job, const char *data, const uint8_t *mask,
                          int begin, int end, int lane) {
    const Rule &rule = job.rule;
    const int64_t *step = job.plan.axes[0].step.of;
    struct Loaded {
        uint64_t bits;
        bool wanted;
    };
    walker.expect(begin + lane, end, job.squad_bits, begin + lane, 1);
    stream<DEPTH>(
        begin + lane, end, 1 << job.squad_bits,
        [&](int i) {
            int bytes = Variant::bytes ? Variant::bytes : rule.input.bytes;
            return Loaded{load_bits(data + i * step[INPUT], bytes), !mask || mask[i * step[MASK]]};
        },
        [&](Loaded x, int i) {
            if (x.wanted)
                step_bits<Variant>(walker.lanes, x.bits, i, rule);
            else
                walker.count--;
        });
}

/* Single elements up to an aligned address, whole packets, then single elements again. */
template <class Variant>
INLINE void walk_packets(Walker &walker, const GpuJob &job, const char *data, int length,
                         int lane) {
    constexpr int bytes = Variant::bytes, elements = LOAD_BYTES / bytes;
    int head = min(length, (int)(-(uintptr_t)data % LOAD_BYTES) / bytes);
    int packets = (length - head) / elements, tail = head + packets * elements;
    int squad = 1 << job.squad_bits;
    auto single = [&](int i, int end) { return i < end ? load_bits(data + i * bytes, bytes) : 0; };
    auto singles = [&](uint64_t bits, int i, int end) {
#pragma unroll 1
        for (; i < end; i += squad, bits = single(i, end)) {
            walker.expect(0, 1, 0, i, 1);
            step_bits<Variant>(walker.lanes, bits, i, job.rule);
        }
    };
    uint64_t head_bits = single(lane, head), tail_bits = single(tail + lane, length);
    const char *aligned = data + head * bytes;
    stream<LOADS_IN_FLIGHT>(
        lane, packets, squad,
        [&](int i) { return load_packet<LOAD_BYTES>(aligned + (unsigned)i * LOAD_BYTES); },
        [&](Packet<LOAD_BYTES> packet, int i) {
            step_packet<Variant>(walker.lanes, packet, head + i * elements, job.rule);
        },
        [&] {
            singles(head_bits, lane, head);
            walker.expect(lane, packets, job.squad_bits, head + lane * elements, elements);
        });
    singles(tail_bits, tail + lane, length);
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
        const char *data = plan.input + start.of[INPUT] + at.of[INPUT];
        Walker walker = {lanes_start(), 0, 0};
        bool walked = false;
        if (job.load_bytes)
            with_variant(job.rule, [&](auto variant) {
                if constexpr (decltype(variant)::bytes != 0) {
                    walk_packets<decltype(variant)>(walker, job, data, length, lane);
                    walked = true;
                }
            });
        if (!walked)
            walk_elements<LOADS_IN_FLIGHT, General>(
                walker, job, data, plan.mask ? plan.mask + start.of[MASK] + at.of[MASK] : nullptr,
                0, length, lane);
        Taken taken = {walker.count, walker.first_tag, plan.first_index + at.of[INDEX],
                       plan.axes[0].step.of[INDEX]};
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
template <int ELEMENTS, class Load, class Use>
INLINE void step_rows(Lanes (&lanes)[SLICES], const char *const (&rows)[SLICES], int length,
                      int bytes, Load load, Use use) {
    int i = 0;
#pragma unroll 1
    do {
        decltype(load(nullptr)) loaded[SLICES];
#pragma unroll
        for (int k = 0; k < SLICES; k++)
            loaded[k] = load(rows[k] + (unsigned)(i * bytes));
#pragma unroll
        for (int k = 0; k < SLICES; k++)
            use(lanes[k], loaded[k], i);
    } while ((i += ELEMENTS) < length);
}

template <class Variant, int BYTES>
INLINE void step_row_packets(Lanes (&lanes)[SLICES], const char *const (&rows)[SLICES], int length,
                             const Rule &rule) {
    step_rows<BYTES / Variant::bytes>(
        lanes, rows, length, Variant::bytes, [](const char *at) { return load_packet<BYTES>(at); },
        [&](Lanes &row, Packet<BYTES> packet, int i) {
            step_packet<Variant>(row, packet, i, rule);
        });
}

template <class Variant>
INLINE void step_short_rows(Lanes (&lanes)[SLICES], const char *const (&rows)[SLICES],
                            const GpuJob &job) {
    const Rule &rule = job.rule;
    int length = (int)job.plan.slice_length;
    /* Half a sector may be gone from L1 by the next load. */
    if constexpr (Variant::bytes >= (FOLD_COSTLY ? 8 : 4))
        if (job.load_bytes == 16 && length * Variant::bytes % SECTOR_BYTES == 0)
            return step_row_packets<Variant, SECTOR_BYTES>(lanes, rows, length, rule);
    if constexpr (Variant::bytes != 0)
        if (job.load_bytes == 16)
            return step_row_packets<Variant, 16>(lanes, rows, length, rule);
    if constexpr (Variant::bytes == 1)
        if (job.load_bytes == 8)
            return step_row_packets<Variant, 8>(lanes, rows, length, rule);
    int bytes = Variant::bytes ? Variant::bytes : rule.input.bytes;
    step_rows<1>(
        lanes, rows, length, bytes, [&](const char *at) { return load_bits(at, bytes); },
        [&](Lanes &row, uint64_t bits, int i) { step_bits<Variant>(row, bits, i, rule); });
}

/* Drops the first. An index into the array would take it out of registers. */
INLINE void shift_lanes(Lanes (&lanes)[SLICES]) {
#pragma unroll
    for (int k = 1; k < SLICES; k++)
        lanes[k - 1] = lanes[k];
}

KERNEL(RESIDENT_BLOCKS(FOLD_ROUNDS, FOLD_COSTLY &&FOLD_PAIR))
fold_short_rows(const __grid_constant__ GpuJob job) {
    const Plan &plan = job.plan;
    const int64_t *step = plan.axes[1].step.of;
    int64_t start = (int64_t)blockIdx.x * (BLOCK_THREADS * SLICES);
    int last = (int)smaller(plan.slice_count - start, BLOCK_THREADS * SLICES) - 1,
        thread = threadIdx.x;
    Lanes lanes[SLICES];
    const char *rows[SLICES];
#pragma unroll
    for (int k = 0; k < SLICES; k++) { /* threads past the end repeat the last row */
        lanes[k] = lanes_start();
        rows[k] = plan.input + start * step[INPUT] +
                  (unsigned)min(thread + k * BLOCK_THREADS, last) * step[INPUT];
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
                           plan.axes[0].step.of[INDEX]};
            if (thread + k * BLOCK_THREADS <= last &&
                !finish(plan, rule, total_of_lanes(lanes, 0, taken, &rule), at, hint_place(k)))
                undecided |= 1 << k;
            for (int operand = OUTPUT; operand < OPERAND_COUNT; operand++)
                at.of[operand] += BLOCK_THREADS * step[operand];
        }
    });
    settle_all(job, undecided, SLICES, start + thread, BLOCK_THREADS);
}

/* ---- Columns: a thread folds neighbouring slices, from one load a row ---- */

template <class Variant>
INLINE void fold_column_group(Lanes (&lanes)[SLICES], const char *data, int64_t jump, int steps,
                              const Rule &rule) {
    if constexpr (Variant::bytes * SLICES >= 4 && Variant::bytes * SLICES <= LOAD_BYTES) {
        constexpr int bytes = Variant::bytes * SLICES;
        constexpr int narrow_loads = FOLD_COSTLY   ? 12
                                     : FOLD_ROUNDS ? 6
                                                   : 8; /* as many as the registers hold */
        stream<(bytes == LOAD_BYTES ? LOADS_IN_FLIGHT : narrow_loads)>(
            0, steps, 1,
            [&](int) { /* loads come in order */
                       data += jump;
                       return load_packet<bytes>(data - jump);
            },
            [&](Packet<bytes> packet, int i) {
#pragma unroll
                for (int c = 0; c < SLICES; c++)
                    step_bits<Variant>(lanes[c], packet.template bits<Variant::bytes>(c), i, rule);
            });
    } else {
        int bytes = rule.input.bytes;
#pragma unroll 1
        for (int i = 0; i < steps; i++, data += jump)
#pragma unroll
            for (int c = 0; c < SLICES; c++)
                step_bits<Variant>(lanes[c], load_bits(data + c * bytes, bytes), i, rule);
    }
}

KERNEL(MIN_BLOCKS) fold_columns(const __grid_constant__ GpuJob job) {
    const Plan &plan = job.plan;
    const int64_t *step = plan.axes[0].step.of;
    Seat seat = take_seat(job.teams);
    int64_t first = seat.group * SLICES, team = 1 << job.teams.team_bits;
    int64_t row = blockIdx.y * job.share_length + seat.member;
    int64_t end = smaller((blockIdx.y + 1) * job.share_length, plan.slice_length);
    bool present = first < plan.slice_count;
    int steps = present && row < end ? (int)((end - row - 1) >> job.teams.team_bits) + 1 : 0;
    Lanes lanes[SLICES];
    for (Lanes &column : lanes)
        column = lanes_start();
    const char *data = plan.input + locate_slice(plan, first).of[INPUT] + row * step[INPUT];
    await_earlier_kernels(job.is_followed);
    with_variant(job.rule, [&](auto variant) {
        fold_column_group<decltype(variant)>(lanes, data, team * step[INPUT], steps, job.rule);
    });
    unsigned undecided = 0;
#pragma unroll 1
    for (int c = 0; c < SLICES; c++) {
        Taken taken = {steps, 0, plan.first_index + row * step[INDEX], team * step[INDEX]};
        Total total = total_of_lanes(&lanes[0], 0, taken, &job.rule);
        undecided |= deliver(job, total, seat.member, first + c, c) << c;
        shift_lanes(lanes);
    }
    settle_all(job, undecided, SLICES, first, 1);
}
