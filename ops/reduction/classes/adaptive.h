/* The class of rounded folds whose Lanes measure elements against one that they have seen, such as
 * var. Its Totals are seldom exact, so a state maker or the exact path makes its states. Beside
 * what fold.h lists, such a fold provides:
 *
 *   lanes_must_adapt, lanes_adapt   the second must see an element before lanes_step does, if the
 *                                   first says so. It may see several ahead, in one branch
 *   total_finish                    an Enclosure of the result
 *   exact_add, exact_finish         the exact path, on one lane
 *
 * If it defines HAS_EXACT_TOTALS, it makes its own states, by a rounded fold's total_is_exact and
 * exact_add_total.
 *
 * Just before this file, it includes the layout of its states: states/sums.h or states/bins.h. */
#ifndef SAMEBITS_OPS_REDUCTION_CLASSES_ADAPTIVE_H
#define SAMEBITS_OPS_REDUCTION_CLASSES_ADAPTIVE_H

#define FOLD_CLASS CLASS_ADAPTIVE

#include "ops/reduction/classes/elements.h"
#include "ops/reduction/classes/no_terms.h"

CLASS_REQUIRES(FOLD_ROUNDS, "an adaptive fold reads reals");

INLINE void lanes_take(Lanes *lanes, const Element *elements, int count, Step step) {
    Mask must = lanes_must_adapt(lanes, EACH_INPUT(elements[0].of), step);
    for (int i = 1; i < count; i++)
        must |= lanes_must_adapt(lanes, EACH_INPUT(elements[i].of), step);
    if (__builtin_expect(any_lane(must), 0)) {
        SHORT_LOOP
        for (int i = 0; i < count; i++) {
            Element x = elements[0];
            for (int j = 1; j < count; j++) /* elements[i] would take them out of registers */
                for (int input = 0; input < FOLD_INPUTS; input++)
                    x.of[input] = real_select(wide_of(i) == j, elements[j].of[input], x.of[input]);
            lanes_adapt(lanes, EACH_INPUT(x.of), step);
        }
    }
    lanes_step_all(lanes, elements, count, step);
}

#if defined(ONE_LANE) && !defined(HAS_EXACT_TOTALS)
INLINE bool total_is_exact(Total total, const Rule *rule) { return false; }
INLINE void exact_add_total(int64_t *words, Total total, Real hint, const Rule *rule) {}
#endif

#endif
