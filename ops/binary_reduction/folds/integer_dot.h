/* Sums of products of integers and bools, modulo 2^64: vecdot. */
#include "ops/reduction/wrapping_sum.h"

#define FOLD_READS READS_INTEGERS
#define FOLD_MAX_STEPS (1 << 30)
#define FOLD_VARIANTS(X)                                                                           \
    X(TWO_DTYPES(DTYPE_INT8, DTYPE_INT8))                                                          \
    X(TWO_DTYPES(DTYPE_INT32, DTYPE_INT32)) X(TWO_DTYPES(DTYPE_INT64, DTYPE_INT64))

INLINE bool fold_prepare(Rule *rule) {
    rule->variant = TWO_DTYPES(rule->input.dtype, rule->second_input.dtype);
    return rule->output.category != CATEGORY_FLOAT;
}

INLINE void lanes_step(Lanes *lanes, Key a, Key b, Step step) {
    lanes->sum = key_add(lanes->sum, wide_multiply(a, b));
}

#include "ops/reduction/classes/exact.h"
