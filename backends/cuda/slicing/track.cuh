/* One thread's way along its line: reading elements, four at a time, and writing results. */
#pragma once

#include "backends/cuda/packets.cuh"
#include "ops/reduction/slicing/elements.h"
#include "ops/reduction/states/taking.h"
#if FOLD_ROUNDS
#include "ops/math/round.h"
#endif

enum { QUAD = 4 };
constexpr bool IS_HEAVY = FOLD_IS_HEAVY; /* a pragma expands no macro */

struct Seat {
    int64_t line, item;
    bool is_taken; /* both exist; otherwise the line is the last one */
};

/* The bit of a thread's number at which its item starts. */
INLINE int first_item_bit(const Seating &seating) {
    return seating.lines_first ? seating.line_bits : 0;
}

INLINE Seat seat_in(const GpuSlicingJob &job, uint32_t block) {
    const Seating &seating = job.seating;
    int bits = seating.lines_first ? seating.line_bits : BLOCK_BITS - seating.line_bits;
    uint32_t outer = block / seating.first_blocks;
    int64_t first = (int64_t)(block - outer * seating.first_blocks) << bits |
                    (threadIdx.x & ((1U << bits) - 1));
    int64_t second = (int64_t)outer << (BLOCK_BITS - bits) | threadIdx.x >> bits;
    int64_t line = seating.lines_first ? first : second,
            item = seating.lines_first ? second : first;
    int64_t last_line = job.lines.plan.slice_count - 1;
    return {smaller(line, last_line), item, line <= last_line && item < seating.item_count};
}

/* How most kernels start. */
INLINE Seat take_seat(const GpuSlicingJob &job) {
    await_earlier_kernels(job.is_followed);
    return seat_in(job, blockIdx.x);
}

/* Drops the first of four. A loop that does so needs no index, which would take them out of
 * registers, and so it need not be unrolled. */
template <class Thing>
INLINE void shift_quad(Thing (&things)[QUAD]) {
#pragma unroll
    for (int i = 1; i < QUAD; i++)
        things[i - 1] = things[i];
}

struct Quad {
    uint64_t bits[QUAD];
    int64_t positions[QUAD];
    unsigned wanted; /* bit i: element i is in the line, and not masked */

    __device__ void shift() {
        shift_quad(bits);
        shift_quad(positions);
        wanted >>= 1;
    }
};

template <int BYTES>
INLINE void load_adjacent(const char *at, uint64_t (&bits)[QUAD]) {
    Packet<QUAD *BYTES> packet = load_packet<QUAD * BYTES>(at);
#pragma unroll
    for (int i = 0; i < QUAD; i++)
        bits[i] = packet.template bits<BYTES>(i);
}

template <int BYTES>
INLINE void store_adjacent(char *at, const uint64_t (&bits)[QUAD]) {
    Packet<QUAD *BYTES> packet = {};
#pragma unroll
    for (int i = 0; i < QUAD; i++)
        packet.template set<BYTES>(i, bits[i] & (UINT64_MAX >> (64 - 8 * BYTES)));
    if constexpr (BYTES == 8) {
        const uint32_t *words = packet.words;
        ((uint4 *)at)[0] = {words[0], words[1], words[2], words[3]};
        ((uint4 *)at)[1] = {words[4], words[5], words[6], words[7]};
    } else {
        *(Packet<QUAD * BYTES> *)at = packet;
    }
}

INLINE bool is_packet(const char *at, int64_t stride, int bytes) {
    return stride == bytes && ((unsigned)(uintptr_t)at & (min(QUAD * bytes, LOAD_BYTES) - 1)) == 0;
}

template <int BYTES>
struct Size {
    static constexpr int bytes = BYTES;
};

/* Calls body(size) with those bytes as a constant. */
template <class Body>
INLINE void with_size(int bytes, Body body) {
    if (bytes == 4)
        body(Size<4>());
    else if (bytes == 2)
        body(Size<2>());
    else if (bytes == 8)
        body(Size<8>());
    else
        body(Size<1>());
}

/* How a kernel comes by its elements. */
enum Reading { IN_PACKETS, ONE_BY_ONE, BY_ORDER, BY_ORDER_IF_GROUPED };

/* With IS_PLAIN, the rule has the commonest type as a constant, and there is no mask, no term and
 * no state to make. */
template <bool IS_PLAIN>
struct Track {
    /* The loops of light folds and known types are unrolled. */
    static constexpr bool is_quick = IS_PLAIN || !FOLD_ROUNDS;
    static constexpr int quads_in_flight = IS_PLAIN || (FOLD_READS == READS_KEYS && TOTAL_WORDS == 1) ? 4 : 1;

    const GpuSlicingJob &job;
    const Rule &rule;
    int64_t line;
    Offsets at;

    __device__ int bytes() const { return variant_bytes(rule.variant, 0); }

    /* Of the four places from `place` on, those from the `begin`th to before the `end`th. */
    template <Reading READING>
    __device__ Quad read(int64_t place, int begin, int end) const {
        const Lines &lines = job.lines;
        bool has_order =
            READING == BY_ORDER || (READING == BY_ORDER_IF_GROUPED && lines.is_grouped);
        int64_t stride = lines.plan.axes[0].stride.of[INPUT];
        Quad quad = {{}, {}, 0};
#pragma unroll
        for (int i = 0; i < QUAD; i++) {
            bool is_inside = i >= begin && i < end;
            quad.wanted |= is_inside << i;
            quad.positions[i] = place + i;
            if (has_order && is_inside)
                quad.positions[i] = ((const Position *)lines.groups.order)[place + i];
        }
        const char *data = along_line(&lines, &at, INPUT, place);
        with_size(bytes(), [&](auto size) {
            if (READING != ONE_BY_ONE && !has_order && begin <= 0 && end >= QUAD &&
                is_packet(data, stride, size.bytes))
                return load_adjacent<decltype(size)::bytes>(data, quad.bits);
#pragma unroll
            for (int i = 0; i < QUAD; i++, data += stride)
                if (i >= begin && i < end)
                    quad.bits[i] = load_bits(
                        has_order ? along_line(&lines, &at, INPUT, quad.positions[i]) : data,
                        size.bytes);
        });
        if (!IS_PLAIN && lines.plan.data[MASK])
#pragma unroll
            for (int i = 0; i < QUAD; i++)
                if (i >= begin && i < end && !*along_line(&lines, &at, MASK, quad.positions[i]))
                    quad.wanted &= ~(1U << i);
        return quad;
    }

    /* Calls use(bits, position) for the wanted elements at those of the places that are in the
     * line. */
    template <Reading READING, int DEPTH, class Use>
    __device__ void for_each(int64_t begin, int64_t end, Use use) const {
        begin = larger(begin, 0);
        int count = (int)larger(smaller(end, job.lines.length) - begin, 0);
#pragma unroll 1
        for (int done = 0; done < count; done += DEPTH * QUAD) {
            Quad quads[DEPTH];
#pragma unroll
            for (int k = 0; k < DEPTH; k++)
                quads[k] = read<READING>(begin + done + k * QUAD, 0, count - done - k * QUAD);
#pragma unroll
            for (Quad &quad : quads)
#pragma unroll(is_quick ? QUAD : 1)
                for (int i = 0; i < QUAD; i++, quad.shift())
                    if (quad.wanted & 1)
                        use(quad.bits[0], quad.positions[0]);
        }
    }

    /* The scans are written for a Sum, with these functions. Here that is a Total. */
    typedef Total Sum;
    static constexpr bool is_first_try = false;

    static __device__ Total sum_of(Total total) { return total; }
    static __device__ Total empty() { return total_empty(); }
    __device__ Total merge(Total a, Total b) const { return total_merge(a, b, &rule); }

    __device__ Total add(Total total, uint64_t bits, int64_t position) const {
        return merge(total, total_of_bits(bits, position, rule.variant, &job.lines, &rule));
    }

    /* Of at most PILE_LIMIT places. */
    template <Reading READING, int DEPTH = quads_in_flight>
    __device__ Total fold(int64_t begin, int64_t end) const {
        Pile pile = pile_start();
        for_each<READING, DEPTH>(begin, end, [&](uint64_t bits, int64_t position) {
            pile_take(&pile, bits, position, rule.variant, &job.lines, &rule);
        });
        return total_of_pile(&pile, &rule);
    }

    /* Merges into `total` every `step`th of the nodes that cover those leaves. */
    __device__ void take_nodes(Total &total, Places leaves, int first, int step) const {
        const Tree &tree = job.totals;
        for (Cover cover = cover_of(&tree, leaves); cover_next(&tree, &cover);)
#pragma unroll 1
            for (int i = first; i < cover.count; i += step)
                total = total_merge(
                    total, total_load(node_at(&tree, cover_node(&cover, i), line), 1), &rule);
    }

    /* UNDECIDED if the exact path must find it. */
    __device__ uint64_t result_bits(Total total, int output) const {
        Wide old = 0;
#if FOLD_ROUNDS
        return round_enclosure(answer_of(total, &old, output, &rule), &rule.output);
#else
        return answer_of(total, &old, output, &rule);
#endif
    }

    __device__ bool blanks() const { return FOLD_CLASS == CLASS_COUNTING && job.lines.blanks; }

    __device__ void store(int64_t result, int output, uint64_t bits) const {
        const Lines &lines = job.lines;
        if (!blanks())
            return store_bits(along_line(&lines, &at, OUTPUT + output, result), rule.output.bytes,
                              bits);
#pragma unroll
        for (int operand = OUTPUT; operand <= SECOND_OUTPUT; operand++)
            if (bits && lines.plan.data[operand])
                store_bits(along_line(&lines, &at, operand, result), rule.output.bytes,
                           rule.output.nan);
    }

    __device__ void note_doubt(int64_t result) const {
        ::note_doubt(&job.doubts, &job.lines, line, result);
    }

    __device__ void write_state(int64_t result, Total total) const {
        int64_t *state = (int64_t *)along_line(&job.lines, &at, OUTPUT, result);
        if (state_take(state, total, true, &rule))
            return;
        *state = UNDECIDED;
        note_doubt(result);
    }

    /* Those of four results that are in the line. */
    __device__ void write_quad(int64_t first, int output, uint64_t (&bits)[QUAD]) const {
        const Lines &lines = job.lines;
        int count = (int)smaller(lines.length - first, QUAD);
        char *data = along_line(&lines, &at, OUTPUT + output, first);
        int64_t stride = lines.plan.axes[0].stride.of[OUTPUT + output];
        if (blanks()) {
#pragma unroll 1
            for (int i = 0; i < count; i++, shift_quad(bits))
                store(first + i, output, bits[0]);
            return;
        }
        with_size(rule.output.bytes, [&](auto size) {
            if (count == QUAD && is_packet(data, stride, size.bytes))
                return store_adjacent<decltype(size)::bytes>(data, bits);
#pragma unroll
            for (int i = 0; i < QUAD; i++, data += stride)
                if (i < count)
                    store_bits(data, size.bytes, bits[i]);
        });
    }
};

/* Returns whether it is decided. If not, the last try notes the doubt. */
template <class AnyTrack>
INLINE bool write_result(const AnyTrack &track, int64_t result, typename AnyTrack::Sum sum) {
    uint64_t bits;
#pragma unroll
    for (int output = 0; output < FOLD_OUTPUTS; output++) {
        bits = track.result_bits(sum, output);
        track.store(result, output, bits);
    }
    bool is_decided = !FOLD_ROUNDS || bits != (uint64_t)UNDECIDED;
    if (!is_decided && !track.is_first_try)
        track.note_doubt(result);
    return is_decided;
}

#ifdef HAS_SKETCH
/* A track whose Sums are Sketches. */
template <bool SKIPS_NAN>
struct SketchTrack : Track<true> {
    typedef Sketch Sum;
    static constexpr bool is_first_try = true;

    static __device__ Sketch sum_of(Total total) { return sketch_of_total(total); }
    static __device__ Sketch empty() { return sketch_empty(); }
    static __device__ Sketch merge(Sketch a, Sketch b) { return sketch_merge(a, b); }

    static __device__ Sketch add(Sketch sketch, uint64_t bits, int64_t) {
        float x = __uint_as_float((uint32_t)bits);
        return sketch_add(sketch, x, SKIPS_NAN && isnan(x));
    }

    template <Reading READING, int DEPTH = quads_in_flight>
    __device__ Sketch fold(int64_t begin, int64_t end) const {
        Sketch sketch = sketch_empty();
        for_each<READING, DEPTH>(begin, end,
                                 [&](uint64_t bits, int64_t) { sketch = add(sketch, bits, 0); });
        return sketch;
    }

    __device__ uint64_t result_bits(Sketch sketch, int) const {
        Ends ends = ratio_ends(sketch_ratio(sketch, &rule), rule.flags);
        float upper = __double2float_rn(ends.upper);
        uint32_t bits = __float_as_uint(upper);
        return isnan(upper)                                             ? rule.output.nan
               : bits == __float_as_uint(__double2float_rn(ends.lower)) ? bits
                                                                        : UNDECIDED;
    }
};
#endif

constexpr Dtype COMMONEST = FOLD_PAIR ? DTYPE_FLOAT64 : DTYPE_FLOAT32;
constexpr int EXTRAS = INITIAL | ACCUMULATE | PARTIAL;

/* The job's, with what a plain track may count on as constants. */
INLINE Rule plain_rule(const GpuSlicingJob &job) {
    Rule plain = job.lines.rule;
    plain.variant = COMMONEST;
    plain.input = plain.output = format_of(COMMONEST);
    plain.flags &= ~EXTRAS;
    return plain;
}

/* Calls body(track) for that line, with a plain track if it may be and MAY_BE_PLAIN. */
template <bool MAY_BE_PLAIN = true, class Body>
INLINE void with_track(const GpuSlicingJob &job, int64_t line, Body body) {
    const Rule &rule = job.lines.rule;
    Offsets at = locate_line(&job.lines, line);
    if constexpr (MAY_BE_PLAIN && FOLD_ROUNDS && !HAS_HINT)
        if (rule.variant == COMMONEST && rule.output.dtype == COMMONEST && !(rule.flags & EXTRAS) &&
            !job.lines.plan.data[MASK]) {
            body(Track<true>{job, plain_rule(job), line, at});
            return;
        }
    body(Track<false>{job, rule, line, at});
}

#ifdef HAS_SKETCH
constexpr bool HAS_SKETCHES = true;

/* Returns body(track), for lines that suit Sketches. */
template <class Body>
INLINE bool with_sketches(const GpuSlicingJob &job, int64_t line, Body body) {
    Rule plain = plain_rule(job);
    Track<true> track = {job, plain, line, locate_line(&job.lines, line)};
    return plain.flags & SKIP_NAN ? body(SketchTrack<true>{track})
                                  : body(SketchTrack<false>{track});
}
#else
constexpr bool HAS_SKETCHES = false;
#endif
