/* The largest or smallest element: max, min, nanmax, nanmin and absmax. */
#include "ops/math/order.h"

#define FOLD_READS READS_KEYS
#define FOLD_MAX_STEPS (1 << 30)
#define FOLD_VARIANTS(X) X(0) X(ORDER_FLOATS) X(ORDER_FLOATS | ABSOLUTE)

/* The magnitude of the lowest integer does not fit its type. */
INLINE bool fold_prepare(Rule *rule) {
    if (!order_prepare(rule) || (rule->flags & ABSOLUTE && rule->input.category != CATEGORY_FLOAT))
        return false;
    rule->variant |= rule->flags & ABSOLUTE;
    return true;
}

typedef struct Lanes {
    Key best;
} Lanes;

INLINE Lanes lanes_start(void) { return (Lanes){key_of(INT64_MIN)}; }

INLINE void lanes_step(Lanes *lanes, Key bits, Step step) {
    if (step.variant & ABSOLUTE)
        bits &= key_of(KEY_HIGHEST);
    lanes->best = key_max(lanes->best, order_key(bits, 0, step.variant, step.rule));
}

typedef struct Total {
    Wide best;
} Total;

INLINE Total total_empty(void) { return (Total){wide_of(INT64_MIN)}; }

INLINE Total total_of_lanes(const Lanes *lanes, int part, Taken taken, const Rule *rule) {
    return (Total){key_at_top(&lanes->best, part)};
}

INLINE Total total_of_term(Wide bits, const Rule *rule) { return (Total){order_term(bits, rule)}; }

INLINE Total total_merge(Total a, Total b, const Rule *rule) {
    return (Total){wide_max(a.best, b.best)};
}

enum { FOLD_OUTPUTS = 1 };

INLINE Wide total_finish(Total total, int output, const Rule *rule) {
    if ((rule->flags & (ABSOLUTE | INITIAL | ACCUMULATE)) == ABSOLUTE) /* an empty slice gives 0 */
        total = total_merge(total, total_of_term(wide_of(0), rule), rule);
    return order_element(total.best, rule);
}

/* As order_element, in the width of a Key. */
#define HAS_LANES_ANSWER
INLINE Key lanes_answer(const Lanes *lanes, int variant, const Rule *rule) {
    if (!(variant & ORDER_FLOATS)) {
        Key bits = lanes->best ^ key_of(rule->order.flip);
        return rule->input.category == CATEGORY_BOOL ? key_select(bits == 0, bits, key_of(KEY_UNIT))
                                                     : bits;
    }
    Key bits = key_subtract(lanes->best, key_of(rule->order.rotate)) ^ key_of(rule->order.flip);
    bits ^= key_sign(bits) & key_of(KEY_HIGHEST);
    return key_select((bits & key_of(KEY_HIGHEST)) > key_of(at_top(rule->input.largest)),
                      key_of(at_top(rule->input.nan)), bits);
}

#define HAS_EARLY_ANSWER
INLINE bool rule_may_answer_early(const Rule *rule) {
    return rule->input.category == CATEGORY_BOOL;
}

INLINE Mask total_is_final(Total total, const Rule *rule) {
    return order_has_winning_bool(total.best, rule);
}

#include "ops/reduction/classes/exact.h"
