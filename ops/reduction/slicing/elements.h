/* From a fold's elements to Totals, for slices that share them. It follows fold.h. */
#ifndef SAMEBITS_OPS_REDUCTION_SLICING_ELEMENTS_H
#define SAMEBITS_OPS_REDUCTION_SLICING_ELEMENTS_H

#include "ops/reduction/slicing/lines.h"

/* Takes in one more element: the `part`th Wide's worth of `x`. */
INLINE Total total_with_element(Total total, Value x, int part, Wide index, int variant,
                                const Rule *rule) {
#ifdef HAS_TOTAL_WITH_REAL
    return total_with_real(total, x, variant);
#else
    Lanes lanes = lanes_start();
    Element element = {{x}};
    lanes_take(&lanes, &element, 1, (Step){rule, variant, count_of(0)});
    Taken taken = {wide_of(1), wide_of(0), index, wide_of(0)};
    return total_merge(total, total_of_lanes(&lanes, part, taken, rule), rule);
#endif
}

#ifdef ONE_LANE
INLINE Total total_with_bits(Total total, uint64_t bits, int64_t position, int variant,
                             const Lines *lines, const Rule *rule) {
    return total_with_element(total, value_from_bits(bits, variant, 0, rule), 0,
                              lines->first_index + position * lines->index_stride, variant, rule);
}

/* Up to PILE_LIMIT elements in any order, in the form that takes one more most cheaply. */
enum { PILE_LIMIT = FOLD_MAX_STEPS };

#if FOLD_ROUNDS
typedef struct Pile {
    Lanes lanes;
    int32_t count;
    bool has_spilled; /* for its owner: earlier elements have gone into a Total */
} Pile;

INLINE Pile pile_start(void) { return (Pile){lanes_start(), 0, false}; }

INLINE void pile_take(Pile *pile, uint64_t bits, int64_t position, int variant, const Lines *lines,
                      const Rule *rule) {
    Element element = {{value_from_bits(bits, variant, 0, rule)}};
    lanes_take(&pile->lanes, &element, 1, (Step){rule, variant, 0});
    pile->count++;
}

INLINE Total total_of_pile(const Pile *pile, const Rule *rule) {
    return total_of_lanes(&pile->lanes, 0, (Taken){pile->count, 0, 0, 0}, rule);
}

INLINE Total total_of_start(const int64_t *state, const Rule *rule) {
    return total_of_state(state, rule);
}
#else
typedef Total Pile;

INLINE Pile pile_start(void) { return total_empty(); }

INLINE void pile_take(Pile *pile, uint64_t bits, int64_t position, int variant, const Lines *lines,
                      const Rule *rule) {
    *pile = total_with_bits(*pile, bits, position, variant, lines, rule);
}

INLINE Total total_of_pile(const Pile *pile, const Rule *rule) { return *pile; }

INLINE Total total_of_start(const int64_t *state, const Rule *rule) { return total_load(state, 1); }
#endif
#endif

#endif
