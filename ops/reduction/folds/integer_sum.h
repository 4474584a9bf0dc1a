/* Sums of integers and bools, of their magnitudes or of their squares, modulo 2^64. */
#include "ops/reduction/wrapping_sum.h"

#define FOLD_READS READS_INTEGERS
#if FOLD_LANE_BYTES == 4
#define FOLD_MAX_STEPS (1 << 15) /* of 16-bit elements in 32 bits */
#define FOLD_VARIANTS(X) X(DTYPE_BOOL) X(DTYPE_INT8) X(DTYPE_UINT8) X(DTYPE_INT16)
#else
#define FOLD_MAX_STEPS (1 << 30)
#define FOLD_VARIANTS(X) X(DTYPE_INT32) X(DTYPE_INT64)
#endif

INLINE bool fold_prepare(Rule *rule) {
    rule->variant =
        (int)rule->input.dtype |
        (rule->flags & (SQUARE | (rule->input.category == CATEGORY_SIGNED ? ABSOLUTE : 0)));
    bool fits_32_bits = rule->input.bytes <= 2 && !(rule->flags & SQUARE);
    return rule->output.category != CATEGORY_FLOAT && (FOLD_LANE_BYTES == 8 || fits_32_bits);
}

INLINE void lanes_step(Lanes *lanes, Key value, Step step) {
    if (step.variant & ABSOLUTE)
        value = key_subtract(value ^ key_sign(value), key_sign(value));
#if FOLD_LANE_BYTES == 8
    if (step.variant & SQUARE)
        value = wide_multiply(value, value);
#endif
    lanes->sum = key_add(lanes->sum, value);
}

#include "ops/reduction/classes/exact.h"
