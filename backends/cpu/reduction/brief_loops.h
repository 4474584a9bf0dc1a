/* A CpuFold's loops for brief slices (brief.c): part of loops.c. They go from the elements to the
 * results in registers, without Totals in memory. */
#ifndef SAMEBITS_BACKENDS_CPU_REDUCTION_BRIEF_LOOPS_H
#define SAMEBITS_BACKENDS_CPU_REDUCTION_BRIEF_LOOPS_H

#if defined(HAS_HANDFULS) && !FOLD_PAIR
#define HAS_BRIEF_HANDFULS

/* Writes the SingleBounds of each column. */
INLINE void brief_handfuls_as(const Block *block, SingleBounds *restrict bounds, int variant,
                              const Rule *restrict rule) {
    Grasp grasp = {block->data[0], block->row_strides[0], COLUMN_PREFETCH_BYTES, (int)block->rows,
                   .chains = HANDFUL_CHAINS};
    for (int64_t left = block->width; left > 0; left -= (int64_t)HANDFUL_CHAINS * MORSEL_LANES) {
        Handful handfuls[HANDFUL_CHAINS];
        Lanes unused[COLUMN_UNIT];
        fill_handfuls(handfuls, unused, grasp, variant);
        UNROLLED_LOOP
        for (int chain = 0; chain < HANDFUL_CHAINS; chain++)
            *bounds++ = handful_bounds(&handfuls[chain], grasp.steps, rule);
        grasp.data += (ptrdiff_t)HANDFUL_CHAINS * MORSEL_LANES * variant_bytes(variant, 0);
    }
}

static bool round_bounds(const Rule *rule, const SingleBounds *restrict bounds, int64_t count,
                         uint16_t *restrict results) {
    const Dtype dtype = rule->output.dtype;
    SingleMask any_open = {0};
    for (int64_t i = 0; i < count; i += MORSEL_LANES, bounds++) {
        SingleBits bits;
        SingleMask open = ~bounds_round_alike(*bounds, dtype, &bits);
        any_open |= open;
        store_halves(results + i, bits | top_half((SingleBits)open));
    }
    return !any_single_lane(any_open);
}
#endif

#if !FOLD_IS_HEAVY || defined(HAS_SKETCH)
#define HAS_BRIEF_LANES

/* Writes the `vector`th of the block's Ratios, outputs, or Answers. */
INLINE void write_brief(void *restrict results, int64_t vector, const Lanes *lanes,
                        const Block *block, int variant, const Rule *restrict rule) {
#ifdef HAS_SKETCH
    Real count = real_of((double)block->rows);
    if (variant & SKIP_NAN)
        count = subtract_up(count, real_from_integer(count_part(&lanes->skipped, 0)));
    ((Ratio *)results)[vector] = sketch_ratio(sketch_of_lanes(lanes, count), rule);
#elif defined(HAS_LANES_ANSWER)
    Key outputs = lanes_answer(lanes, variant, rule);
    memcpy((char *)results + vector * VECTOR_BYTES, &outputs, sizeof outputs);
#else
    Taken taken = {wide_of(block->rows), wide_of(0), wide_of(0), wide_of(1)};
    Wide no_term = wide_of(0);
    UNROLLED_LOOP
    for (int part = 0; part < PARTS; part++)
        ((Answer *)results)[vector * PARTS + part] =
            answer_of(total_of_lanes(lanes, part, taken, rule), &no_term, 0, rule);
#endif
}

INLINE void brief_lanes_as(const Block *restrict block, void *restrict results, int variant,
                           const Rule *restrict rule) {
    Jump across = jump_times(element_jump(block, variant), KEY_LANES), down = row_jump(block);
    for (int64_t vector = 0; vector * KEY_LANES < block->width; vector += GROUP) {
        Lanes lanes[GROUP];
        Step step = {rule, variant, count_of(0)};
        Cursor at = moved(row_start(block, 0), across, vector);
        UNROLLED_LOOP
        for (int i = 0; i < GROUP; i++)
            lanes[i] = lanes_start();
        for (int64_t row = 0; row < block->rows; row++, at = moved(at, down, 1), step.tag += 1) {
            prefetch(at.of[0], COLUMN_PREFETCH_BYTES);
            UNROLLED_LOOP
            for (int i = 0; i < GROUP; i++)
                step_at(&lanes[i], moved(at, across, i), step);
        }
        UNROLLED_LOOP
        for (int i = 0; i < GROUP; i++)
            write_brief(results, vector + i, &lanes[i], block, variant, rule);
    }
}
#endif

INLINE BriefForm brief_as(const Block *block, void *results, void *outputs, int variant,
                          const Rule *rule) {
#ifdef HAS_BRIEF_HANDFULS
    if (IS_HALF(variant) && rule->output.bytes == 2) {
        brief_handfuls_as(block, results, variant, rule);
        return BRIEF_BOUNDS;
    }
#endif
#ifdef HAS_SKETCH
    if (variant_dtype(variant, 0) == DTYPE_FLOAT32 && rule->output.dtype == DTYPE_FLOAT32) {
        brief_lanes_as(block, results, variant, rule);
        return BRIEF_BOUNDS;
    }
#elif defined(HAS_BRIEF_LANES) && FOLD_ROUNDS
    if (variant == DTYPE_FLOAT64 && rule->output.dtype == DTYPE_FLOAT64) {
        Rule plain = *rule;
        plain.output = format_of(DTYPE_FLOAT64);
        plain.variant = variant;
        plain.flags &= AVERAGE;
        brief_lanes_as(block, results, variant, &plain);
        return BRIEF_ANSWERS;
    }
#elif defined(HAS_BRIEF_LANES)
    if (!rule->needs_index || (block->first_index == 0 && block->index_stride == 1)) {
#ifdef HAS_LANES_ANSWER
        brief_lanes_as(block, outputs, variant, rule);
        return BRIEF_OUTPUTS;
#else
        brief_lanes_as(block, results, variant, rule);
        return BRIEF_ANSWERS;
#endif
    }
#endif
    return BRIEF_NOTHING;
}

static BriefForm fold_briefly(const Rule *restrict rule, const Block *block, void *results,
                              void *outputs) {
    Rule plain = *rule;
    plain.flags &= ~(INITIAL | ACCUMULATE | (FOLD_ROUNDS ? COUNTED : 0));
    switch (rule->variant) {
#define VARIANT_CASE(variant)                                                                      \
    case variant:                                                                                  \
        return brief_as(block, results, outputs, variant, &plain);
        FOLD_VARIANTS(VARIANT_CASE)
#undef VARIANT_CASE
    default:
        return BRIEF_NOTHING;
    }
}

static bool round_briefly(const Rule *rule, const void *bounds, int64_t count, void *results) {
#ifdef HAS_BRIEF_HANDFULS
    if (rule->output.bytes == 2)
        return round_bounds(rule, bounds, count, results);
#endif
#ifdef HAS_SKETCH
    return round_ratios(rule, bounds, count, results);
#else
    return true;
#endif
}

#endif
