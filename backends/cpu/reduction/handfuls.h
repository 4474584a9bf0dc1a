/* A CpuFold's loops for handfuls (ops/reduction/handfuls/handful.h): part of loops.c. */
#ifndef SAMEBITS_BACKENDS_CPU_REDUCTION_HANDFULS_H
#define SAMEBITS_BACKENDS_CPU_REDUCTION_HANDFULS_H

#include "backends/cpu/singles.h"
#include "ops/reduction/handfuls/handful.h"

enum {
    MORSEL_LANES = MORSEL_PARTS * WIDE_LANES,
    ROW_CHAINS = HANDFUL_IS_LIGHT ? 2 * HANDFUL_CHAINS : HANDFUL_CHAINS,
    ROW_LANES = MORSEL_PARTS * (HANDFUL_IS_LIGHT ? 1 : ROW_CHAINS) /* the Lanes that those go to */
};

INLINE Morsel load_morsel(const char *at, int variant) {
#if FOLD_PAIR
    return load_reals(at, variant_dtype(variant, 0), NULL);
#else
    Morsel morsel;
    if (IS_HALF(variant))
        return load_singles(at, variant_dtype(variant, 0));
    memcpy(&morsel, at, sizeof morsel);
    return morsel;
#endif
}

/* Handfuls that are folded side by side, each from the next Morsel of the same rows. */
typedef struct Grasp {
    const char *data;
    int64_t stride, ahead; /* to the next step, and for prefetching */
    int steps, taken;      /* the second is those that the Lanes have had */
    int chains;
    bool shares_lanes;
} Grasp;

INLINE Lanes *lanes_of_chain(Lanes *lanes, Grasp grasp, int chain) {
    return grasp.shares_lanes ? lanes : lanes + (ptrdiff_t)chain * MORSEL_PARTS;
}

/* Returns false if the fold refuses to add them. */
INLINE bool fill_handfuls(Handful *handfuls, Lanes *lanes, Grasp grasp, int variant) {
    const int64_t gap = (int64_t)MORSEL_LANES * variant_bytes(variant, 0);
    UNROLLED_LOOP
    for (int chain = 0; chain < grasp.chains; chain++)
        handfuls[chain] = handful_start();
#pragma GCC unroll 2
    for (int step = 0; HANDFUL_LOOKS && step < grasp.steps; step++) {
        const char *at = grasp.data + step * grasp.stride;
        UNROLLED_LOOP
        for (int chain = 0; chain < grasp.chains; chain++)
            handful_look(&handfuls[chain], load_morsel(at + chain * gap, variant), variant);
    }
    UNROLLED_LOOP
    for (int chain = 0; chain < grasp.chains; chain++)
        if (!handful_aim(&handfuls[chain], lanes_of_chain(lanes, grasp, chain), grasp.taken,
                         variant))
            return false;
    const char *at = grasp.data;
    for (int step = 0; step < grasp.steps; step++, at += grasp.stride) {
        UNROLLED_LOOP
        for (int chain = 0; chain < grasp.chains; chain++) {
            if (chain * gap % CACHE_LINE_BYTES == 0)
                prefetch(at + chain * gap, grasp.ahead);
            handful_add(&handfuls[chain], load_morsel(at + chain * gap, variant), variant);
        }
    }
    return true;
}

/* If it returns false, the Lanes are spoilt. */
INLINE bool take_handfuls(Lanes *lanes, Grasp grasp, int variant) {
    Handful handfuls[ROW_CHAINS];
    if (!fill_handfuls(handfuls, lanes, grasp, variant))
        return false;
    UNROLLED_LOOP
    for (int chain = 0; chain < grasp.chains; chain++) {
        Lanes *own = lanes_of_chain(lanes, grasp, chain);
        if (!handful_is_sound(&handfuls[chain], own, grasp.steps, variant))
            return false;
        lanes_take_handful(own, &handfuls[chain], grasp.steps, variant);
    }
    return true;
}

/* Each of these two returns false at the first handful that fails. */
INLINE bool row_handfuls_as(Lanes *restrict result, const char *data, int steps, int variant) {
    int64_t stride = (int64_t)ROW_CHAINS * MORSEL_LANES * variant_bytes(variant, 0);
    Grasp grasp = {
        data,       stride,          larger(PREFETCH_BYTES, HANDFUL_STEPS * stride), 0, 0,
        ROW_CHAINS, HANDFUL_IS_LIGHT};
    Lanes lanes[ROW_LANES];
    for (int i = 0; i < ROW_LANES; i++)
        lanes[i] = lanes_start();
    for (; grasp.taken < steps; grasp.taken += HANDFUL_STEPS, grasp.data += grasp.steps * stride) {
        grasp.steps = (int)smaller(HANDFUL_STEPS, steps - grasp.taken);
        if (!take_handfuls(lanes, grasp, variant))
            return false;
    }
    memcpy(result, lanes, sizeof lanes);
    return true;
}

INLINE bool column_handfuls_as(Lanes *restrict lanes, const char *data, const Block *block,
                               int rows, int variant) {
    int64_t stride = block->row_strides[0];
    int64_t group_bytes = (int64_t)COLUMN_UNIT * WIDE_LANES * variant_bytes(variant, 0);
    int64_t groups = divide_up(block->width, (int64_t)COLUMN_UNIT * WIDE_LANES);
    int pass = stride <= PREFETCH_BYTES / 8 ? HANDFUL_STEPS : HANDFUL_PASS_ROWS;
    for (int64_t i = 0; i < groups * COLUMN_UNIT; i++)
        lanes[i] = lanes_start();
    for (int taken = 0; taken < rows; taken += pass)
        for (int64_t group = 0; group < groups; group++) {
            Grasp grasp = {
                data + taken * stride + group * group_bytes,
                stride,
                column_lookahead(group * group_bytes, groups * group_bytes, pass * stride),
                (int)smaller(pass, rows - taken),
                taken,
                HANDFUL_CHAINS,
                false};
            if (!take_handfuls(lanes + group * COLUMN_UNIT, grasp, variant))
                return false;
        }
    return true;
}

/* Down the block's columns, or if there is no block, along a row. */
static bool fold_handfuls(Lanes *lanes, const char *data, const Block *block, int steps,
                          const Rule *rule) {
    switch (rule->variant) {
#define VARIANT_CASE(variant)                                                                      \
    case variant:                                                                                  \
        return VARIANT_TAKES_HANDFULS(variant) &&                                                  \
               (block ? column_handfuls_as(lanes, data, block, steps, variant)                     \
                      : row_handfuls_as(lanes, data, steps, variant));
        FOLD_VARIANTS(VARIANT_CASE)
#undef VARIANT_CASE
    default:
        return false;
    }
}

/* Takes as much of the start of a row as it can, and returns how many elements that is. */
static int64_t along_by_handfuls(const Rule *rule, const Block *block, int64_t row, Total *total) {
    enum { STEP_LANES = ROW_CHAINS * MORSEL_LANES, SHARING = STEP_LANES / ROW_LANES / WIDE_LANES };
    int64_t done = 0;
    while (block->width - done >= (int64_t)LEAST_HANDFUL_STEPS * STEP_LANES) {
        int steps = (int)smaller((block->width - done) / STEP_LANES, FOLD_MAX_STEPS);
        Lanes lanes[ROW_LANES];
        if (!fold_handfuls(lanes, row_start(block, row).of[0] + done * rule->input.bytes, NULL,
                           steps, rule))
            break;
        Count seen = count_of((int64_t)steps * SHARING);
        for (int i = 0; i < ROW_LANES; i++)
            absorb(total, block->fresh && done == 0 && i == 0, &lanes[i], &seen, 0, block, rule);
        done += (int64_t)steps * STEP_LANES;
    }
    return done;
}

#endif
