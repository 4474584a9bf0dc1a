/* The smallest and the largest element, in one pass: minmax. */
#include "ops/math/order.h"

#define FOLD_READS READS_KEYS
#define FOLD_MAX_STEPS (1 << 30)
#define FOLD_VARIANTS(X) X(0) X(ORDER_FLOATS)

INLINE bool fold_prepare(Rule *rule) { return order_prepare(rule); }

typedef struct Lanes {
    Key low, high;
} Lanes;

INLINE Lanes lanes_start(void) { return (Lanes){key_of(INT64_MAX), key_of(INT64_MIN)}; }

INLINE void lanes_step(Lanes *lanes, Key bits, Step step) {
    Key key = order_key(bits, 0, step.variant, step.rule);
    lanes->low = key_min(lanes->low, key);
    lanes->high = key_max(lanes->high, key);
}

typedef struct Total {
    Wide low, high;
} Total;

INLINE Total total_empty(void) { return (Total){wide_of(INT64_MAX), wide_of(INT64_MIN)}; }

INLINE Total total_of_lanes(const Lanes *lanes, int part, Taken taken, const Rule *rule) {
    return (Total){key_at_top(&lanes->low, part), key_at_top(&lanes->high, part)};
}

INLINE Total total_of_term(Wide bits, const Rule *rule) {
    return (Total){order_term(bits, rule), order_term(bits, rule)};
}

INLINE Total total_merge(Total a, Total b, const Rule *rule) {
    return (Total){wide_min(a.low, b.low), wide_max(a.high, b.high)};
}

enum { FOLD_OUTPUTS = 2 };

/* NaNs have the highest keys, so only the maximum sees them. */
INLINE Wide total_finish(Total total, int output, const Rule *rule) {
    Wide maximum = order_element(total.high, rule);
    if (output == 1)
        return maximum;
    Wide minimum = order_element(total.low, rule);
    return rule->input.category == CATEGORY_FLOAT
               ? wide_select(maximum == rule->input.nan, maximum, minimum)
               : minimum;
}

#include "ops/reduction/classes/exact.h"
