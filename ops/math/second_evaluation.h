/* `evaluate`, for a function whose body includes this file after defining:
 *
 * - `approximate`: as evaluate, but only within 2^-40. About one result in 30,000 is then too near
 *   a tie between normal float32s to be rounded.
 * - `precisely`: the value as a Pair, to about 76 bits. It serves only those inputs, so it needs no
 *   limits and no special cases.
 *
 * Far fewer inputs lie near the other ties, of subnormals and of the 16-bit types. The
 * approximation is on the right side of all those, as trying every input shows.
 *
 * A kernel may call `approximate` and `is_near_tie` itself, and evaluate those lanes later. */
#ifndef SAMEBITS_OPS_MATH_SECOND_EVALUATION_H
#define SAMEBITS_OPS_MATH_SECOND_EVALUATION_H

#include "ops/math/pair.h"

#define FUNCTION_HAS_SECOND_EVALUATION 1

/* A float32 drops a Real's last 29 bits. An error of 2^-40 is at most 2^13 of its last places. */
INLINE Mask is_near_tie(Real y) {
    const int64_t tie = 1 << 28, margin = 1 << 13;
    return (wide_add(bits_of(y), wide_of(tie + margin)) & (2 * tie - 2 * margin)) == 0;
}

OUT_OF_LINE Real second_evaluation(Real x) {
    Pair y = precisely(x);
    return odd_sum(y.head, y.tail);
}

INLINE Real evaluate(Real x) {
    Real y = approximate(x);
    Mask is_near = is_near_tie(y);
    if (__builtin_expect(any_lane(is_near), 0))
        y = real_select(is_near, second_evaluation(x), y);
    return y;
}

#endif
