/* Products of integers and bools, modulo 2^64. */

#define FOLD_READS READS_INTEGERS
#define FOLD_MAX_STEPS (1 << 30)
#define FOLD_VARIANTS(X) X(DTYPE_INT32) X(DTYPE_INT64)

INLINE bool fold_prepare(Rule *rule) {
    rule->variant = rule->input.dtype;
    return rule->output.category != CATEGORY_FLOAT;
}

typedef struct Lanes {
    Wide product;
} Lanes;
typedef Lanes Total;

INLINE Lanes lanes_start(void) { return (Lanes){wide_of(1)}; }
INLINE Total total_empty(void) { return lanes_start(); }

INLINE void lanes_step(Lanes *lanes, Key value, Step step) {
    lanes->product = wide_multiply(lanes->product, value);
}

INLINE Total total_of_lanes(const Lanes *lanes, int part, Taken taken, const Rule *rule) {
    return *lanes;
}

INLINE Total total_of_term(Wide bits, const Rule *rule) { return (Total){bits}; }

INLINE Total total_merge(Total a, Total b, const Rule *rule) {
    return (Total){wide_multiply(a.product, b.product)};
}

enum { FOLD_OUTPUTS = 1 };

INLINE Wide total_finish(Total total, int output, const Rule *rule) { return total.product; }

#include "ops/reduction/classes/exact.h"
