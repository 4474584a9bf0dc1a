/* One thread's way along its line: from elements to Totals or Sketches, and on to results. */
#pragma once

#include "backends/cuda/slicing/quads.cuh"
#include "ops/reduction/slicing/elements.h"
#if FOLD_ROUNDS
#include "ops/math/round.h"
#endif

constexpr bool IS_HEAVY = FOLD_IS_HEAVY; /* a pragma expands no macro */
constexpr bool IS_LEAN = FOLD_READS == READS_KEYS && TOTAL_WORDS == 1;

/* With IS_PLAIN, the rule has the commonest type as a constant, and there is no mask, no term and
 * no state to make. */
template <bool IS_PLAIN>
struct Track {
    static constexpr bool is_plain = IS_PLAIN;
    /* The loops of light folds and known types are unrolled. */
    static constexpr bool is_quick = IS_PLAIN || !FOLD_ROUNDS;
    static constexpr int quads_in_flight =
        (IS_LEAN && FOLD_LANE_BYTES <= 4) || (IS_PLAIN && FOLD_ROUNDS) ? 4
        : IS_PLAIN                                                     ? 2
                                                                       : 1;

    const GpuSlicingJob &job;
    const Rule &rule;
    int64_t line;
    Offsets at;

    __device__ int bytes() const { return variant_bytes(rule.variant, 0); }
    __device__ bool has_mask() const { return !IS_PLAIN && job.lines.plan.data[MASK]; }
    __device__ Places whole_line() const { return {0, job.lines.length}; }

    /* ---- Reading the first four places of a stretch ---- */

    __device__ void load(Stretch stretch, QuadBits &bits) const {
        load_quad(along_line(&job.lines, &at, INPUT, stretch.first),
                  job.lines.plan.axes[0].stride.of[INPUT], bytes(), stretch, bits);
    }

    /* Completes a quad that has its bits. */
    __device__ void describe(Stretch stretch, Quad &quad) const {
#pragma unroll
        for (int i = 0; i < QUAD; i++) {
            quad.positions[i] = stretch.first + i;
            quad.wanted[i] = stretch.has(i);
        }
        heed_mask(quad);
    }

    __device__ void heed_mask(Quad &quad) const {
        if (has_mask())
#pragma unroll
            for (int i = 0; i < QUAD; i++)
                quad.wanted[i] =
                    quad.wanted[i] && *along_line(&job.lines, &at, MASK, quad.positions[i]);
    }

    __device__ Quad read(Stretch stretch) const {
        Quad quad;
        load(stretch, quad.bits);
        describe(stretch, quad);
        return quad;
    }

    /* Of the sorted groups. */
    __device__ Quad read_members(Stretch stretch) const {
        Quad quad;
#pragma unroll
        for (int i = 0; i < QUAD; i++) {
            quad.wanted[i] = stretch.has(i);
            quad.positions[i] =
                quad.wanted[i] ? ((const Position *)job.lines.groups.order)[stretch.first + i] : 0;
        }
        with_size(bytes(), [&](auto size) {
#pragma unroll
            for (int i = 0; i < QUAD; i++)
                quad.bits[i] =
                    quad.wanted[i]
                        ? load_bits(along_line(&job.lines, &at, INPUT, quad.positions[i]),
                                    size.bytes)
                        : 0;
        });
        heed_mask(quad);
        return quad;
    }

    /* Calls use(bits, position) for the wanted elements of quad_at(i), for i = first, first + step
     * and so on below `end`. Unless DEPTH is 1, quad_at must take a few more, and want nothing. */
    template <int DEPTH, class QuadAt, class Use>
    __device__ void for_each(int first, int end, int step, QuadAt quad_at, Use use) const {
#pragma unroll 1
        for (int offset = first; offset < end; offset += DEPTH * step) {
            Quad quads[DEPTH];
#pragma unroll
            for (int k = 0; k < DEPTH; k++)
                quads[k] = quad_at(offset + k * step);
#pragma unroll
            for (Quad &quad : quads)
#pragma unroll(is_quick ? QUAD : 1)
                for (int i = 0; i < QUAD; i++, quad.shift())
                    if (quad.wanted[0])
                        use(quad.bits[0], quad.positions[0]);
        }
    }

    /* ---- Sums. The scans are written for any type that has these functions ---- */

    typedef Total Sum;
    static constexpr bool is_first_try = false;

    static __device__ Total sum_of(Total total) { return total; }
    static __device__ Total empty() { return total_empty(); }
    __device__ Total merge(Total a, Total b) const { return total_merge(a, b, &rule); }

    __device__ Total add(Total total, uint64_t bits, int64_t position) const {
        return total_with_bits(total, bits, position, rule.variant, &job.lines, &rule);
    }

    /* Of what for_each finds: at most PILE_LIMIT elements. */
    template <int DEPTH, class QuadAt>
    __device__ Total fold(int first, int end, int step, QuadAt quad_at) const {
        Pile pile = pile_start();
        for_each<DEPTH>(first, end, step, quad_at, [&](uint64_t bits, int64_t position) {
            pile_take(&pile, bits, position, rule.variant, &job.lines, &rule);
        });
        return total_of_pile(&pile, &rule);
    }

    /* UNDECIDED if it takes another try. */
    __device__ uint64_t result_bits(Total total, int output) const {
        Wide old = 0;
#if FOLD_ROUNDS
        return round_enclosure(answer_of(total, &old, output, &rule), &rule.output);
#else
        return answer_of(total, &old, output, &rule);
#endif
    }

    /* ---- Writing ---- */

    __device__ bool blanks() const { return FOLD_CLASS == CLASS_COUNTING && job.lines.blanks; }

    /* Those of four results that are among the first `count`. They lie `axis` apart. */
    __device__ void store(int64_t result, int output, const Axis &axis, int count,
                          QuadBits &bits) const {
        const Lines &lines = job.lines;
        if (!blanks()) {
            store_quad(along_line(&lines, &at, OUTPUT + output, result),
                       axis.stride.of[OUTPUT + output], rule.output.bytes, count, bits);
            return;
        }
#pragma unroll 1
        for (int i = 0; i < min(count, QUAD); i++, shift_quad(bits))
#pragma unroll
            for (int operand = OUTPUT; operand <= SECOND_OUTPUT; operand++)
                if (bits[0] && lines.plan.data[operand])
                    store_bits(along_line(&lines, &at, operand, result) +
                                   i * axis.stride.of[operand],
                               rule.output.bytes, rule.output.nan);
    }

    __device__ void note_doubt(int64_t result) const {
        ::note_doubt(&job.doubts, &job.lines, line, result);
    }
};

INLINE bool is_undecided(uint64_t bits) { return FOLD_ROUNDS && bits == (uint64_t)UNDECIDED; }

/* Merges into `total` every `step`th of the nodes that cover those leaves of a line. */
INLINE void take_nodes(const GpuSlicingJob &job, int64_t line, Places leaves, int first, int step,
                       Total &total) {
    const Tree &tree = job.totals;
    for (Cover cover = cover_of(&tree, leaves); cover_next(&tree, &cover);)
#pragma unroll 1
        for (int i = first; i < cover.count; i += step)
            total = total_merge(total, total_load(node_at(&tree, cover_node(&cover, i), line), 1),
                                &job.lines.rule);
}

/* Returns whether it is decided. */
template <class AnyTrack>
INLINE bool write_result(const AnyTrack &track, int64_t result, typename AnyTrack::Sum sum) {
    bool is_decided = true;
#pragma unroll
    for (int output = 0; output < FOLD_OUTPUTS; output++) {
        QuadBits bits = {track.result_bits(sum, output)};
        is_decided &= !is_undecided(bits[0]);
        track.store(result, output, track.job.lines.plan.axes[0], 1, bits);
    }
    return is_decided;
}

/* The folds that have plain tracks, and for which rule. */
#if FOLD_CLASS == CLASS_EXACT && FOLD_READS == READS_KEYS
constexpr bool HAS_PLAIN_TRACK = FOLD_LANE_BYTES >= 4 && FOLD_OUTPUTS == 1;
constexpr Dtype COMMONEST = FOLD_LANE_BYTES == 8 ? DTYPE_FLOAT64 : DTYPE_FLOAT32;
constexpr int PLAIN_VARIANT = ORDER_FLOATS;
#else
constexpr bool HAS_PLAIN_TRACK = FOLD_ROUNDS && !HAS_HINT;
constexpr Dtype COMMONEST = FOLD_PAIR ? DTYPE_FLOAT64 : DTYPE_FLOAT32;
constexpr int PLAIN_VARIANT = COMMONEST;
#endif
constexpr int EXTRAS = INITIAL | ACCUMULATE | PARTIAL | ABSOLUTE;

/* The job's, with what a plain track may count on as constants. */
INLINE Rule plain_rule(const GpuSlicingJob &job) {
    Rule plain = job.lines.rule;
    plain.variant = PLAIN_VARIANT;
    plain.input = plain.output = format_of(COMMONEST);
    plain.flags &= ~EXTRAS;
    return plain;
}

/* Calls body(track) for that line, with a plain track if it may be and MAY_BE_PLAIN. */
template <bool MAY_BE_PLAIN = true, class Body>
INLINE void with_track(const GpuSlicingJob &job, int64_t line, Body body) {
    const Rule &rule = job.lines.rule;
    Offsets at = locate_line(&job.lines, line);
    if constexpr (MAY_BE_PLAIN && HAS_PLAIN_TRACK)
        if (rule.variant == PLAIN_VARIANT && rule.output.dtype == COMMONEST &&
            !(rule.flags & EXTRAS) && !job.lines.plan.data[MASK]) {
            body(Track<true>{job, plain_rule(job), line, at});
            return;
        }
    body(Track<false>{job, rule, line, at});
}

#ifdef HAS_SKETCH
constexpr bool HAS_SKETCHES = true;

/* A track whose Sums are Sketches. */
template <bool SKIPS_NAN>
struct SketchTrack : Track<true> {
    typedef Sketch Sum;
    static constexpr bool is_first_try = true;
    Real origin;

    __device__ Sketch sum_of(Total total) const { return sketch_of_total(total, origin); }
    static __device__ Sketch empty() { return sketch_empty(); }
    static __device__ Sketch merge(Sketch a, Sketch b) { return sketch_merge(a, b); }

    __device__ Sketch add(Sketch sketch, uint64_t bits, int64_t) const {
        float x = __uint_as_float((uint32_t)bits);
        return SKIPS_NAN && isnan(x) ? sketch : sketch_add(sketch, x, origin, false);
    }

    template <int DEPTH, class QuadAt>
    __device__ Sketch fold(int first, int end, int step, QuadAt quad_at) const {
        Sketch sketch = sketch_empty();
        for_each<DEPTH>(first, end, step, quad_at,
                        [&](uint64_t bits, int64_t) { sketch = add(sketch, bits, 0); });
        return sketch;
    }

    __device__ uint64_t result_bits(Sketch sketch, int) const {
        Ends ends = ratio_ends(sketch_ratio(sketch, &rule), rule.flags);
        float upper = __double2float_rn(ends.upper);
        uint32_t bits = __float_as_uint(upper);
        if (isnan(upper))
            return rule.output.nan;
        return bits == __float_as_uint(__double2float_rn(ends.lower)) ? bits : UNDECIDED;
    }
};

/* Returns body(track), for lines that suit Sketches. Those that are to be merged must have the same
 * `place`, near which their origin is found. */
template <class Body>
INLINE bool with_sketches(const GpuSlicingJob &job, int64_t line, int64_t place, Body body) {
    Rule plain = plain_rule(job);
    Track<true> track = {job, plain, line, locate_line(&job.lines, line)};
    Real samples[ORIGIN_SAMPLES] = {};
    if (SKETCH_HAS_SQUARES) {
        static_assert(ORIGIN_SAMPLES == (int)QUAD);
        Quad quad = track.read(
            stretch_of(smaller(place, job.lines.length - QUAD), QUAD, track.whole_line()));
        for (int i = 0; i < QUAD; i++)
            samples[i] = __uint_as_float((uint32_t)quad.bits[i]);
    }
    Real origin = sketch_origin(samples);
    return plain.flags & SKIP_NAN ? body(SketchTrack<true>{track, origin})
                                  : body(SketchTrack<false>{track, origin});
}
#else
constexpr bool HAS_SKETCHES = false;
#endif
