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

/* `total` in the lanes that are wanted, and an empty one in the others. */
INLINE Total total_where(Mask wanted, Total total) {
    Total empty = total_empty();
    UNROLLED_LOOP
    for (size_t field = 0; field < sizeof(Total) / sizeof(Wide); field++)
        ((Wide *)&total)[field] =
            wide_select(wanted, ((Wide *)&total)[field], ((Wide *)&empty)[field]);
    return total;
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
        Total alone = total_of_element(x, part, index, variant, rule);
        if (has_mask)
            alone =
                total_where(lanes_wanted(scan->mask + row * lanes + vector * WIDE_LANES), alone);
        carried = total_merge(carried, alone, rule);
        if (each) {
            Total *own = each + row * vectors + vector;
            *own = scan->joins ? total_merge(carried, *own, rule) : carried;
        }
    }
    ((Total *)scan->carried)[vector] = carried;
}

#if FOLD_ROUNDS
/* Where only the last Total is wanted, Lanes reach it sooner. */
INLINE void fold_vector(const Scan *restrict scan, int64_t vector, int variant,
                        const Rule *restrict rule) {
    int64_t bytes = variant_bytes(variant, 0);
    Total *carried = (Total *)scan->carried + vector;
    for (int64_t first = 0; first < scan->rows; first += FOLD_MAX_STEPS) {
        int64_t end = smaller(first + FOLD_MAX_STEPS, scan->rows);
        Lanes lanes = lanes_start();
        for (int64_t row = first; row < end; row++)
            step_at(&lanes,
                    (Cursor){{scan->data + (row * scan->lanes + vector * KEY_LANES) * bytes}},
                    (Step){rule, variant, count_of(0)});
        Taken taken = {wide_of(end - first), wide_of(0), wide_of(0), wide_of(0)};
        *carried = total_merge(*carried, total_of_lanes(&lanes, 0, taken, rule), rule);
    }
}
#endif

INLINE void scan_as(const Scan *restrict scan, bool has_mask, int variant,
                    const Rule *restrict rule) {
    for (int64_t vector = 0; vector * WIDE_LANES < scan->lanes; vector++)
#if FOLD_ROUNDS
        if (!scan->each && !has_mask)
            fold_vector(scan, vector, variant, rule);
        else
#endif
            scan_vector(scan, vector, has_mask, variant, rule);
}

static void scan_lanes(const Rule *restrict rule, const Scan *restrict scan) {
    enum { COMMONEST = FOLD_PAIR ? DTYPE_FLOAT64 : DTYPE_FLOAT32 };
    if (CPU_VECTORS && FOLD_ROUNDS && rule->variant == COMMONEST && !scan->mask)
        scan_as(scan, false, COMMONEST, rule);
    else
        scan_as(scan, scan->mask, rule->variant, rule);
}

#endif
