/* What the folds that read the reals of two inputs share. */
#ifndef SAMEBITS_OPS_BINARY_REDUCTION_TWO_REALS_H
#define SAMEBITS_OPS_BINARY_REDUCTION_TWO_REALS_H

#include "ops/math/exact_real.h"

#define BOTH(dtype) TWO_DTYPES(dtype, dtype)

/* A pair is needed where one Real would seldom decide the rounding. A state needs a sum in which
 * nothing was rounded, and one Real gives that only for small integers. */
INLINE bool needs_pair(const Format *input, const Rule *rule) {
    bool small_integers = input->category != CATEGORY_FLOAT && input->bytes <= 2;
    return input->bytes == 8 || (!small_integers && (is_precise(rule) || rule->flags & PARTIAL));
}

/* Whether this build is the one for the rule. */
INLINE bool precision_fits_both(const Rule *rule) {
    bool pair = needs_pair(&rule->input, rule) || needs_pair(&rule->second_input, rule);
    return rule->output.category == CATEGORY_FLOAT && pair == FOLD_PAIR;
}

/* A 64-bit integer that a Real cannot hold is read as NaN. */
INLINE bool special_is_true(const Rule *rule) {
    return (rule->input.bytes < 8 || rule->input.category == CATEGORY_FLOAT) &&
           (rule->second_input.bytes < 8 || rule->second_input.category == CATEGORY_FLOAT);
}

INLINE Mask element_is_nan(Real x, Dtype dtype) {
    return is_nan(dtype == DTYPE_INT64 || dtype == DTYPE_UINT64 ? real_of(0) : x);
}

/* Whether a nan form leaves the position out. */
INLINE Mask either_is_nan(Real a, Real b, int variant) {
    Mask a_is_nan = element_is_nan(a, variant_dtype(variant, 0));
    Mask b_is_nan = element_is_nan(b, variant_dtype(variant, 1));
    return a_is_nan | b_is_nan;
}

#ifdef ONE_LANE
/* Makes the result NaN, even that of a nan form. */
INLINE void exact_note_undefined(int64_t *words) {
    word_add(&words[EXACT_PLUS_INFINITIES], 1);
    word_add(&words[EXACT_MINUS_INFINITIES], 1);
}

/* Counts a position that has a NaN. False for any other, which is the caller's to add. */
INLINE bool exact_note_either_nan(int64_t *words, Number a, Number b) {
    bool has_nan = a.finiteness == NOT_A_NUMBER || b.finiteness == NOT_A_NUMBER;
    if (has_nan)
        word_add(&words[EXACT_NANS], 1);
    return has_nan;
}

/* Whether the counters alone make the result NaN. */
INLINE bool exact_is_undefined(const int64_t *words, const Rule *rule) {
    return (words[EXACT_PLUS_INFINITIES] && words[EXACT_MINUS_INFINITIES]) ||
           (words[EXACT_NANS] && !(rule->flags & SKIP_NAN));
}

/* For finite numbers, and digits whose unit is the square of the state's. */
INLINE void exact_add_product(int64_t *digits, Number a, Number b, const Rule *rule) {
    digits_add_product(digits, a.exponent + b.exponent - 2 * rule->exact_exponent, a.magnitude,
                       b.magnitude, a.negative != b.negative);
}
#endif

#endif
