/* Correctly rounded weighted means: the sum of the products over the sum of the weights. */
#include "ops/binary_reduction/two_reals.h"
#include "ops/math/ratio.h"
#include "ops/reduction/states/digits.h"

#define FOLD_READS READS_REALS
#define FOLD_MAX_STEPS 4096 /* an interval widens with the square of its steps */
#if FOLD_PAIR
#define FOLD_VARIANTS(X)                                                                           \
    X(BOTH(DTYPE_FLOAT64))                                                                         \
    X(BOTH(DTYPE_FLOAT64) | SKIP_NAN) X(TWO_DTYPES(DTYPE_FLOAT32, DTYPE_FLOAT64))
#else
#define FOLD_VARIANTS(X)                                                                           \
    X(BOTH(DTYPE_FLOAT32)) X(BOTH(DTYPE_FLOAT32) | SKIP_NAN) X(BOTH(DTYPE_BFLOAT16))
#endif

/* The exact state's digits, in order: the sum of the weights, the sum of the products, then
 * round_ratio's scratch. */
INLINE bool fold_prepare(Rule *rule) {
    if (!precision_fits_both(rule))
        return false;
    rule->variant =
        TWO_DTYPES(rule->input.dtype, rule->second_input.dtype) | (rule->flags & SKIP_NAN);
    Format common = format_of(rule->common_input);
    rule->exact_exponent = lowest_exponent(&common);
    int bits = exponent_limit(&common) - rule->exact_exponent;
    rule->sum_digits = digits_for(bits + EXACT_COUNT_BITS);
    rule->product_digits = digits_for(2 * bits + EXACT_COUNT_BITS);
    rule->second_number = EXACT_DIGITS + rule->sum_digits;
    rule->state_words = rule->second_number + rule->product_digits;
    rule->exact_words = rule->state_words + rule->sum_digits + CANDIDATE_DIGITS;
    return true;
}

typedef struct Lanes {
    Running products, weights;
#if FOLD_PAIR
    Real witness;
#endif
} Lanes;

INLINE Lanes lanes_start(void) {
    Lanes lanes;
    lanes.products = lanes.weights = running_zero();
#if FOLD_PAIR
    lanes.witness = witness_start();
#endif
    return lanes;
}

/* Makes the witness NaN where the weight is infinite. */
INLINE Real witness_weigh(Real witness, Real weight) { return fma_up(weight, real_of(0), witness); }

INLINE void lanes_step(Lanes *lanes, Real a, Real b, Step step) {
    if (step.variant & SKIP_NAN) {
        Mask nan = either_is_nan(a, b, step.variant);
        a = real_select(nan, real_of(0), a);
        b = real_select(nan, real_of(0), b);
    }
    lanes->products = running_add_product(lanes->products, a, b);
#if FOLD_PAIR
    lanes->witness = witness_add(lanes->witness, product_towards_zero(a, b));
#endif
    Real weight = real_select(wide_of(step.rule->is_swapped) != 0, a, b);
    lanes->weights = running_add(lanes->weights, weight);
#if FOLD_PAIR
    lanes->witness = witness_weigh(lanes->witness, weight);
#endif
}

typedef struct Total {
    Enclosure products, weights;
    Real special; /* NaN if the inputs make the result so, or the products' infinite sum; else 0 */
} Total;

INLINE Total total_empty(void) {
    return (Total){enclosure_of(real_of(0)), enclosure_of(real_of(0)), real_of(0)};
}

INLINE Total total_of_lanes(const Lanes *lanes, int part, Taken taken, const Rule *rule) {
    Enclosure products = running_enclosure(lanes->products);
    Enclosure weights = running_enclosure(lanes->weights);
#if FOLD_PAIR
    Real witness = lanes->witness;
#else
    Real witness = witness_weigh(products.head, weights.head); /* narrow elements cannot overflow */
#endif
    return (Total){products, weights, real_select(is_finite(witness), real_of(0), witness)};
}

INLINE Total total_merge(Total a, Total b, const Rule *rule) {
    return (Total){enclosure_add(a.products, b.products), enclosure_add(a.weights, b.weights),
                   add_up(a.special, b.special)};
}

INLINE Enclosure total_finish(Total total, const Rule *rule) {
    Mask negative = upper_bound(total.weights) < 0;
    if (any_lane(negative))
        total =
            (Total){enclosure_select(negative, enclosure_negate(total.products), total.products),
                    enclosure_select(negative, enclosure_negate(total.weights), total.weights),
                    real_select(negative, negate(total.special), total.special)};
    /* An infinity is no answer while the sign of the weights is open. */
    Real negated_least = negated_lower_bound(total.weights);
    Real special =
        real_select((negated_least < 0) | is_nan(total.special), total.special, real_of(0));
    Enclosure answer =
        enclosure_answer(enclosure_quotient(total.products, total.weights, is_precise(rule)),
                         special, special_is_true(rule));
    return enclosure_select((upper_bound(total.weights) == 0) & (negated_least == 0),
                            enclosure_of(real_nan()), answer);
}

#ifdef ONE_LANE
INLINE void exact_add(int64_t *words, Number a, Number b, Real hint, const Rule *rule) {
    if (exact_note_either_nan(words, a, b))
        return;
    Number x = rule->is_swapped ? b : a, weight = rule->is_swapped ? a : b;
    if (weight.finiteness == INFINITE || (x.finiteness == INFINITE && weight.magnitude == 0)) {
        exact_note_undefined(words);
        return;
    }
    digits_add(words + EXACT_DIGITS, weight.exponent - rule->exact_exponent, weight.magnitude,
               weight.negative);
    if (x.finiteness == INFINITE)
        exact_note_special(words, (Number){INFINITE, x.negative != weight.negative, 0, 0});
    else
        exact_add_product(words + rule->second_number, x, weight, rule);
}

INLINE bool total_is_exact(Total total, const Rule *rule) {
    if (is_nan(total.special))
        return special_is_true(rule);
    return is_point(total.weights) && (!is_finite(total.special) || is_point(total.products));
}

INLINE void exact_add_total(int64_t *words, Total total, Real hint, const Rule *rule) {
    if (!is_nan(total.special))
        digits_add_point(words + EXACT_DIGITS, rule->exact_exponent, total.weights);
    if (!exact_note_special_sum(words, total.special))
        digits_add_point(words + rule->second_number, 2 * rule->exact_exponent, total.products);
}

/* No result depends on the count. Beside one infinity, the weights still give the sign. */
#define HAS_STATE_FORGET
INLINE void state_forget(int64_t *state, const Rule *rule) {
    state[EXACT_COUNT] = 0;
    if (exact_is_undefined(state, rule))
        state_clear(state, EXACT_DIGITS, rule);
    else if (state[EXACT_PLUS_INFINITIES] || state[EXACT_MINUS_INFINITIES])
        state_clear(state, rule->second_number, rule);
}

INLINE uint64_t exact_finish(int64_t *words, Real hint, const Rule *rule) {
    const Format *output = &rule->output;
    int64_t *weights = words + EXACT_DIGITS, *products = words + rule->second_number;
    bool negative = digits_take_sign(weights, rule->sum_digits);
    Long divisor = long_trimmed(long_of(weights, rule->sum_digits, rule->exact_exponent));
    if (divisor.count == 0 || exact_is_undefined(words, rule))
        return (uint64_t)output->nan;
    if (words[EXACT_PLUS_INFINITIES] || words[EXACT_MINUS_INFINITIES]) {
        negative ^= words[EXACT_MINUS_INFINITIES] != 0;
        return (uint64_t)(output->largest | (negative ? output->sign : 0));
    }
    negative ^= digits_take_sign(products, rule->product_digits);
    return round_signed_ratio(negative,
                              long_of(products, rule->product_digits, 2 * rule->exact_exponent),
                              divisor, false, words + rule->state_words, output);
}
#endif

#include "ops/reduction/classes/quotient.h"
