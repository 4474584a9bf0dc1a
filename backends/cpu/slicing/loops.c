/* Compiled once for each sliced fold and instruction set: its GroupLoops, named FOLD_SYMBOL. */
#define HAS_MAGNITUDE_SORT
#include "ops/math/lane.h"

/* Without a branch, which small groups would mispredict half the time. */
INLINE void sort_by_magnitude(Real a, Real b, Real *large, Real *small) {
    Wide swap =
        (bits_of(a) ^ bits_of(b)) & wide_sign((bits_of(a) & INT64_MAX) - (bits_of(b) & INT64_MAX));
    *large = real_with_bits(bits_of(a) ^ swap);
    *small = real_with_bits(bits_of(b) ^ swap);
}

#include "backends/cpu/prefetch.h"
#include "backends/cpu/slicing/loops.h"
#include "backends/cpu/tuning.h"
#include "ops/reduction/fold.h"
#include "ops/reduction/slicing/elements.h"

enum { COMMONEST = FOLD_PAIR ? DTYPE_FLOAT64 : DTYPE_FLOAT32 };

INLINE int64_t *total_in_lanes(int64_t *totals, int64_t number, int wide_lanes) {
    int64_t lane = number & (wide_lanes - 1);
    return totals + (number - lane) * TOTAL_WORDS + lane;
}

#if FOLD_ROUNDS
OUT_OF_LINE void spill(Pile *pile, Total *spilled, const Rule *rule) {
    Total total = total_of_pile(pile, rule);
    *spilled = pile->has_spilled ? total_merge(*spilled, total, rule) : total;
    *pile = pile_start();
    pile->has_spilled = true;
}
#endif

/* The strides and types are constants where that pays. */
typedef struct Reading {
    int variant;
    Groups groups;
    bool has_mask, prefetches;
} Reading;

INLINE void fill_as(const Lines *restrict lines, const Offsets *line, Places positions,
                    Pile *restrict piles, Total *restrict spills, Reading reading) {
    const Rule *restrict rule = &lines->rule;
    const uint64_t count = (uint64_t)lines->result_count;
    const char *data = along_line(lines, line, INPUT, 0);
    const int64_t stride = lines->plan.axes[0].stride.of[INPUT];
    for (int64_t position = positions.begin; position < positions.end; position++) {
        if (reading.prefetches && position + PILES_AHEAD < positions.end) {
            uint64_t start = label_at(&reading.groups, position + PILES_AHEAD) * sizeof(Pile);
            prefetch((const char *)piles, (int64_t)start);
            if (CACHE_LINE_BYTES % sizeof(Pile))
                prefetch((const char *)piles, (int64_t)(start + sizeof(Pile) - 1));
        }
        uint64_t label = label_at(&reading.groups, position);
        if (label >= count || (reading.has_mask && !*along_line(lines, line, MASK, position)))
            continue;
        uint64_t bits = load_bits(data + position * stride, variant_bytes(reading.variant, 0));
        pile_take(&piles[label], bits, position, reading.variant, lines, rule);
#if FOLD_ROUNDS
        if (__builtin_expect(piles[label].count == PILE_LIMIT, 0))
            spill(&piles[label], &spills[label], rule);
#endif
    }
}

static void fill_piles(const Lines *lines, const Offsets *line, Places positions, void *storage,
                       void *spills) {
    Pile *piles = storage;
    for (int64_t group = 0; group < lines->result_count; group++)
        piles[group] = pile_start();
    Reading reading = {lines->rule.variant, lines->groups, lines->plan.data[MASK],
                       lines->result_count * (int64_t)sizeof(Pile) > CACHED_PILE_BYTES};
    if (!CPU_VECTORS || reading.has_mask || reading.groups.label_format.bytes != 8) {
        fill_as(lines, line, positions, piles, spills, reading);
        return;
    }
    reading.has_mask = false;
    reading.groups.label_format = format_of(DTYPE_INT64);
    if (FOLD_ROUNDS && reading.variant == COMMONEST) {
        reading.variant = COMMONEST;
        fill_as(lines, line, positions, piles, spills, reading);
    } else {
        fill_as(lines, line, positions, piles, spills, reading);
    }
}

static void total_piles(const Rule *rule, const void *storage, const void *spills, Places groups,
                        bool fresh, int64_t *totals, int wide_lanes) {
    for (int64_t group = groups.begin; group < groups.end; group++) {
        const Pile *pile = (const Pile *)storage + group;
        int64_t *words = total_in_lanes(totals, group - groups.begin, wide_lanes);
        Total total = total_of_pile(pile, rule);
#if FOLD_ROUNDS
        if (pile->has_spilled)
            total = total_merge(((const Total *)spills)[group], total, rule);
#endif
        if (!fresh)
            total = total_merge(total_load(words, wide_lanes), total, rule);
        total_store(words, wide_lanes, total);
    }
}

static void fold_members(const Lines *lines, const Offsets *line, Places groups, int64_t *totals,
                         int wide_lanes) {
    const Rule *rule = &lines->rule;
    for (int64_t group = groups.begin; group < groups.end; group++) {
        Places places = places_of_group(lines, group);
        Total total = total_empty();
        for (int64_t place = places.begin; place < places.end;) {
            Pile pile = pile_start();
            for (int64_t end = smaller(place + PILE_LIMIT, places.end); place < end; place++) {
                int64_t position = position_at(lines, place);
                if (!lines->plan.data[MASK] || *along_line(lines, line, MASK, position))
                    pile_take(
                        &pile,
                        load_bits(along_line(lines, line, INPUT, position), rule->input.bytes),
                        position, rule->variant, lines, rule);
            }
            total = total_merge(total, total_of_pile(&pile, rule), rule);
        }
        total_store(total_in_lanes(totals, group - groups.begin, wide_lanes), wide_lanes, total);
    }
}

const GroupLoops FOLD_SYMBOL = {sizeof(Pile), fill_piles, total_piles, fold_members};
