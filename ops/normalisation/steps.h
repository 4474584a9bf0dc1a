/* The steps of the normalisations, in the lane vocabulary with Singles. A back end takes a slice
 * through them in this order:
 *
 * 1. The softmaxes find the slice's maximum, and the term of an element is the exponential of its
 *    distance from that. In the norms the element itself is the term.
 * 2. The terms go into Sums, in any order. This alone rounds upwards, and the rest to nearest.
 * 3. The Sums give the slice's two statistics, each a float32: `level`, which is the sum of a
 *    softmax or the mean of layer_norm, and `r`. Where they leave one open, exact.h decides it.
 * 4. Each element is normalised with those, and rounded to the output's type. */
#ifndef SAMEBITS_OPS_NORMALISATION_STEPS_H
#define SAMEBITS_OPS_NORMALISATION_STEPS_H

#include "ops/math/exponential.h"
#include "ops/math/logarithm.h"
#include "ops/math/single_output.h"
#include "ops/normalisation/normalisation.h"

/* What fills the lanes past a slice's end: its term is 0. */
INLINE float padding_of(NormId op) { return is_softmax(op) ? -__builtin_inff() : 0; }

typedef struct Sums {
    Real upper, negated_lower; /* bounds on the sum of the terms */
    Real squares;              /* of the terms; in layer_norm, of their distances from `origin` */
} Sums;

INLINE Sums sums_zero(void) { return (Sums){real_of(0), real_of(0), real_of(0)}; }

/* `origin` is one element of the slice. Measuring from it keeps a large mean from costing the
 * variance its precision. */
INLINE Sums sums_take(NormId op, Sums sums, Real term, Real origin) {
    if (has_level(op)) {
        sums.upper = add_up(sums.upper, term);
        sums.negated_lower = subtract_aside(sums.negated_lower, term);
    }
    if (!is_softmax(op)) {
        Real distance = op == NORM_layer_norm ? subtract_up(term, origin) : term;
        sums.squares = fma_up(distance, distance, sums.squares);
    }
    return sums;
}

INLINE Sums sums_merge(NormId op, Sums a, Sums b) {
    if (has_level(op)) {
        a.upper = add_up(a.upper, b.upper);
        a.negated_lower = add_up(a.negated_lower, b.negated_lower);
    }
    if (!is_softmax(op))
        a.squares = add_up(a.squares, b.squares);
    return a;
}

typedef struct Statistic {
    Real value; /* a float32 */
    Mask is_open;
} Statistic;

INLINE Statistic statistic_between(Real lower, Real upper) {
    Real value = real_as_single(upper);
    return (Statistic){value, (bits_of(value) != bits_of(real_as_single(lower))) &
                                  mask_not(is_nan(value))};
}

/* If the bounds differ, the sum is strictly between them. Moving each to an odd float64 on its
 * inner side crosses no tie of float32, but it leaves a tie that a tiny term has broken. */
INLINE Statistic sum_statistic(Sums sums) {
    Wide upper = bits_of(sums.upper), lower = bits_of(real_of(0) - sums.negated_lower);
    Wide nudge = wide_select(real_with_bits(lower) < sums.upper, wide_of(1), wide_of(0));
    return statistic_between(real_with_bits(lower | nudge),
                             real_with_bits((upper - nudge) | nudge));
}

/* Below 2^28 elements, a tie of float32 times the count is a float64. A bound is then either that
 * product, or too far from it for its quotient to round onto the tie. */
INLINE Statistic mean_statistic(Sums sums, double count) {
    Real slack = real_of(count < 0x1p28 ? 0 : 0x1p-51);
    Real upper = real_divide(sums.upper, real_of(count));
    Real lower = real_divide(real_of(0) - sums.negated_lower, real_of(count));
    return statistic_between(lower - real_abs(lower) * slack, upper + real_abs(upper) * slack);
}

INLINE Statistic level_statistic(NormId op, Sums sums, double count) {
    return is_softmax(op) ? sum_statistic(sums) : mean_statistic(sums, count);
}

/* `depth` is the most additions that any square went through. Each is off by 2^-52 of the result at
 * most, since no square is negative; 10 more such errors cover the other operations. */
INLINE Statistic r_statistic(NormId op, Sums sums, Real origin, double count, double depth,
                             double eps) {
    Real share = real_divide(real_of(1), real_of(count));
    Real spread = sums.squares * share, error = spread * real_of((depth + 10) * 0x1p-52);
    if (op == NORM_layer_norm) {
        /* The mean lies within `doubt` of origin + offset. */
        Real offset = real_fma(real_of(-count), origin, sums.upper) * share;
        Real doubt = (sums.upper + sums.negated_lower) * share;
        spread = real_fma(negate(offset), offset, spread);
        error = real_fma(real_of(3) * doubt, real_abs(offset) + doubt, error);
    }
    Real r = real_of(1) / real_sqrt(spread + real_of(eps));
    Real relative = real_select(error > 0, error * r * r, real_of(0)) + real_of(0x1p-50);
    Real value = real_as_single(r * (real_of(1) + relative));
    Mask is_open = value != real_as_single(r * (real_of(1) - relative));
    /* Finite elements cannot overflow the squares. */
    Mask is_ordinary = is_finite(sums.squares);
    return (Statistic){real_select(is_ordinary, value, op == NORM_rms_norm ? r : real_nan()),
                       is_open & is_ordinary};
}

/* What `normalised` wants in place of the level. */
INLINE Real level_to_apply(NormId op, Real level) {
    return op == NORM_log_softmax ? real_as_single(real_log(level)) : level;
}

/* An element before its weight and bias. `kept` is its term, but in log_softmax its distance from
 * the maximum. */
INLINE Single normalised(NormId op, Single kept, Single level, Single r) {
    if (op == NORM_softmax)
        return kept / level;
    if (op == NORM_log_softmax)
        return kept - level;
    return single_product_of_small(op == NORM_layer_norm ? kept - level : kept, r);
}

#endif
