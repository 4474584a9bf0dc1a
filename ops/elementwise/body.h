/* maximum, minimum, fmax, fmin and clip, in the order that the reductions use. A back end includes
 * its lane vocabulary first; the build compiles it once for each FOLD_LANE_BYTES. */
#ifndef SAMEBITS_OPS_ELEMENTWISE_BODY_H
#define SAMEBITS_OPS_ELEMENTWISE_BODY_H

#include "ops/math/order.h"

INLINE Key extreme_of(Key a, Key b, int64_t reverse, int variant, const Rule *rule) {
    return key_select(order_key(a, reverse, variant, rule) > order_key(b, reverse, variant, rule),
                      a, b);
}

/* With three operands it is clip: minimum(maximum(x, low), high). `variant` is order_set's. */
INLINE Key elementwise(const Key *operands, int count, int variant, const Rule *rule) {
    Key result = extreme_of(operands[0], operands[1], 0, variant, rule);
    if (count == 3)
        result = extreme_of(result, operands[2], -KEY_UNIT, variant, rule);
    if (variant & ORDER_FLOATS)
        return key_select((result & key_of(KEY_HIGHEST)) > key_of(at_top(rule->input.largest)),
                          key_of(at_top(rule->input.nan)), result);
    if (FOLD_LANE_BYTES == 1 && rule->input.category == CATEGORY_BOOL)
        return key_select(result == key_of(0), key_of(0), key_of(KEY_UNIT));
    return result;
}

#endif
