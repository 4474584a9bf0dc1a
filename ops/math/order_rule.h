/* The constants with which ops/math/order.h turns elements into keys. */
#ifndef SAMEBITS_OPS_MATH_ORDER_RULE_H
#define SAMEBITS_OPS_MATH_ORDER_RULE_H

#include "ops/rule.h"

enum { ORDER_FLOATS = FOLD_FLAG }; /* in a variant */

/* NaNs end up above every number, or with SKIP_NAN below. */
INLINE void order_set(Rule *rule) {
    const Format *input = &rule->input;
    bool floats = input->category == CATEGORY_FLOAT;
    int64_t unit = INT64_C(1) << (64 - 8 * input->bytes), highest = INT64_MAX - (unit - 1);
    int64_t nans = floats ? highest - input->largest * unit : 0;
    rule->variant = floats ? ORDER_FLOATS : 0;
    rule->order.magnitude = floats ? highest : 0;
    rule->order.flip = (rule->flags & SMALLEST ? -unit : 0) ^
                       (floats || input->category == CATEGORY_SIGNED ? 0 : INT64_MIN);
    rule->order.rotate = rule->flags & SKIP_NAN ? nans : -nans;
}

#endif
