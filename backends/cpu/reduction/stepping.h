/* Part of loops.c: loading elements and stepping Lanes, for rows and columns alike. */
#ifndef SAMEBITS_BACKENDS_CPU_REDUCTION_STEPPING_H
#define SAMEBITS_BACKENDS_CPU_REDUCTION_STEPPING_H

/* A place in each input, and a move from one such place to another. */
typedef struct Cursor {
    const char *of[FOLD_INPUTS];
} Cursor;

typedef struct Jump {
    int64_t of[FOLD_INPUTS];
} Jump;

INLINE Cursor moved(Cursor at, Jump jump, int64_t times) {
    for (int input = 0; input < FOLD_INPUTS; input++)
        at.of[input] += times * jump.of[input];
    return at;
}

INLINE Jump jump_times(Jump jump, int64_t times) {
    for (int input = 0; input < FOLD_INPUTS; input++)
        jump.of[input] *= times;
    return jump;
}

/* To the next element of a row. */
INLINE Jump element_jump(const Block *block, int variant) {
    Jump jump;
    for (int input = 0; input < FOLD_INPUTS; input++)
        jump.of[input] = input && block->second_repeats ? 0 : variant_bytes(variant, input);
    return jump;
}

INLINE Jump row_jump(const Block *block) { return (Jump){{EACH_INPUT(block->row_strides)}}; }

INLINE Cursor row_start(const Block *block, int64_t row) {
    return moved((Cursor){{EACH_INPUT(block->data)}}, row_jump(block), row);
}

INLINE Value load_values(const char *at, int variant, int input, const Rule *rule) {
#if !CPU_VECTORS
    return value_from_bits(load_bits(at, variant_bytes(variant, input)), variant, input, rule);
#elif FOLD_READS == READS_KEYS
    return load_keys(at);
#elif FOLD_READS == READS_INTEGERS
    return load_integers(at, variant_dtype(variant, input));
#else
    return load_reals(at, variant_dtype(variant, input), input_format(rule, input));
#endif
}

INLINE Element load_elements(Cursor at, int variant, const Rule *rule) {
    Element x;
    UNROLLED_LOOP
    for (int input = 0; input < FOLD_INPUTS; input++)
        x.of[input] = load_values(at.of[input], variant, input, rule);
    return x;
}

INLINE void step_at(Lanes *lanes, Cursor at, Step step) {
    Element x = load_elements(at, step.variant, step.rule);
    lanes_take(lanes, &x, 1, step);
}

/* Steps the lanes whose mask byte is not zero, and counts them in `seen`. */
INLINE void step_masked(Lanes *lanes, Count *seen, Element x, const uint8_t *mask, Step step) {
#if CPU_VECTORS && defined(IGNORES_ZEROS)
    KeyMask wanted = load_extended(mask, 1, false) != 0;
    x.of[0] = real_select(wanted, x.of[0], real_of(0));
    lanes_take(lanes, &x, 1, step);
#elif CPU_VECTORS
    KeyMask wanted = load_extended(mask, 1, false) != 0;
    Lanes stepped = *lanes;
    lanes_take(&stepped, &x, 1, step);
    for (size_t field = 0; field < FIELDS; field++)
        ((Key *)lanes)[field] = key_select(wanted, ((Key *)&stepped)[field], ((Key *)lanes)[field]);
#else
    KeyMask wanted = *mask;
    if (wanted)
        lanes_take(lanes, &x, 1, step);
#endif
    *seen = count_if(*seen, wanted);
}

/* Steps with a mask, each a `next` further on. */
typedef struct MaskedSteps {
    Cursor at;
    Jump next;
    const uint8_t *mask;
    int64_t mask_stride;
    int64_t first_tag, count;
} MaskedSteps;

/* Goes on from what `result` has taken, and `result_seen` has counted. */
INLINE void run_masked_as(Lanes *result, Count *result_seen, MaskedSteps steps, int variant,
                          const Rule *rule) {
    Lanes lanes = *result;
    Count seen = *result_seen;
    Step step = {rule, variant, count_of(steps.first_tag)};
    for (int64_t i = 0; i < steps.count; i++, step.tag += 1)
        step_masked(&lanes, &seen, load_elements(moved(steps.at, steps.next, i), variant, rule),
                    steps.mask + i * steps.mask_stride, step);
    *result = lanes;
    *result_seen = seen;
}

/* The same for `vectors` Lanes, each on the next columns. */
OUT_OF_LINE void run_masked(Lanes *restrict lanes, Count *restrict seen, int64_t vectors,
                            Jump across, const MaskedSteps *first, const Rule *restrict rule) {
    MaskedSteps steps = *first;
    for (int64_t i = 0; i < vectors; i++) {
        steps.at = moved(first->at, across, i);
        steps.mask = first->mask + i * KEY_LANES;
        if (CPU_VECTORS && FOLD_INPUTS == 1 && rule->variant == COMMONEST)
            run_masked_as(&lanes[i], &seen[i], steps, COMMONEST, rule);
        else
            run_masked_as(&lanes[i], &seen[i], steps, rule->variant, rule);
    }
}

/* How far ahead to prefetch at that place of a row of columns: further along it, and from its end
 * on to the next pass. */
INLINE int64_t column_lookahead(int64_t place, int64_t row_bytes, int64_t pass_bytes) {
    int64_t along = row_bytes > PREFETCH_BYTES ? COLUMN_PREFETCH_BYTES : row_bytes;
    return along + (place + along < row_bytes ? 0 : larger(pass_bytes, PREFETCH_BYTES) - row_bytes);
}

#endif
