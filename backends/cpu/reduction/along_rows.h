/* Part of loops.c: folding along rows. Lane l takes elements l, l + KEY_LANES, and so on. */
#ifndef SAMEBITS_BACKENDS_CPU_REDUCTION_ALONG_ROWS_H
#define SAMEBITS_BACKENDS_CPU_REDUCTION_ALONG_ROWS_H

/* Adds to `total` the lanes that began at element `start` of a row, and took `seen` steps. */
INLINE void absorb(Total *total, bool fresh, const Lanes *lanes, const Count *seen, int64_t start,
                   const Block *block, const Rule *restrict rule) {
    Total sum = *total;
    Taken taken = {wide_of(0), wide_of(0),
                   wide_of(block->first_index + start * block->index_stride),
                   wide_of(KEY_LANES * block->index_stride)};
#if CPU_VECTORS
    taken.first_index += wide_multiply(lane_numbers(), wide_of(block->index_stride));
#endif
    for (int part = 0; part < PARTS;
         part++, taken.first_index += WIDE_LANES * block->index_stride) {
        taken.count = count_part(seen, part);
        Total next = total_of_lanes(lanes, part, taken, rule);
        sum = fresh && part == 0 ? next : total_merge(sum, next, rule);
    }
    *total = sum;
}

#define ONES_8 1, 1, 1, 1, 1, 1, 1, 1
#define ONES_64 ONES_8, ONES_8, ONES_8, ONES_8, ONES_8, ONES_8, ONES_8, ONES_8
/* Read from 128 - n, it keeps the first n lanes. A step before 64 + n, it keeps the last n. */
static const uint8_t tail_mask[192] = {[64] = ONES_64};

/* Stretches of one width that are folded side by side: of several rows, or the parts of one. */
typedef struct Streams {
    int count;
    Cursor data;
    int64_t start, width; /* in elements of a row */
    Total *total;
    Jump data_gap; /* these three lead from one to the next */
    int64_t start_gap, total_gap;
    bool fresh;
} Streams;

/* No vector is passed by value: GCC would then leave the upper halves of the registers in use, and
 * the plain code that follows would wait for that. */
OUT_OF_LINE void absorb_streams(const Streams *streams, const Lanes *lanes, const Count *seen,
                                const Block *block, const Rule *rule) {
    for (int i = 0; i < streams->count; i++)
        absorb(streams->total + i * streams->total_gap,
               streams->fresh && (i == 0 || streams->total_gap), &lanes[i], seen,
               streams->start + i * streams->start_gap, block, rule);
}

/* The last elements of a stretch, which are too few for a step. */
typedef struct Tail {
    Cursor at;
    Jump gap; /* from one chain's to the next */
    const uint8_t *mask;
} Tail;

/* `end` follows the last whole step. If there is one, and the elements' places do not matter, the
 * tail's step overlaps it. Otherwise it reads copies, for which `room` has an Element a chain. */
INLINE Tail tail_of(const Streams *streams, int chains, Cursor end, int64_t count, Jump element,
                    Element *room, const Rule *rule) {
    if (streams->width > count && !rule->needs_index)
        return (Tail){moved(end, element, count - KEY_LANES), streams->data_gap,
                      tail_mask + 64 + count - KEY_LANES};
    Tail tail = {.mask = tail_mask + 128 - count};
    memset(room, 0, (size_t)chains * sizeof *room);
    for (int input = 0; input < FOLD_INPUTS; input++) {
        tail.at.of[input] = (const char *)&room->of[input];
        tail.gap.of[input] = sizeof *room;
        for (int chain = 0; chain < chains; chain++)
            memcpy(&room[chain].of[input], moved(end, streams->data_gap, chain).of[input],
                   (size_t)(count * input_format(rule, input)->bytes));
    }
    return tail;
}

/* For streams that one Lanes can take. `chains` is their count, as a constant. */
INLINE void run_chains(const Streams *restrict streams, int chains, const Block *restrict block,
                       int variant, const Rule *restrict rule) {
    Jump element = element_jump(block, variant), gap = streams->data_gap;
    int64_t steps = (int64_t)((uint64_t)streams->width / KEY_LANES);
    int64_t left = streams->width - steps * KEY_LANES;
    Cursor at = streams->data;
    Lanes lanes[CHAINS];
    Count seen = count_of(steps);
    Step step = {rule, variant, count_of(0)};
    UNROLLED_LOOP
    for (int chain = 0; chain < chains; chain++)
        lanes[chain] = lanes_start();
    for (int64_t i = 0; i < steps; i++, at = moved(at, element, KEY_LANES), step.tag += 1) {
        for (int input = 0; input < FOLD_INPUTS; input++) {
            bool new_line =
                KEY_LANES * variant_bytes(variant, input) >= CACHE_LINE_BYTES || (i & 1) == 0;
#pragma GCC unroll 4
            for (int chain = 0; CPU_VECTORS && new_line && chain < chains; chain++)
                prefetch(moved(at, gap, chain).of[input], PREFETCH_BYTES);
        }
#pragma GCC unroll 4
        for (int chain = 0; chain < chains; chain++)
            step_at(&lanes[chain], moved(at, gap, chain), step);
    }
    if (CPU_VECTORS && left) {
        Element room[CHAINS];
        Tail tail = tail_of(streams, chains, at, left, element, room, rule);
        UNROLLED_LOOP
        for (int chain = 0; chain < chains; chain++) {
            seen = count_of(steps);
            step_masked(&lanes[chain], &seen,
                        load_elements(moved(tail.at, tail.gap, chain), variant, rule), tail.mask,
                        step);
        }
    }
    if (IS_LEAN && streams->fresh && streams->total_gap) {
        UNROLLED_LOOP
        for (int chain = 0; chain < chains; chain++)
            streams->total[chain * streams->total_gap] =
                total_of_lanes(&lanes[chain], 0, (Taken){.count = count_part(&seen, 0)}, rule);
        return;
    }
    Lanes finished[CHAINS];
    UNROLLED_LOOP
    for (int chain = 0; chain < chains; chain++)
        finished[chain] = lanes[chain];
    absorb_streams(streams, finished, &seen, block, rule);
}

static void run_variant(const Streams *streams, const Block *block, const Rule *rule) {
    switch (rule->variant) {
#define VARIANT_CASE(variant)                                                                      \
    case variant:                                                                                  \
        if (CHAINS > 1 && streams->count == CHAINS)                                                \
            run_chains(streams, CHAINS, block, variant, rule);                                     \
        else                                                                                       \
            run_chains(streams, 1, block, variant, rule);                                          \
        break;
        FOLD_VARIANTS(VARIANT_CASE)
#undef VARIANT_CASE
    default:
        for (int chain = 0; chain < streams->count; chain++) {
            Streams one = {1,
                           moved(streams->data, streams->data_gap, chain),
                           streams->start + chain * streams->start_gap,
                           streams->width,
                           streams->total + chain * streams->total_gap,
                           .fresh = streams->fresh && (chain == 0 || streams->total_gap)};
            run_chains(&one, 1, block, rule->variant, rule);
        }
    }
}

static void fold_streams(const Rule *rule, const Block *block, Streams streams) {
    int64_t most = (int64_t)FOLD_MAX_STEPS * KEY_LANES;
    for (int64_t left = streams.width; left > 0; left -= most) {
        streams.width = smaller(left, most);
        run_variant(&streams, block, rule);
        streams.data = moved(streams.data, element_jump(block, rule->variant), streams.width);
        streams.start += streams.width;
        streams.fresh = false;
    }
}

static void along_row(const Rule *rule, const Block *block, int64_t row, Total *total) {
    Streams rest = {1, row_start(block, row), 0, block->width, total, .fresh = block->fresh};
    if (CHAINS > 1 && block->width >= (int64_t)CHAINED_STEPS * KEY_LANES) {
        int64_t width = block->width / ((int64_t)CHAINS * KEY_LANES) * KEY_LANES;
        Jump gap = jump_times(element_jump(block, rule->variant), width);
        fold_streams(rule, block,
                     (Streams){CHAINS, rest.data, 0, width, total, gap, width, 0, rest.fresh});
        rest = (Streams){1,
                         moved(rest.data, gap, CHAINS),
                         CHAINS * width,
                         block->width - CHAINS * width,
                         total,
                         .fresh = false};
    }
    fold_streams(rule, block, rest);
}

static void along_masked_row(const Rule *rule, const Block *block, int64_t row, Total *total) {
    Jump element = element_jump(block, rule->variant);
    for (int64_t done = 0; done < block->width; done += (int64_t)FOLD_MAX_STEPS * KEY_LANES) {
        Lanes lanes = lanes_start();
        Count seen = count_of(0);
        MaskedSteps steps = {moved(row_start(block, row), element, done),
                             jump_times(element, KEY_LANES),
                             block->mask + row * block->mask_stride + done,
                             KEY_LANES,
                             0,
                             smaller(divide_up(block->width - done, KEY_LANES), FOLD_MAX_STEPS)};
        run_masked(&lanes, &seen, 1, element, &steps, rule);
        absorb(total, block->fresh && done == 0, &lanes, &seen, done, block, rule);
    }
}

#ifdef HAS_HANDFULS
#include "backends/cpu/reduction/handfuls.h"

static void along_row_by_handfuls(const Rule *rule, const Block *block, int64_t row, Total *total) {
    int64_t done = along_by_handfuls(rule, block, row, total);
    Block rest = *block;
    rest.data[0] += done * rule->input.bytes;
    rest.width -= done;
    rest.fresh &= done == 0;
    if (rest.width > 0)
        along_row(rule, &rest, row, total);
}
#endif

#ifdef HAS_EARLY_ANSWER
/* Only fresh totals: an earlier block may hold a winner whose index is higher than this block's. */
INLINE bool seeks_early_answers(const Rule *rule, const Block *block) {
    return block->width >= EARLY_ANSWER_ROW && block->may_stop_early && block->fresh &&
           !block->mask && rule_may_answer_early(rule);
}

/* Each piece of the row is twice as long as the last, so at most half of the reading is wasted. */
static void along_row_until_final(const Rule *rule, const Block *block, int64_t row, Total *total) {
    Block piece = *block;
    int64_t left = block->width, most = EARLY_ANSWER_PIECE;
    do {
        piece.width = smaller(most, left);
        along_row(rule, &piece, row, total);
        piece.data[0] += piece.width * rule->input.bytes;
        piece.first_index += piece.width * block->index_stride;
        piece.fresh = false;
        left -= piece.width;
        most *= 2;
    } while (left > 0 && !any_lane(total_is_final(*total, rule)));
}
#endif

/* A chain takes neighbouring rows in turn, so that its stream goes on. Short rows are all one
 * stream. */
static void along(const Rule *rule, const Block *block, void *storage) {
    Total *totals = storage;
#ifdef HAS_EARLY_ANSWER
    if (seeks_early_answers(rule, block)) {
        for (int64_t row = 0; row < block->rows; row++)
            along_row_until_final(rule, block, row, totals + row);
        return;
    }
#endif
#ifdef HAS_HANDFULS
    if (block->takes_handfuls && !block->mask && block->width >= HANDFUL_ROW) {
        for (int64_t row = 0; row < block->rows; row++)
            along_row_by_handfuls(rule, block, row, totals + row);
        return;
    }
#endif
    int64_t each = block->mask ? 0 : block->rows / CHAINS;
    bool are_short = block->row_strides[0] <= PREFETCH_BYTES / 2;
    int64_t gap = are_short ? 1 : each;
    for (int64_t turn = 0; turn < each; turn++) {
        int64_t row = are_short ? turn * CHAINS : turn;
        fold_streams(rule, block,
                     (Streams){CHAINS, row_start(block, row), 0, block->width, totals + row,
                               jump_times(row_jump(block), gap), 0, gap, block->fresh});
    }
    for (int64_t row = each * CHAINS; row < block->rows; row++)
        (block->mask ? along_masked_row : along_row)(rule, block, row, totals + row);
}

/* Each round merges neighbouring lanes, and packs two Totals into one. */
static void collapse(const Rule *rule, void *storage, int64_t rows) {
#if CPU_VECTORS
    Total *totals = storage;
    for (int round = 1; round < WIDE_LANES; round *= 2) {
        for (int64_t i = 0; i < rows; i += 2) {
            const Wide *a = (const Wide *)&totals[i];
            const Wide *b = i + 1 < rows ? (const Wide *)&totals[i + 1] : a;
            Total even, odd;
            for (size_t field = 0; field < sizeof(Total) / sizeof(Wide); field++) {
                ((Wide *)&even)[field] = even_lanes(a[field], b[field]);
                ((Wide *)&odd)[field] = odd_lanes(a[field], b[field]);
            }
            totals[i / 2] = total_merge(even, odd, rule);
        }
        rows = divide_up(rows, 2);
    }
#endif
}

#endif
