/* Part of loops.c: folding down columns. A lane is a column. */
#ifndef SAMEBITS_BACKENDS_CPU_REDUCTION_DOWN_COLUMNS_H
#define SAMEBITS_BACKENDS_CPU_REDUCTION_DOWN_COLUMNS_H

/* Steps every column through rows [first, last) of those that start at `data`. Row 0 starts it. */
INLINE void sweep(Lanes *restrict columns, Cursor data, const Block *block, int64_t first,
                  int64_t last, int variant, const Rule *restrict rule) {
    Jump across = jump_times(element_jump(block, variant), KEY_LANES), down = row_jump(block);
    int64_t vectors = divide_up(block->width, KEY_LANES);
    for (int64_t vector = 0; vector < vectors; vector += GROUP) {
        int64_t ahead[FOLD_INPUTS];
        for (int input = 0; input < FOLD_INPUTS; input++)
            ahead[input] = column_lookahead(vector * across.of[input], vectors * across.of[input],
                                            (last - first) * down.of[input]);
        Lanes lanes[GROUP];
        Step step = {rule, variant, count_of(first)};
        for (int i = 0; i < GROUP; i++)
            lanes[i] = first ? columns[vector + i] : lanes_start();
        Cursor at = moved(moved(data, down, first), across, vector);
        for (int64_t row = first; row < last; row++, at = moved(at, down, 1), step.tag += 1) {
            for (int input = 0; CPU_VECTORS && input < FOLD_INPUTS; input++)
                for (int line = 0; line < GROUP * KEY_LANES * variant_bytes(variant, input);
                     line += CACHE_LINE_BYTES)
                    prefetch(at.of[input], ahead[input] + line);
#pragma GCC unroll 4
            for (int i = 0; i < GROUP; i++)
                step_at(&lanes[i], moved(at, across, i), step);
        }
        for (int i = 0; i < GROUP; i++)
            columns[vector + i] = lanes[i];
    }
}

static void sweep_variant(Lanes *columns, Cursor data, const Block *block, int64_t begin,
                          int64_t end, const Rule *rule) {
    int least =
        FOLD_INPUTS == 2 && block->second_repeats ? WEIGHTED_PASS_ROWS : PASS_ROWS / FOLD_INPUTS;
    int64_t pass = larger(least, PREFETCH_BYTES / larger(block->row_strides[0], 1));
    for (int64_t first = begin; first < end; first += pass) {
        int64_t last = smaller(first + pass, end);
        switch (rule->variant) {
#define VARIANT_CASE(variant)                                                                      \
    case variant:                                                                                  \
        sweep(columns, data, block, first, last, variant, rule);                                   \
        break;
            FOLD_VARIANTS(VARIANT_CASE)
#undef VARIANT_CASE
        default:
            sweep(columns, data, block, first, last, rule->variant, rule);
        }
    }
}

/* For a mask with a byte a row. Returns how many rows it wants. */
static int64_t sweep_wanted_rows(Lanes *columns, Cursor data, const uint8_t *mask,
                                 const Block *block, int64_t rows, const Rule *rule) {
    int64_t wanted = 0;
    for (int64_t i = 0; i < divide_up(block->width, (int64_t)GROUP * KEY_LANES) * GROUP; i++)
        columns[i] = lanes_start();
    for (int64_t first = 0, end = 0; first < rows; first = ++end) {
        while (end < rows && mask[end * block->mask_stride])
            end++;
        sweep_variant(columns, data, block, first, end, rule);
        wanted += end - first;
    }
    return wanted;
}

static void sweep_masked(Lanes *columns, Count *seen, Cursor data, const uint8_t *mask,
                         const Block *block, int64_t rows, const Rule *rule) {
    int64_t vectors = divide_up(block->width, KEY_LANES);
    int64_t pass = larger(PASS_ROWS, BUFFERED_PASS_BYTES / larger(block->row_strides[0], 1));
    for (int64_t i = 0; i < vectors; i++) {
        columns[i] = lanes_start();
        seen[i] = count_of(0);
    }
    for (int64_t first = 0; first < rows; first += pass) {
        MaskedSteps steps = {moved(data, row_jump(block), first),
                             row_jump(block),
                             mask + first * block->mask_stride,
                             block->mask_stride,
                             first,
                             smaller(pass, rows - first)};
        run_masked(columns, seen, vectors,
                   jump_times(element_jump(block, rule->variant), KEY_LANES), &steps, rule);
    }
}

static void down(const Rule *restrict rule, const Block *restrict block, void *restrict storage,
                 void *restrict scratch) {
    Lanes *columns = scratch;
    Total *totals = storage;
    int64_t total_count = divide_up(block->width, WIDE_LANES);
    Count *seen =
        (Count *)(columns + divide_up(total_count, (int64_t)PARTS * COLUMN_UNIT) * COLUMN_UNIT);
    bool counts_lanes = block->mask && !block->masks_rows, by_handfuls = false;
#ifdef HAS_HANDFULS
    by_handfuls = block->takes_handfuls && !block->mask;
#endif
    for (int64_t done = 0; done < block->rows; done += FOLD_MAX_STEPS) {
        int64_t rows = smaller(block->rows - done, FOLD_MAX_STEPS);
        Cursor data = row_start(block, done);
#ifdef HAS_HANDFULS
        by_handfuls = by_handfuls && rows >= LEAST_HANDFUL_ROWS &&
                      fold_handfuls(columns, data.of[0], block, (int)rows, rule);
#endif
        if (counts_lanes)
            sweep_masked(columns, seen, data, block->mask + done * block->mask_stride, block, rows,
                         rule);
        else if (block->mask)
            rows = sweep_wanted_rows(columns, data, block->mask + done * block->mask_stride, block,
                                     rows, rule);
        else if (!by_handfuls)
            sweep_variant(columns, data, block, 0, rows, rule);
        bool fresh = block->fresh && done == 0;
        for (size_t i = 0; i < (size_t)total_count; i++) {
            int part = (int)(i % PARTS);
            Taken taken = {counts_lanes ? count_part(&seen[i / PARTS], part) : wide_of(rows),
                           wide_of(0), wide_of(block->first_index + done * block->index_stride),
                           wide_of(block->index_stride)};
            if (block->column_index)
                taken.first_index += ((const Wide *)block->column_index)[i];
            Total next = total_of_lanes(&columns[i / PARTS], part, taken, rule);
            totals[i] = fresh ? next : total_merge(totals[i], next, rule);
        }
    }
}

#endif
