/* How many elements pass a test: count_nonzero, count_nan, count_nonfinite, any and all. */
#include "ops/math/order.h"

#define FOLD_READS READS_KEYS
#define FOLD_MAX_STEPS COUNT_MAX
#define FOLD_VARIANTS(X) X(0)

INLINE bool fold_prepare(Rule *rule) {
    const Format *input = &rule->input;
    int64_t kept = rule->flags & NANS ? 0 : -1, threshold = 0;
    if (input->category == CATEGORY_FLOAT) {
        kept = INT64_MAX;
        if (rule->flags & NANS)
            threshold = input->largest - (rule->flags & INFINITIES && input->has_infinity);
    }
    rule->variant = 0;
    rule->counted.kept_bits = kept;
    rule->counted.threshold = at_top(threshold) ^ INT64_MIN;
    rule->counted.too_many = 1;
    return input->bytes == FOLD_LANE_BYTES;
}

typedef struct Lanes {
    Count passed;
} Lanes;

INLINE Lanes lanes_start(void) { return (Lanes){count_of(0)}; }

INLINE void lanes_step(Lanes *lanes, Key bits, Step step) {
    Key key = (bits & key_of(step.rule->counted.kept_bits)) ^ key_of(INT64_MIN);
    lanes->passed = count_if(lanes->passed, key > key_of(step.rule->counted.threshold));
}

typedef struct Total {
    Wide count; /* of those that passed; for ALL, of those that did not */
} Total;

INLINE Total total_empty(void) { return (Total){wide_of(0)}; }

INLINE Total total_of_lanes(const Lanes *lanes, int part, Taken taken, const Rule *rule) {
    Wide passed = count_part(&lanes->passed, part);
    return (Total){rule->flags & ALL ? taken.count - passed : passed};
}

INLINE Total total_merge(Total a, Total b, const Rule *rule) {
    return (Total){wide_add(a.count, b.count)};
}

INLINE Wide total_finish(Total total, const Rule *rule) {
    if (rule->flags & ALL)
        return wide_select(total.count < rule->counted.too_many, wide_of(1), wide_of(0));
    return rule->flags & ANY ? wide_min(total.count, wide_of(1)) : total.count;
}

#define HAS_EARLY_ANSWER
INLINE bool rule_may_answer_early(const Rule *rule) { return rule->flags & (ANY | ALL); }

INLINE Mask total_is_final(Total total, const Rule *rule) {
    return total.count >= rule->counted.too_many;
}

#ifdef ONE_LANE
INLINE bool total_is_sound(Total total, int64_t length, const Rule *rule) {
    return total.count >= 0 && total.count <= length;
}
#endif

#include "ops/reduction/classes/counting.h"
