/* Where the extreme is: argmax, argmin, nanargmax and nanargmin. */
#include "ops/math/order.h"

enum {
    LATER_WINS = FOLD_FLAG << 1, /* a later step wins a tie */
    FLOORED = FOLD_FLAG << 2,    /* the keys below order.limit must tie: NaNs, or true bytes */
    CAPPED = FOLD_FLAG << 3,     /* or those above it */
    SKIPS_STEPS = FOLD_FLAG << 4 /* a lane's first step may have a tag other than 0 */
};

#define FOLD_READS READS_KEYS
#define FOLD_MAX_STEPS COUNT_MAX
#define FOLD_VARIANTS(X) X(0) X(ORDER_FLOATS | CAPPED) X(ORDER_FLOATS | FLOORED)

INLINE bool fold_prepare(Rule *rule) {
    if (!order_prepare(rule))
        return false;
    Order *order = &rule->order;
    if (rule->input.category == CATEGORY_FLOAT) {
        /* Numbers have the keys from -largest to +largest, less one unit if flipped. */
        int64_t largest = at_top(rule->input.largest);
        int64_t shift = rule->flags & SMALLEST ? KEY_UNIT : 0;
        int64_t nans = KEY_HIGHEST - largest;
        if (rule->flags & SKIP_NAN) {
            order->rotate = shift + nans;
            order->limit = nans - largest - KEY_UNIT;
        } else {
            order->rotate = shift - nans - KEY_UNIT;
            order->limit = largest - nans;
        }
        rule->variant |= rule->flags & SKIP_NAN ? FLOORED : CAPPED;
    } else if (rule->input.category == CATEGORY_BOOL) {
        int64_t true_key = KEY_UNIT ^ order->flip;
        order->limit = true_key;
        rule->variant |= rule->flags & SMALLEST ? FLOORED : CAPPED;
    }
    rule->needs_index = true;
    if (!(rule->flags & DESCENDING) != !(rule->flags & LAST))
        rule->variant |= LATER_WINS;
    if (rule->flags & MASKED)
        rule->variant |= SKIPS_STEPS;
    return true;
}

typedef struct Lanes {
    Key best;
    Count tag; /* -1 until a key above the lowest, or any key in a variant that may skip steps */
} Lanes;

INLINE Lanes lanes_start(void) { return (Lanes){key_of(INT64_MIN), count_of(-1)}; }

INLINE void lanes_step(Lanes *lanes, Key bits, Step step) {
    const Order *order = &step.rule->order;
    if (step.variant & ORDER_FLOATS) /* two's complement, so that -0 and +0 tie */
        bits = key_with_sign(bits & key_of(KEY_HIGHEST), bits);
    Key key = bits ^ key_of(order->flip);
    if (step.variant & ORDER_FLOATS)
        key = key_add(key, key_of(order->rotate));
    if (step.variant & FLOORED)
        key = key_max(key, key_of(order->limit));
    if (step.variant & CAPPED)
        key = key_min(key, key_of(order->limit));
    KeyMask wins = step.variant & LATER_WINS ? key >= lanes->best : key > lanes->best;
    if (step.variant & SKIPS_STEPS)
        wins |= lanes->tag < 0;
    lanes->best = key_max(lanes->best, key);
    lanes->tag = count_select(wins, step.tag, lanes->tag);
}

typedef struct Total {
    Wide best;
    Wide rank; /* the index, complemented unless LAST: the higher wins a tie */
} Total;

INLINE Total total_empty(void) { return (Total){wide_of(INT64_MIN), wide_of(INT64_MIN)}; }

INLINE Wide index_rank(Wide index, const Rule *rule) {
    return index ^ wide_of(rule->flags & LAST ? 0 : -1);
}

INLINE Total total_of_lanes(const Lanes *lanes, int part, Taken taken, const Rule *rule) {
    Wide tag = count_part(&lanes->tag, part);
    tag = wide_select(tag < 0, taken.first_tag, tag);
    Wide index = taken.first_index + wide_multiply(tag, taken.index_stride);
    return (Total){key_at_top(&lanes->best, part),
                   wide_select(taken.count > 0, index_rank(index, rule), wide_of(INT64_MIN))};
}

INLINE Total total_merge(Total a, Total b, const Rule *rule) {
    Mask a_wins = (a.best > b.best) | ((a.best == b.best) & (a.rank > b.rank));
    return (Total){wide_select(a_wins, a.best, b.best), wide_select(a_wins, a.rank, b.rank)};
}

INLINE Wide total_finish(Total total, const Rule *rule) {
    Mask none = total.rank == INT64_MIN;
    if (rule->input.category == CATEGORY_FLOAT && rule->flags & SKIP_NAN)
        none |= total.best == rule->order.limit;
    return wide_select(none, wide_of(-1), index_rank(total.rank, rule));
}

#define HAS_EARLY_ANSWER
INLINE bool rule_may_answer_early(const Rule *rule) {
    return rule->input.category == CATEGORY_BOOL && !(rule->variant & LATER_WINS);
}

INLINE Mask total_is_final(Total total, const Rule *rule) {
    return order_has_winning_bool(total.best, rule);
}

#ifdef ONE_LANE
/* An offset may put an index past `length`. */
INLINE bool total_is_sound(Total total, int64_t length, const Rule *rule) {
    return total.rank == INT64_MIN || index_rank(total.rank, rule) >= 0;
}
#endif

#include "ops/reduction/classes/counting.h"
