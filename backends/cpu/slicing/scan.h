/* A CpuFold's `scan`: part of reduction/loops.c, whose ways of loading it uses. */
#ifndef SAMEBITS_BACKENDS_CPU_SLICING_SCAN_H
#define SAMEBITS_BACKENDS_CPU_SLICING_SCAN_H

#include "ops/reduction/slicing/elements.h"

/* Those whose mask byte is not zero. */
INLINE Mask lanes_wanted(const uint8_t *mask) {
#if CPU_VECTORS
    return load_wides(mask, 1, false) != 0;
#else
    return *mask;
#endif
}

INLINE Total total_select(Mask mask, Total yes, Total no) {
    UNROLLED_LOOP
    for (size_t field = 0; field < sizeof(Total) / sizeof(Wide); field++)
        ((Wide *)&yes)[field] = wide_select(mask, ((Wide *)&yes)[field], ((Wide *)&no)[field]);
    return yes;
}

/* Scans the lanes of the `vector`th Total of each row. */
INLINE void scan_vector(const Scan *restrict scan, int64_t vector, bool has_mask, int variant,
                        const Rule *restrict rule) {
    int part = (int)(vector % PARTS), bytes = variant_bytes(variant, 0);
    int64_t step = scan->is_backwards ? -1 : 1, row = scan->is_backwards ? scan->rows - 1 : 0;
    int64_t lanes = scan->lanes, vectors = lanes / WIDE_LANES, left = 0;
    const char *data = scan->data + vector / PARTS * KEY_LANES * bytes;
    Wide first_index = wide_of(scan->first_index + vector * WIDE_LANES * scan->lane_step);
#if CPU_VECTORS
    first_index += wide_multiply(lane_numbers(), wide_of(scan->lane_step));
#endif
    Total *restrict each = scan->each, carried = ((Total *)scan->carried)[vector];
    for (int64_t done = 0; done < scan->rows; done++, row += step) {
        if (scan->period && left-- == 0) {
            carried = total_empty();
            left = scan->period - 1;
        }
        Wide index = first_index + (scan->positions ? scan->positions[row] : row) * scan->row_step;
        Value x = load_values(data + row * lanes * bytes, variant, 0, rule);
        Total taken = total_with_element(carried, x, part, index, variant, rule);
        carried = has_mask
                      ? total_select(lanes_wanted(scan->mask + row * lanes + vector * WIDE_LANES),
                                     taken, carried)
                      : taken;
        if (each) {
            Total *own = each + row * vectors + vector;
            *own = scan->joins ? total_merge(carried, *own, rule) : carried;
        }
    }
    ((Total *)scan->carried)[vector] = carried;
}

#if FOLD_ROUNDS
/* Where only the last Total is wanted, Lanes reach it sooner. */
INLINE void fold_vector(const Scan *restrict scan, int64_t vector, bool has_mask, int variant,
                        const Rule *restrict rule) {
    Total *carried = (Total *)scan->carried + vector;
    Step step = {rule, variant, count_of(0)};
    for (int64_t first = 0; first < scan->rows; first += FOLD_MAX_STEPS) {
        int64_t end = smaller(first + FOLD_MAX_STEPS, scan->rows);
        Lanes lanes = lanes_start();
        Count seen = count_of(has_mask ? 0 : end - first);
        for (int64_t row = first; row < end; row++) {
            int64_t start = row * scan->lanes + vector * KEY_LANES;
            Cursor at = {{scan->data + start * variant_bytes(variant, 0)}};
            if (has_mask)
                step_masked(&lanes, &seen, load_elements(at, variant, rule), scan->mask + start,
                            step);
            else
                step_at(&lanes, at, step);
        }
        Taken taken = {count_part(&seen, 0), wide_of(0), wide_of(0), wide_of(0)};
        *carried = total_merge(*carried, total_of_lanes(&lanes, 0, taken, rule), rule);
    }
}
#endif

INLINE void scan_as(const Scan *restrict scan, bool has_mask, int variant,
                    const Rule *restrict rule) {
    for (int64_t vector = 0; vector * WIDE_LANES < scan->lanes; vector++)
#if FOLD_ROUNDS
        if (!scan->each)
            fold_vector(scan, vector, has_mask, variant, rule);
        else
#endif
            scan_vector(scan, vector, has_mask, variant, rule);
}

static void scan_lanes(const Rule *restrict rule, const Scan *restrict scan) {
    if (CPU_VECTORS && FOLD_ROUNDS && rule->variant == COMMONEST && !scan->mask)
        scan_as(scan, false, COMMONEST, rule);
    else
        scan_as(scan, scan->mask, rule->variant, rule);
}

#endif
