/* A CpuFold's loops for Sketches (ops/math/sketch.h): part of reduction/loops.c. */
#ifndef SAMEBITS_BACKENDS_CPU_SLICING_SKETCHING_H
#define SAMEBITS_BACKENDS_CPU_SLICING_SKETCHING_H

_Static_assert(sizeof(Sketch) <= sizeof(Total) && sizeof(Ratio) == sizeof(Enclosure),
               "they borrow that room");

INLINE Real vector_at(SketchRows rows, int64_t number, const Rule *rule) {
    return load_values(rows.data + number * WIDE_LANES * (int64_t)sizeof(float), DTYPE_FLOAT32, 0,
                       rule);
}

/* Adds the `number`th vector of the rows. If `is_plain`, there is no mask and no NaN is skipped. */
INLINE Sketch add_vector(Sketch sketch, SketchRows rows, int64_t number, Real origin, bool is_plain,
                         const Rule *rule) {
    Real x = vector_at(rows, number, rule);
    Mask skipped = wide_of(0) != 0;
    if (!is_plain && rule->flags & SKIP_NAN)
        skipped = is_nan(x);
    if (!is_plain && rows.mask)
        skipped |= mask_not(lanes_wanted(rows.mask + number * WIDE_LANES));
    return sketch_add(sketch, x, origin, skipped);
}

/* The lanes of the `vector`th Total of each row. */
INLINE void sketch_vector(const SketchScan *restrict scan, int64_t vector, bool has_tails,
                          bool is_plain, const Rule *restrict rule) {
    const int64_t vectors = scan->lanes / WIDE_LANES,
                  block = scan->period ? scan->period : scan->rows;
    const SketchRows head_rows = scan->heads, tail_rows = scan->tails;
    Sketch *restrict tails = scan->room, common = sketch_empty(), head = common;
    Ratio *restrict ratios = scan->ratios;
    Real samples[ORIGIN_SAMPLES];
    for (int i = 0; i < ORIGIN_SAMPLES; i++)
        samples[i] = vector_at(head_rows, smaller(i, scan->rows - 1) * vectors + vector, rule);
    const Real origin = sketch_origin(samples);
    Total carried = ((const Total *)scan->carried)[vector];
    if (!scan->period)
        common = sketch_of_total(
            has_tails ? total_merge(carried, ((const Total *)scan->later)[vector], rule) : carried,
            origin);
    for (int64_t first = 0; first < scan->rows; first += block) {
        Sketch tail = common;
        for (int64_t i = block - 1; has_tails && i >= 0; i--)
            tails[i] = tail =
                add_vector(tail, tail_rows, (first + i) * vectors + vector, origin, is_plain, rule);
        head = sketch_empty();
        for (int64_t i = 0, count = smaller(block, scan->rows - first); i < count; i++) {
            int64_t number = (first + i) * vectors + vector;
            head = add_vector(head, head_rows, number, origin, is_plain, rule);
            ratios[number] = sketch_ratio(sketch_merge(head, has_tails ? tails[i] : common), rule);
        }
    }
    if (!scan->period)
        ((Total *)scan->next_carried)[vector] =
            total_merge(carried, total_of_sketch(head, origin), rule);
}

static void sketch_lanes(const Rule *restrict rule, const SketchScan *restrict scan) {
    Rule uncounted = *rule;
    uncounted.flags &= ~COUNTED;
    for (int64_t vector = 0; vector * WIDE_LANES < scan->lanes; vector++)
        if (!CPU_VECTORS || rule->flags & (SKIP_NAN | COUNTED) || scan->heads.mask ||
            scan->tails.mask)
            sketch_vector(scan, vector, scan->tails.data, false, rule);
        else if (scan->tails.data)
            sketch_vector(scan, vector, true, true, &uncounted);
        else
            sketch_vector(scan, vector, false, true, &uncounted);
}

/* Sets all the bits of a result that is undecided. */
INLINE bool round_ratios_as(int flags, const Ratio *restrict ratios, int64_t count,
                            char *restrict results) {
    typedef float Floats __attribute__((vector_size(WIDE_LANES * sizeof(float))));
    typedef int32_t Words __attribute__((vector_size(WIDE_LANES * sizeof(float))));
    typedef double Doubles __attribute__((vector_size(sizeof(Real))));
    Words any_open = {0};
    for (int64_t i = 0; i * WIDE_LANES < count; i++, results += sizeof(Words)) {
        union {
            Ends ends;
            Doubles of[2];
        } both = {ratio_ends(ratios[i], flags)};
        Floats upper = __builtin_convertvector(both.of[0], Floats);
        Words bits = (Words)upper;
        /* In most sums nothing was rounded. */
        if (__builtin_expect(any_lane(mask_not(both.ends.upper == both.ends.lower)),
                             SKETCH_HAS_SQUARES)) {
            Words is_number = upper == upper; // NOLINT(misc-redundant-expression)
            Words open = (bits != (Words) __builtin_convertvector(both.of[1], Floats)) & is_number;
            any_open |= open;
            bits = (bits & is_number) | open | (~is_number & (int32_t)format_of(DTYPE_FLOAT32).nan);
        }
        memcpy(results, &bits, sizeof bits);
    }
    for (int lane = 0; lane < WIDE_LANES; lane++)
        if (any_open[lane])
            return false;
    return true;
}

static bool round_ratios(const Rule *rule, const void *ratios, int64_t count, void *results) {
    if (!SKETCH_HAS_SQUARES && !(rule->flags & (AVERAGE | COUNTED | ROOT)))
        return round_ratios_as(0, ratios, count, results);
    return round_ratios_as(rule->flags, ratios, count, results);
}

#endif
