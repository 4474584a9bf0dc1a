/* Compiled once for each fold and instruction set: its CpuFold, named FOLD_SYMBOL. */
#include "backends/cpu/lanes.h"

#include "backends/cpu/prefetch.h"
#include "backends/cpu/reduction/loops.h"
#include "backends/cpu/tuning.h"
#include "ops/reduction/fold.h"

enum {
    PARTS = CPU_VECTORS ? 8 / FOLD_LANE_BYTES : 1, /* the Totals that one Lanes becomes */
    FIELDS = sizeof(Lanes) / sizeof(Key),
    IS_ALONE = !CPU_VECTORS || FIELDS > 10, /* so many fields hide each other's latency */
    /* Independent Lanes in flight, each reading a stream of its own: enough to hide latency, few
     * enough to stay in registers. */
    CHAINS = IS_ALONE                              ? 1
             : FIELDS <= (WIDE_LANES == 4 ? 3 : 5) ? 4
                                                   : 2,
    GROUP = IS_ALONE                     ? 1
            : FOLD_ROUNDS && FIELDS <= 3 ? 4
                                         : 2, /* the same, across columns */
    LINE_BYTES = 64
};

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
#if CPU_VECTORS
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

/* ---- Along rows: lane l takes elements l, l + KEY_LANES, and so on ---- */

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

/* `gap` leads from one chain's elements to the next one's. */
INLINE void run_chains(Lanes *result, int chains, Cursor at, Jump gap, int64_t steps,
                       const Block *block, int variant, const Rule *rule) {
    Jump next = jump_times(element_jump(block, variant), KEY_LANES);
    Lanes lanes[CHAINS];
    Step step = {rule, variant, count_of(0)};
    for (int chain = 0; chain < chains; chain++)
        lanes[chain] = lanes_start();
    for (int64_t i = 0; i < steps; i++, at = moved(at, next, 1), step.tag += 1) {
        for (int input = 0; input < FOLD_INPUTS; input++) {
            bool new_line = KEY_LANES * variant_bytes(variant, input) >= LINE_BYTES || (i & 1) == 0;
#pragma GCC unroll 4
            for (int chain = 0; CPU_VECTORS && new_line && chain < chains; chain++)
                prefetch(moved(at, gap, chain).of[input], PREFETCH_BYTES);
        }
#pragma GCC unroll 4
        for (int chain = 0; chain < chains; chain++)
            step_at(&lanes[chain], moved(at, gap, chain), step);
    }
    for (int chain = 0; chain < chains; chain++)
        result[chain] = lanes[chain];
}

static void run_variant(Lanes *lanes, int chains, Cursor at, Jump gap, int64_t steps,
                        const Block *block, const Rule *rule) {
    switch (rule->variant) {
#define VARIANT_CASE(variant)                                                                      \
    case variant:                                                                                  \
        if (CHAINS > 1 && chains == CHAINS)                                                        \
            run_chains(lanes, CHAINS, at, gap, steps, block, variant, rule);                       \
        else                                                                                       \
            run_chains(lanes, 1, at, gap, steps, block, variant, rule);                            \
        break;
        FOLD_VARIANTS(VARIANT_CASE)
#undef VARIANT_CASE
    default:
        for (int chain = 0; chain < chains; chain++)
            run_chains(&lanes[chain], 1, moved(at, gap, chain), gap, steps, block, rule->variant,
                       rule);
    }
}

/* Goes on from the steps that `result` has taken, whose count is `first`. */
OUT_OF_LINE void run_masked(Lanes *result, Count *result_seen, int64_t first, Cursor at, Jump next,
                            const uint8_t *mask, int64_t mask_stride, int64_t steps,
                            const Rule *rule) {
    Lanes lanes = first ? *result : lanes_start();
    Count seen = count_of(first);
    Step step = {rule, rule->variant, count_of(first)};
    for (int64_t i = 0; i < steps; i++, step.tag += 1)
        step_masked(&lanes, &seen, load_elements(moved(at, next, i), rule->variant, rule),
                    mask + i * mask_stride, step);
    *result = lanes;
    *result_seen = seen;
}

#define ONES_8 1, 1, 1, 1, 1, 1, 1, 1
/* Read from 64 - n, it keeps the first n lanes. */
static const uint8_t tail_mask[128] = {ONES_8, ONES_8, ONES_8, ONES_8,
                                       ONES_8, ONES_8, ONES_8, ONES_8};

/* Takes the `count` elements at the end of a row, which are too few for a step. */
INLINE void run_tail(Lanes *lanes, Count *seen, int64_t steps, Cursor at, int64_t count,
                     const Rule *rule) {
    Element padded = {0};
    for (int input = 0; input < FOLD_INPUTS; input++) {
        memcpy(&padded.of[input], at.of[input], (size_t)(count * input_format(rule, input)->bytes));
        at.of[input] = (const char *)&padded.of[input];
    }
    run_masked(lanes, seen, steps, at, (Jump){{0}}, tail_mask + 64 - count, 0, 1, rule);
}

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

static void fold_streams(const Rule *restrict rule, const Block *block, const Streams *streams) {
    Jump element = element_jump(block, rule->variant);
    for (int64_t done = 0; done < streams->width;) {
        int64_t left = streams->width - done, steps = smaller(left / KEY_LANES, FOLD_MAX_STEPS);
        int64_t tail = steps < FOLD_MAX_STEPS ? left % KEY_LANES : 0;
        Cursor at = moved(streams->data, element, done);
        Lanes lanes[CHAINS];
        run_variant(lanes, streams->count, at, streams->data_gap, steps, block, rule);
        for (int i = 0; i < streams->count && i < CHAINS; i++) {
            Count seen = count_of(steps);
            if (tail)
                run_tail(&lanes[i], &seen, steps,
                         moved(moved(at, streams->data_gap, i), element, steps * KEY_LANES), tail,
                         rule);
            bool fresh = streams->fresh && done == 0 && (i == 0 || streams->total_gap);
            absorb(streams->total + i * streams->total_gap, fresh, &lanes[i], &seen,
                   streams->start + i * streams->start_gap + done, block, rule);
        }
        done += steps * KEY_LANES + tail;
    }
}

static void along_row(const Rule *rule, const Block *block, int64_t row, Total *total) {
    Streams rest = {1, row_start(block, row), 0, block->width, total, .fresh = block->fresh};
    if (CHAINS > 1 && block->width >= (int64_t)CHAINED_STEPS * KEY_LANES) {
        int64_t width = block->width / ((int64_t)CHAINS * KEY_LANES) * KEY_LANES;
        Jump gap = jump_times(element_jump(block, rule->variant), width);
        fold_streams(rule, block,
                     &(Streams){CHAINS, rest.data, 0, width, total, gap, width, 0, rest.fresh});
        rest = (Streams){1,
                         moved(rest.data, gap, CHAINS),
                         CHAINS * width,
                         block->width - CHAINS * width,
                         total,
                         .fresh = false};
    }
    fold_streams(rule, block, &rest);
}

static void along_masked_row(const Rule *rule, const Block *block, int64_t row, Total *total) {
    Jump element = element_jump(block, rule->variant);
    for (int64_t done = 0; done < block->width; done += (int64_t)FOLD_MAX_STEPS * KEY_LANES) {
        Lanes lanes;
        Count seen;
        run_masked(&lanes, &seen, 0, moved(row_start(block, row), element, done),
                   jump_times(element, KEY_LANES), block->mask + row * block->mask_stride + done,
                   KEY_LANES, smaller(divide_up(block->width - done, KEY_LANES), FOLD_MAX_STEPS),
                   rule);
        absorb(total, block->fresh && done == 0, &lanes, &seen, done, block, rule);
    }
}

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

/* A chain takes neighbouring rows in turn, so that its stream goes on. */
static void along(const Rule *rule, const Block *block, void *storage) {
    Total *totals = storage;
#ifdef HAS_EARLY_ANSWER
    if (seeks_early_answers(rule, block)) {
        for (int64_t row = 0; row < block->rows; row++)
            along_row_until_final(rule, block, row, totals + row);
        return;
    }
#endif
    int64_t each = block->mask ? 0 : block->rows / CHAINS;
    for (int64_t row = 0; row < each; row++)
        fold_streams(rule, block,
                     &(Streams){CHAINS, row_start(block, row), 0, block->width, totals + row,
                                jump_times(row_jump(block), each), 0, each, block->fresh});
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

/* ---- Down columns: a lane is a column ---- */

/* Steps every column through rows [first, last) of those that start at `data`. */
INLINE void sweep(Lanes *restrict columns, Cursor data, const Block *block, int64_t first,
                  int64_t last, int variant, const Rule *restrict rule) {
    Jump across = jump_times(element_jump(block, variant), KEY_LANES), down = row_jump(block);
    int64_t vectors = divide_up(block->width, KEY_LANES);
    for (int64_t vector = 0; vector < vectors; vector += GROUP) {
        /* Further along the row, and from its end on to the next pass. */
        int64_t ahead[FOLD_INPUTS];
        for (int input = 0; input < FOLD_INPUTS; input++) {
            int64_t bytes = across.of[input], row_bytes = vectors * bytes;
            int64_t next_pass = larger((last - first) * down.of[input], PREFETCH_BYTES);
            int64_t along = row_bytes > PREFETCH_BYTES ? COLUMN_PREFETCH_BYTES : row_bytes;
            ahead[input] = along + (vector * bytes + along < row_bytes ? 0 : next_pass - row_bytes);
        }
        Lanes lanes[GROUP];
        Step step = {rule, variant, count_of(first)};
        for (int i = 0; i < GROUP; i++)
            lanes[i] = first ? columns[vector + i] : lanes_start();
        Cursor at = moved(moved(data, down, first), across, vector);
        for (int64_t row = first; row < last; row++, at = moved(at, down, 1), step.tag += 1) {
            for (int input = 0; CPU_VECTORS && input < FOLD_INPUTS; input++)
                for (int line = 0; line < GROUP * KEY_LANES * variant_bytes(variant, input);
                     line += LINE_BYTES)
                    prefetch(at.of[input], ahead[input] + line);
#pragma GCC unroll 4
            for (int i = 0; i < GROUP; i++)
                step_at(&lanes[i], moved(at, across, i), step);
        }
        for (int i = 0; i < GROUP; i++)
            columns[vector + i] = lanes[i];
    }
}

static void sweep_variant(Lanes *columns, Cursor data, const Block *block, int64_t rows,
                          const Rule *rule) {
    int least =
        FOLD_INPUTS == 2 && block->second_repeats ? WEIGHTED_PASS_ROWS : PASS_ROWS / FOLD_INPUTS;
    int64_t pass = larger(least, PREFETCH_BYTES / larger(block->row_strides[0], 1));
    for (int64_t first = 0; first < rows; first += pass) {
        int64_t last = smaller(first + pass, rows);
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

static void down(const Rule *restrict rule, const Block *restrict block, void *restrict storage,
                 void *restrict scratch) {
    Lanes *columns = scratch;
    Total *totals = storage;
    int64_t total_count = divide_up(block->width, WIDE_LANES);
    Count *seen = (Count *)(columns + divide_up(total_count, (int64_t)PARTS * GROUP) * GROUP);
    for (int64_t done = 0; done < block->rows; done += FOLD_MAX_STEPS) {
        int64_t rows = smaller(block->rows - done, FOLD_MAX_STEPS);
        Cursor data = row_start(block, done);
        if (!block->mask)
            sweep_variant(columns, data, block, rows, rule);
        else
            for (int64_t at = 0; at < block->width; at += KEY_LANES)
                run_masked(&columns[at / KEY_LANES], &seen[at / KEY_LANES], 0,
                           moved(data, element_jump(block, rule->variant), at), row_jump(block),
                           block->mask + done * block->mask_stride + at, block->mask_stride, rows,
                           rule);
        bool fresh = block->fresh && done == 0;
        for (size_t i = 0; i < (size_t)total_count; i++) {
            int part = (int)(i % PARTS);
            Taken taken = {block->mask ? count_part(&seen[i / PARTS], part) : wide_of(rows),
                           wide_of(0), wide_of(block->first_index + done * block->index_stride),
                           wide_of(block->index_stride)};
            if (block->column_index)
                taken.first_index += ((const Wide *)block->column_index)[i];
            Total next = total_of_lanes(&columns[i / PARTS], part, taken, rule);
            totals[i] = fresh ? next : total_merge(totals[i], next, rule);
        }
    }
}

/* ---- Totals ---- */

static void clear(void *totals, int64_t lanes) {
    for (int64_t i = 0; i * WIDE_LANES < lanes; i++)
        ((Total *)totals)[i] = total_empty();
}

static void merge(const Rule *rule, void *into, const void *from, int64_t lanes) {
    for (int64_t i = 0; i * WIDE_LANES < lanes; i++)
        ((Total *)into)[i] = total_merge(((Total *)into)[i], ((const Total *)from)[i], rule);
}

#if FOLD_CLASS != CLASS_STATE_MAKER
static void finish(const Rule *restrict rule, const void *restrict totals, int64_t lanes,
                   const int64_t *old, int output, void *results) {
    for (int64_t i = 0; i * WIDE_LANES < lanes; i++)
        ((Answer *)results)[i] =
            answer_of(((const Total *)totals)[i], (const Wide *)old + i, output, rule);
}
#endif

#if FOLD_IS_SLICED
#include "backends/cpu/slicing/scan.h"
#endif
#ifdef HAS_SKETCH
#include "backends/cpu/slicing/sketching.h"
#endif

const CpuFold FOLD_SYMBOL = {
    .key_lanes = KEY_LANES,
    .group_lanes = GROUP * KEY_LANES,
    .column_bytes = (sizeof(Lanes) + sizeof(Count)) / KEY_LANES,
    .along = along,
    .collapse = collapse,
    .down = down,
    .clear = clear,
    .merge = merge,
#if FOLD_CLASS != CLASS_STATE_MAKER
    .finish = finish,
#endif
#if FOLD_IS_SLICED
    .scan = scan_lanes,
#endif
#ifdef HAS_SKETCH
    .sketch = sketch_lanes,
    .round_ratios = round_ratios,
#endif
};
