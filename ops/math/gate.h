/* x P(x), where the gate P rises from 0 to 1 and P(-x) = 1 - P(x): the form of silu and gelu.
 *
 * For a tiny x the result is a little over x / 2, and x / 2 can be a tie between subnormals. That
 * little would be lost, so the gate's argument is raised to a floor. There P differs from 1/2 by
 * enough to break such a tie, and by too little to change any other rounding. */
#ifndef SAMEBITS_OPS_MATH_GATE_H
#define SAMEBITS_OPS_MATH_GATE_H

#include "ops/math/exponential.h"

#define REAL_GATE_FLOOR 0x1p-30f
#define SINGLE_GATE_FLOOR 0x1p-12f

/* In an estimate, P(-|x|) comes times 2^GATE_SHIFT, or it would be subnormal too early. */
#define GATE_SHIFT 32
#define GATE_UNIT 0x1p-32f

/* max(x, 0) - |x| P(-|x|), with the sign of a zero. The magnitude is |x|, but no more than where
 * the last term has vanished. */
INLINE Single single_gated(Single x, Single magnitude, Single scaled_gate) {
    return single_fma_of_small(single_product_of_small(magnitude, scaled_gate),
                               single_of(-GATE_UNIT), single_at_least(x, -0.0f));
}

/* 1 / (1 + e^-x), times 2^GATE_SHIFT, for x from -100 to 20. */
INLINE Single scaled_sigmoid(Single x) {
    return single_quotient(single_of(1), single_scaled_exp(-x, -GATE_SHIFT) + single_of(GATE_UNIT));
}

#endif
