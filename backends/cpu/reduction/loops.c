/* Compiled once for each fold and instruction set: its CpuFold, named FOLD_SYMBOL. */
#include "backends/cpu/lanes.h"

#include "backends/cpu/prefetch.h"
#include "backends/cpu/reduction/loops.h"
#include "backends/cpu/tuning.h"
#include "ops/reduction/fold.h"

#if CPU_VECTORS && defined(HANDFUL_HEADER)
#define HAS_HANDFULS
#endif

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
#ifdef HAS_HANDFULS
    COLUMN_UNIT = FOLD_PAIR ? HANDFUL_CHAINS : 2 * HANDFUL_CHAINS, /* in Lanes */
#else
    COLUMN_UNIT = GROUP,
#endif
    /* The variant that gets loops of its own even where the others do not. */
    COMMONEST = !FOLD_ROUNDS ? FOLD_FLAG
                : FOLD_PAIR  ? DTYPE_FLOAT64
                             : DTYPE_FLOAT32,
    IS_LEAN = FOLD_ROUNDS && !FOLD_IS_HEAVY, /* Lanes become a Total in a few steps */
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

/* How far ahead to prefetch at that place of a row of columns: further along it, and from its end
 * on to the next pass. */
INLINE int64_t column_lookahead(int64_t place, int64_t row_bytes, int64_t pass_bytes) {
    int64_t along = row_bytes > PREFETCH_BYTES ? COLUMN_PREFETCH_BYTES : row_bytes;
    return along + (place + along < row_bytes ? 0 : larger(pass_bytes, PREFETCH_BYTES) - row_bytes);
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

/* ---- Down columns: a lane is a column ---- */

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

#ifdef HAS_EARLY_ANSWER
static bool is_final(const Rule *rule, const void *total) {
    return rule_may_answer_early(rule) && any_lane(total_is_final(*(const Total *)total, rule));
}
#endif

#if FOLD_IS_SLICED
#include "backends/cpu/slicing/scan.h"
#endif
#ifdef HAS_SKETCH
#include "backends/cpu/slicing/sketching.h"
#endif

#if CPU_VECTORS && FOLD_INPUTS == 1 && FOLD_CLASS != CLASS_STATE_MAKER
#define HAS_BRIEF_LOOPS
#include "backends/cpu/reduction/brief_loops.h"
#endif

#if CPU_VECTORS && defined(HAS_BINNED_TERMS)
_Static_assert((int)BINNED_TERMS <= MOST_BINNED_TERMS, "the caller has room for them");

static int bin_terms(const double *restrict reals, int64_t count, double largest,
                     double *restrict terms, BinnedPlace *places) {
    if (!(largest > -LARGE / 2 && largest < LARGE / 2))
        return 0;
    Bins bins = bins_beside(real_of(largest));
    Wide lower = wide_of(0);
    for (int64_t i = 0; i < count; i += WIDE_LANES) {
        BinnedTerms next = binned_terms(*(const Real *)(reals + i), bins);
        UNROLLED_LOOP
        for (int term = 0; term < BINNED_TERMS; term++)
            *(Real *)(terms + term * count + i) = next.of[term];
        lower |= bits_of(next.of[BINNED_PARTS]);
    }
    for (int term = 0; term < BINNED_TERMS; term++)
        places[term] = (BinnedPlace){binned_word(term), binned_lowest(term)};
    return any_lane(lower != 0) ? BINNED_TERMS : BINNED_PARTS;
}
#endif

const CpuFold FOLD_SYMBOL = {
    .key_lanes = KEY_LANES,
    .group_lanes = COLUMN_UNIT * KEY_LANES,
    .column_bytes = (sizeof(Lanes) + sizeof(Count)) / KEY_LANES,
    .along = along,
    .collapse = collapse,
    .down = down,
    .clear = clear,
    .merge = merge,
#if FOLD_CLASS != CLASS_STATE_MAKER
    .finish = finish,
#endif
#ifdef HAS_EARLY_ANSWER
    .is_final = is_final,
#endif
#ifdef HAS_BRIEF_LOOPS
    .fold_briefly = fold_briefly,
    .round_briefly = round_briefly,
#endif
#if CPU_VECTORS && defined(HAS_BINNED_TERMS)
    .bin_terms = bin_terms,
#endif
#if FOLD_IS_SLICED
    .scan = scan_lanes,
#endif
#ifdef HAS_SKETCH
    .sketch = sketch_lanes,
    .round_ratios = round_ratios,
#endif
};
