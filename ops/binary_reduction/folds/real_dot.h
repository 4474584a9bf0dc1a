/* Correctly rounded sums of products: vecdot. */
#include "ops/binary_reduction/two_reals.h"
#include "ops/reduction/sum_total.h"

#define FOLD_READS READS_REALS
#define FOLD_MAX_STEPS 4096 /* an interval widens with the square of its steps */
#if FOLD_PAIR
#define FOLD_VARIANTS(X)                                                                           \
    X(BOTH(DTYPE_FLOAT64)) X(BOTH(DTYPE_FLOAT32)) X(TWO_DTYPES(DTYPE_FLOAT32, DTYPE_FLOAT64))
#else
#define FOLD_VARIANTS(X) X(BOTH(DTYPE_FLOAT32)) X(BOTH(DTYPE_BFLOAT16)) X(BOTH(DTYPE_FLOAT16))
#endif

INLINE bool fold_prepare(Rule *rule) {
    if (!precision_fits_both(rule))
        return false;
    rule->variant = TWO_DTYPES(rule->input.dtype, rule->second_input.dtype);
    Format common = format_of(rule->common_input);
    exact_lay_out_sum(rule, 2 * lowest_exponent(&common), 2 * exponent_limit(&common), true);
    return true;
}

typedef struct Lanes {
    Running sum;
#if FOLD_PAIR
    Real witness;
#endif
} Lanes;

INLINE Lanes lanes_start(void) {
    Lanes lanes;
    lanes.sum = running_zero();
#if FOLD_PAIR
    lanes.witness = witness_start();
#endif
    return lanes;
}

INLINE void lanes_step(Lanes *lanes, Real a, Real b, Step step) {
#if FOLD_PAIR
    if (step.variant == BOTH(DTYPE_FLOAT32)) { /* the product is exact */
        lanes->sum = running_add(lanes->sum, multiply_up(a, b));
        lanes->witness = lanes->sum.head;
        return;
    }
    lanes->witness = witness_add(lanes->witness, product_towards_zero(a, b));
#endif
    lanes->sum = running_add_product(lanes->sum, a, b);
}

INLINE Total total_of_lanes(const Lanes *lanes, int part, Taken taken, const Rule *rule) {
    Enclosure sum = running_enclosure(lanes->sum);
#if FOLD_PAIR
    Real witness = lanes->witness;
#else
    Real witness = sum.head; /* narrow elements cannot overflow it */
#endif
    return (Total){sum, real_select(is_finite(witness), real_of(0), witness), taken.count};
}

INLINE Enclosure total_finish(Total total, const Rule *rule) {
    return enclosure_answer(is_precise(rule) ? total.sum : enclosure_flatten(total.sum),
                            total.special, special_is_true(rule));
}

#ifdef ONE_LANE
INLINE void exact_add(int64_t *words, Number a, Number b, Real hint, const Rule *rule) {
    exact_sum_add_product(words, a, b, rule);
}

INLINE bool total_is_exact(Total total, const Rule *rule) {
    return is_finite(total.special) ? is_point(total.sum) : special_is_true(rule);
}

INLINE uint64_t exact_finish(int64_t *words, Real hint, const Rule *rule) {
    return exact_round_sum(words, 1, rule);
}
#endif

#include "ops/reduction/classes/rounded.h"
