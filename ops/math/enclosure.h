/* Interval arithmetic for the fast path: a proof of where the exact result lies.
 *
 * When no operation had to round, the interval is a point, so exact ties and zeros are decided.
 * Overflow makes a field infinite or NaN, and never a wrong finite bound. */
#ifndef SAMEBITS_OPS_MATH_ENCLOSURE_H
#define SAMEBITS_OPS_MATH_ENCLOSURE_H

#include "ops/rule.h"

/* The exact value is in [head - below, head + above]. Either tail may be negative. */
typedef struct Enclosure {
    Real head, above, below;
} Enclosure;

INLINE Enclosure enclosure_of(Real exact) { return (Enclosure){exact, real_of(0), real_of(0)}; }

INLINE Enclosure enclosure_unknown(void) {
    return (Enclosure){real_of(0), real_of(REAL_INFINITY), real_of(REAL_INFINITY)};
}

INLINE Enclosure enclosure_select(Mask mask, Enclosure yes, Enclosure no) {
    return (Enclosure){real_select(mask, yes.head, no.head), real_select(mask, yes.above, no.above),
                       real_select(mask, yes.below, no.below)};
}

INLINE Real upper_bound(Enclosure e) { return add_up(e.head, e.above); }
INLINE Real negated_lower_bound(Enclosure e) { return subtract_up(e.below, e.head); }

/* Dekker's fast two-sum. `kept` is exact in any rounding mode, given the order of magnitudes. */
INLINE Enclosure sum_of(Real a, Real b) {
    Real large, small;
    sort_by_magnitude(a, b, &large, &small);
    Real head = add_up(a, b), kept = subtract_aside(head, large);
    return (Enclosure){head, subtract_up(small, kept), subtract_up(kept, small)};
}

INLINE Enclosure product_of(Real a, Real b) {
    Real head = multiply_up(a, b);
    return (Enclosure){head, fma_up(a, b, negate(head)), fma_up(negate(a), b, head)};
}

/* a + b rounded to nearest even, where the error of rounding it upwards is a Real. */
INLINE Real add_nearest(Real a, Real b) {
    Enclosure sum = sum_of(a, b);
    Real lower = negate(subtract_up(negate(a), b));
    Real gap = subtract_up(sum.head, lower), twice_excess = add_up(sum.below, sum.below);
    Mask lower_is_even = (bits_of(lower) & 1) == 0;
    Mask down = (twice_excess > gap) | ((twice_excess == gap) & (gap > 0) & lower_is_even);
    return real_select(down, lower, sum.head);
}

INLINE Enclosure enclosure_add_real(Enclosure e, Real x) {
    Enclosure sum = sum_of(e.head, x);
    return (Enclosure){sum.head, add_up(e.above, sum.above), add_up(e.below, sum.below)};
}

INLINE Enclosure enclosure_add(Enclosure a, Enclosure b) {
    return enclosure_add_real(
        (Enclosure){a.head, add_up(a.above, b.above), add_up(a.below, b.below)}, b.head);
}

INLINE Enclosure enclosure_negate(Enclosure e) {
    return (Enclosure){negate(e.head), e.below, e.above};
}

/* Adds factor times the tails of `e` to those of `sum`. */
INLINE Enclosure add_scaled_tails(Enclosure sum, Enclosure e, Real factor,
                                  bool factor_is_positive) {
    if (!factor_is_positive) {
        e = enclosure_select(factor < 0, enclosure_negate(e), e);
        factor = real_abs(factor);
    }
    return (Enclosure){sum.head, fma_up(e.above, factor, sum.above),
                       fma_up(e.below, factor, sum.below)};
}

/* By a factor of 0 or more. */
INLINE Enclosure enclosure_scale(Enclosure e, Real factor) {
    return add_scaled_tails(product_of(e.head, factor), e, factor, true);
}

/* For a power of two that leaves the head exact. */
INLINE Enclosure enclosure_shift(Enclosure e, Real power) {
    return (Enclosure){multiply_up(e.head, power), multiply_up(e.above, power),
                       multiply_up(e.below, power)};
}

INLINE Enclosure enclosure_multiply(Enclosure a, Enclosure b) {
    Enclosure product = add_scaled_tails(product_of(a.head, b.head), a, b.head, false);
    product = add_scaled_tails(product, b, a.head, false);
    Real a_tail = add_up(real_abs(a.above), real_abs(a.below));
    Real b_tail = add_up(real_abs(b.above), real_abs(b.below));
    return (Enclosure){product.head, fma_up(a_tail, b_tail, product.above),
                       fma_up(a_tail, b_tail, product.below)};
}

/* Moves into the head what the tails have gathered. */
INLINE Enclosure enclosure_tighten(Enclosure e) {
    Enclosure upper = sum_of(e.head, e.above);
    return (Enclosure){upper.head, upper.above, add_up(upper.below, add_up(e.above, e.below))};
}

/* Whether the finisher must keep more than a Real's precision. */
INLINE bool is_precise(const Rule *rule) { return rule->output.bytes == 8; }

/* Moves everything into the tails. Rounding to a type narrower than float64 needs this form. */
INLINE Enclosure enclosure_flatten(Enclosure e) {
    return (Enclosure){real_of(0), upper_bound(e), negated_lower_bound(e)};
}

/* By a positive divisor. Unless `precise`, `e` must be flat, and so is the result. */
INLINE Enclosure enclosure_divide(Enclosure e, Real divisor, bool precise) {
    if (precise) {
        Real quotient = divide_upward(upper_bound(e), divisor);
        e = (Enclosure){quotient, add_up(fma_up(negate(quotient), divisor, e.head), e.above),
                        add_up(fma_up(quotient, divisor, negate(e.head)), e.below)};
    }
    return (Enclosure){e.head, divide_upward(e.above, divisor), divide_upward(e.below, divisor)};
}

/* By a divisor that is itself an interval. The result is unknown unless all of that is positive.
 * Unless `precise`, the result is flat. An exact zero comes out as +0. */
INLINE Enclosure enclosure_quotient(Enclosure e, Enclosure divisor, bool precise) {
    Real most = upper_bound(divisor), least = negate(negated_lower_bound(divisor));
    Real head = real_of(0);
    if (precise) { /* e / divisor = head + (e - head * divisor) / divisor */
        head = add_up(divide_upward(upper_bound(e), most), real_of(0));
        e = enclosure_add(e, add_scaled_tails(product_of(divisor.head, negate(head)), divisor,
                                              negate(head), false));
    }
    e = enclosure_flatten(e);
    Enclosure quotient = {head, divide_upward(e.above, real_select(e.above > 0, least, most)),
                          divide_upward(e.below, real_select(e.below > 0, least, most))};
    return enclosure_select(least > 0, quotient, enclosure_unknown());
}

/* As for enclosure_divide. A lower bound that is not positive gives NaN, unless `e` is exactly 0.
 */
INLINE Enclosure enclosure_root(Enclosure e, bool precise) {
    Real upper = upper_bound(e), root = sqrt_up(upper), negated_lower = negated_lower_bound(e);
    Enclosure result = {real_of(0), root,
                        divide_upward(negated_lower, sqrt_up(negate(negated_lower)))};
    if (precise) {
        /* sqrt(e) - root = (e - root^2) / (sqrt(e) + root), and -result.below <= sqrt(e) <= root.
         */
        Real above = add_up(fma_up(negate(root), root, e.head), e.above);
        Real below = real_max(real_of(0), add_up(fma_up(root, root, negate(e.head)), e.below));
        result = (Enclosure){root, divide_upward(above, add_up(root, root)),
                             divide_upward(below, negate(subtract_up(result.below, root)))};
    }
    return enclosure_select((upper == 0) & (negated_lower == 0), enclosure_of(real_of(0)), result);
}

/* What a finisher returns: `special` where that is infinite or NaN, else `e` if nothing in it
 * overflowed. Unless `special_is_true`, a NaN may only mark an integer that a Real could not hold.
 */
INLINE Enclosure enclosure_answer(Enclosure e, Real special, bool special_is_true) {
    Mask ordinary = is_finite(special);
    Mask intact = is_finite(add_up(add_up(e.above, e.below), e.head));
    if (!any_lane(mask_not(ordinary & intact)))
        return e;
    Enclosure unknown = enclosure_unknown();
    return enclosure_select(ordinary, enclosure_select(intact, e, unknown),
                            special_is_true ? enclosure_of(special) : unknown);
}

/* For a rule that is COUNTED. */
INLINE Real nan_if_few(Real x, Real count, const Rule *rule) {
    return real_select(count < real_of(rule->min_count), real_nan(), x);
}

/* A sum so scaled that it cannot overflow: it is infinite or NaN only if its terms make it so. */
INLINE Real witness_start(void) { return real_of(1); }
INLINE Real witness_add(Real witness, Real x) { return fma_up(x, real_of(0x1p-64), witness); }

/* Rounded towards zero, the product of finite numbers is finite. */
INLINE Real product_towards_zero(Real a, Real b) {
    Real upper = multiply_up(a, b);
    return real_select(upper > 0, negate(multiply_up(negate(a), b)), upper);
}

/* Whether this build is the one for the rule. A pair is needed where one Real would seldom decide
 * the rounding; sums of small integers are exact in one. */
INLINE bool precision_fits(const Rule *rule) {
    bool small_integers = rule->input.category != CATEGORY_FLOAT && rule->input.bytes <= 2;
    bool pair = rule->input.bytes == 8 || (is_precise(rule) && !small_integers);
    return rule->output.category == CATEGORY_FLOAT && pair == FOLD_PAIR;
}

/* X(dtype | flags) for the element types that get loops of their own in this build. */
#if FOLD_PAIR
#define FLOAT_VARIANTS(X, flags) X(DTYPE_FLOAT64 | (flags))
#else
#define FLOAT_VARIANTS(X, flags)                                                                   \
    X(DTYPE_FLOAT32 | (flags)) X(DTYPE_BFLOAT16 | (flags)) X(DTYPE_FLOAT16 | (flags))
#endif

/* A running sum at the precision of this build: what a step can afford. */
#if FOLD_PAIR
typedef Enclosure Running;
INLINE Running running_zero(void) { return enclosure_of(real_of(0)); }
INLINE Running running_add(Running sum, Real x) { return enclosure_add_real(sum, x); }
INLINE Running running_add_product(Running sum, Real a, Real b) {
    return enclosure_add(sum, product_of(a, b));
}
INLINE Running running_shift(Running sum, Real power) { return enclosure_shift(sum, power); }
INLINE Enclosure running_enclosure(Running sum) { return sum; }
#else
typedef struct Running {
    Real upper, negated_lower;
} Running;
INLINE Running running_zero(void) { return (Running){real_of(0), real_of(0)}; }
INLINE Running running_add(Running sum, Real x) {
    return (Running){add_up(sum.upper, x), subtract_aside(sum.negated_lower, x)};
}
INLINE Running running_add_product(Running sum, Real a, Real b) {
    return (Running){fma_up(a, b, sum.upper), fma_up(negate(a), b, sum.negated_lower)};
}
INLINE Running running_shift(Running sum, Real power) {
    return (Running){multiply_up(sum.upper, power), multiply_up(sum.negated_lower, power)};
}
INLINE Enclosure running_enclosure(Running sum) {
    return (Enclosure){sum.upper, real_of(0), add_up(sum.upper, sum.negated_lower)};
}
#endif

INLINE Running running_add_square(Running sum, Real x) { return running_add_product(sum, x, x); }

#endif
