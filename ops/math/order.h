/* Elements as integers that compare the way an op wants, with the winner highest.
 *
 * Comparing bits orders -0 below +0, ignores flush-to-zero, and needs no conversion. Constants and
 * Totals hold their bits at the top of 64, so that one rule serves every lane width. */
#ifndef SAMEBITS_OPS_MATH_ORDER_H
#define SAMEBITS_OPS_MATH_ORDER_H

#include "ops/math/order_rule.h"

#define UNUSED_BITS (64 - 8 * FOLD_LANE_BYTES)
#define KEY_UNIT (INT64_C(1) << UNUSED_BITS)
#define KEY_HIGHEST (INT64_MAX - (KEY_UNIT - 1))

INLINE int64_t at_top(int64_t bits) { return (int64_t)((uint64_t)bits << UNUSED_BITS); }

INLINE Wide key_at_top(const Key *key, int part) {
    return shift_left(key_part(key, part), 64 - KEY_BITS);
}

/* False for another element size. */
INLINE bool order_prepare(Rule *rule) {
    order_set(rule);
    return rule->input.bytes == FOLD_LANE_BYTES;
}

/* With `reverse` as -KEY_UNIT in place of 0, the numbers are in the opposite order. */
INLINE Key order_key(Key bits, int64_t reverse, int variant, const Rule *rule) {
    Key key = bits ^ key_of(rule->order.flip ^ reverse);
    if (!(variant & ORDER_FLOATS))
        return key;
    key ^= key_sign(bits) & key_of(KEY_HIGHEST);
    return key_add(key, key_of(rule->order.rotate));
}

/* The same for an extra term, from its zero-extended bits. */
INLINE Wide order_term(Wide bits, const Rule *rule) {
    bits = shift_left(bits, UNUSED_BITS);
    bits ^= wide_sign(bits) & rule->order.magnitude;
    return wide_add(bits ^ rule->order.flip, wide_of(rule->order.rotate));
}

/* Of bools: the lanes whose key is that of the winning value. */
INLINE Mask order_has_winning_bool(Wide key, const Rule *rule) {
    return rule->flags & SMALLEST ? key >= KEY_HIGHEST : key > INT64_MIN;
}

/* The output that has this key: any NaN becomes the canonical one, and a bool 0 or 1. */
INLINE Wide order_element(Wide key, const Rule *rule) {
    const Order *order = &rule->order;
    if (rule->input.category != CATEGORY_FLOAT) {
        Wide bits = shift_right(key ^ order->flip, UNUSED_BITS);
        return rule->input.category == CATEGORY_BOOL ? wide_min(bits, wide_of(1)) : bits;
    }
    Wide bits = wide_add(key, wide_of(-order->rotate)) ^ order->flip;
    bits ^= wide_sign(bits) & order->magnitude;
    return wide_select((bits & INT64_MAX) > at_top(rule->input.largest), wide_of(rule->input.nan),
                       shift_right(bits, UNUSED_BITS));
}

#endif
