/* Correctly rounded sums of products: vecdot. */
#include "ops/reduction/sum_total.h"

#define FOLD_READS READS_REALS
#define FOLD_MAX_STEPS 4096 /* an interval widens with the square of its steps */
#define BOTH(dtype) TWO_DTYPES(dtype, dtype)
#if FOLD_PAIR
#define FOLD_VARIANTS(X)                                                                           \
    X(BOTH(DTYPE_FLOAT64)) X(BOTH(DTYPE_FLOAT32)) X(TWO_DTYPES(DTYPE_FLOAT32, DTYPE_FLOAT64))
#else
#define FOLD_VARIANTS(X) X(BOTH(DTYPE_FLOAT32)) X(BOTH(DTYPE_BFLOAT16)) X(BOTH(DTYPE_FLOAT16))
#endif

/* A pair is needed where one Real would seldom decide the rounding. A state needs a sum in which
 * nothing was rounded, and one Real gives that only for small integers. */
INLINE bool needs_pair(const Format *input, const Rule *rule) {
    bool small_integers = input->category != CATEGORY_FLOAT && input->bytes <= 2;
    return input->bytes == 8 || (!small_integers && (is_precise(rule) || rule->flags & PARTIAL));
}

INLINE bool fold_prepare(Rule *rule) {
    bool pair = needs_pair(&rule->input, rule) || needs_pair(&rule->second_input, rule);
    if (rule->output.category != CATEGORY_FLOAT || pair != FOLD_PAIR)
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

/* A 64-bit integer that a Real cannot hold is read as NaN. */
INLINE bool special_is_true(const Rule *rule) {
    return (rule->input.bytes < 8 || rule->input.category == CATEGORY_FLOAT) &&
           (rule->second_input.bytes < 8 || rule->second_input.category == CATEGORY_FLOAT);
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
