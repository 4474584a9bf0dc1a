/* Correctly rounded variances and standard deviations, in one pass.
 *
 * Each lane measures its elements from its first one, so a large mean costs no precision. */
#include "ops/math/exact_real.h"
#include "ops/math/wide_integer.h"
#include "ops/reduction/correction.h"

#define HEEDS_MIN_COUNT
#define FOLD_READS READS_REALS
#define FOLD_MAX_STEPS 1024
#if FOLD_PAIR
#define INTEGER_VARIANTS(X) X(DTYPE_FLOAT64 | WIDE_INTEGERS)
#define VARIANT_TAKES_HANDFULS(variant) (((variant) & ~SKIP_NAN) == DTYPE_FLOAT64)
#else
#define INTEGER_VARIANTS(X)
#define VARIANT_TAKES_HANDFULS(variant) IS_HALF(variant)
#endif
#define HANDFUL_HEADER "ops/reduction/handfuls/variance.h"
#define MOMENT_NUMBERS 2
#define FOLD_VARIANTS(X) INTEGER_VARIANTS(X) FLOAT_VARIANTS(X, 0) FLOAT_VARIANTS(X, SKIP_NAN)

/* The exact state's digits, in order: the sum, the sum of squares, then for finishing the
 * denominator and round_ratio's scratch. */
INLINE bool fold_prepare(Rule *rule) {
    if (!precision_fits(rule))
        return false;
    rule->variant = variant_with_wide_integers(rule, SKIP_NAN);
    rule->exact_exponent = lowest_exponent(&rule->input);
    int bits = exponent_limit(&rule->input) + EXACT_COUNT_BITS - rule->exact_exponent;
    rule->digits.sum = digits_for(bits);
    rule->digits.squares = digits_for(2 * bits);
    rule->digits.denominator = corrected_count_digits(rule);
    rule->second_number = EXACT_DIGITS + rule->digits.sum;
    rule->state_words = rule->second_number + rule->digits.squares;
    rule->exact_words = rule->state_words + 2 * rule->digits.denominator + CANDIDATE_DIGITS;
    return true;
}

typedef struct Lanes {
    Real origin; /* NaN until the first number */
    Running sum, squares;
    Count skipped;
#if FOLD_PAIR
    Real witness;
#endif
} Lanes;

INLINE Lanes lanes_start(void) {
    Lanes lanes;
    lanes.origin = real_nan();
    lanes.sum = lanes.squares = running_zero();
    lanes.skipped = count_of(0);
#if FOLD_PAIR
    lanes.witness = witness_start();
#endif
    return lanes;
}

/* Where the squares of a type so narrow nearly cancel, they add up exactly: it needs no origin. */
INLINE bool from_zero(int variant) {
    return !FOLD_PAIR && DTYPE_BYTES(variant & VARIANT_DTYPE) <= 2;
}

INLINE Mask lanes_must_adapt(const Lanes *lanes, Real x, Step step) {
    return is_nan(from_zero(step.variant) ? real_of(0) : lanes->origin);
}

/* The element, or for a 64-bit integer a Real near it. */
INLINE Real real_near(Real x, int variant) {
    SplitInteger integer = split_integer(x, variant);
    return FOLD_PAIR && variant & WIDE_INTEGERS ? add_up(integer.high, integer.low) : x;
}

INLINE Enclosure distance_of(Real x, Real origin, int variant) {
    return variant & WIDE_INTEGERS ? integer_distance(split_integer(x, variant), origin)
                                   : sum_of(x, negate(origin));
}

INLINE void lanes_adapt(Lanes *lanes, Real x, Step step) {
    lanes->origin = real_select(is_nan(lanes->origin), real_near(x, step.variant), lanes->origin);
}

INLINE void lanes_step(Lanes *lanes, Real x, Step step) {
    Real origin = lanes->origin;
    if (step.variant & SKIP_NAN) {
        Mask nan = is_nan(x);
        lanes->skipped = count_if(lanes->skipped, nan);
        x = real_select(nan, real_of(0), x);
        origin = real_select(nan, real_of(0), origin);
    }
#if FOLD_PAIR
    Enclosure distance = distance_of(x, origin, step.variant);
    lanes->sum = enclosure_add(lanes->sum, distance);
    lanes->squares = enclosure_add(lanes->squares, enclosure_multiply(distance, distance));
    if (!(step.variant & WIDE_INTEGERS))
        lanes->witness = witness_add(lanes->witness, x);
#else
    if (from_zero(step.variant)) {
        lanes->sum = running_add(lanes->sum, x);
        lanes->squares = running_add_square(lanes->squares, x);
        return;
    }
    Real distance = subtract_up(x, origin); /* total_of_lanes allows for this rounding */
    lanes->sum.upper = add_up(lanes->sum.upper, distance);
    lanes->sum.negated_lower = add_up(lanes->sum.negated_lower, subtract_aside(origin, x));
    lanes->squares = running_add_square(lanes->squares, distance);
#endif
}

/* A pair has bits to spare for narrow elements, whose Totals are measured from 0. */
typedef struct Total {
    Enclosure sum, squares;
    Real count; /* NaN if an element was NaN or infinite */
#if FOLD_PAIR
    Real origin;
#endif
} Total;

INLINE Total total_empty(void) {
    Total total;
    memset(&total, 0, sizeof total);
    return total;
}

/* Adds `offset` to every distance. */
INLINE Total moved_by(Total total, Enclosure offset) {
    Enclosure sum = enclosure_add(total.sum, enclosure_scale(offset, total.count));
    total.squares =
        enclosure_add(total.squares, enclosure_multiply(offset, enclosure_add(total.sum, sum)));
    total.sum = sum;
    return total;
}

INLINE Total total_of_lanes(const Lanes *lanes, int part, Taken taken, const Rule *rule) {
    Total total;
    total.sum = running_enclosure(lanes->sum);
    total.squares = running_enclosure(lanes->squares);
    Real count = real_from_integer(taken.count - count_part(&lanes->skipped, part));
    Real origin = real_select(is_nan(lanes->origin), real_of(0), lanes->origin);
#if FOLD_PAIR
    total.count = real_select(is_finite(lanes->witness), count, real_nan());
    total.origin = origin;
    total.sum = enclosure_tighten(total.sum);
    total.squares = enclosure_tighten(total.squares);
    return total;
#else
    total.count = real_select(is_finite(total.sum.head), count, real_nan());
    if (from_zero(rule->variant))
        return total;
    /* The errors in the distances add up to at most the width of their sum. */
    Real width = total.sum.below;
    if (any_lane(width > 0)) {
        Real slack = multiply_up(width, fma_up(real_of(2), sqrt_up(total.squares.head), width));
        total.squares.above = slack;
        total.squares.below = add_up(total.squares.below, slack);
    }
    return moved_by(total, enclosure_of(origin));
#endif
}

#define HAS_TOTAL_WITH_REAL
INLINE Total total_with_real(Total total, Real x, int variant) {
    Real near = real_near(x, variant), count = real_select(is_finite(near), real_of(1), real_nan());
#if FOLD_PAIR
    Real origin = total.origin = real_select((total.count > 0) | is_nan(near), total.origin, near);
#else
    Real origin = real_of(0);
#endif
    if (variant & SKIP_NAN) {
        count = real_select(is_nan(x), real_of(0), count);
        x = real_select(is_nan(x), origin, x);
    }
#if FOLD_PAIR
    Enclosure distance = distance_of(x, origin, variant);
    total.sum = enclosure_add(total.sum, distance);
    total.squares = enclosure_add(total.squares, enclosure_multiply(distance, distance));
#else
    total.sum = enclosure_add_real(total.sum, x);
    total.squares = enclosure_add(total.squares, product_of(x, x));
#endif
    total.count = add_up(total.count, count);
    return total;
}

INLINE Total total_merge(Total a, Total b, const Rule *rule) {
#if FOLD_PAIR
    a.origin = real_select(a.count > 0, a.origin, b.origin);
    b = moved_by(b, sum_of(b.origin, negate(a.origin)));
#endif
    a.sum = enclosure_add(a.sum, b.sum);
    a.squares = enclosure_add(a.squares, b.squares);
    a.count = add_up(a.count, b.count);
    return a;
}

INLINE Real nan_if_undefined(Real x, Real count, const Rule *rule) {
    x = real_select(count > real_of(rule->correction), x, real_nan());
    return rule->flags & COUNTED ? nan_if_few(x, count, rule) : x;
}

/* (n * squares - sum^2) / (n * (n - correction)) */
INLINE Enclosure total_finish(Total total, const Rule *rule) {
    bool precise = is_precise(rule);
    Real count = total.count, correction = real_of(rule->correction);
    Enclosure result = enclosure_add(enclosure_scale(total.squares, count),
                                     enclosure_negate(enclosure_multiply(total.sum, total.sum)));
    Real divisor = subtract_up(count, correction), negated_divisor = subtract_up(correction, count);
    if (precise) {
        result = enclosure_divide(result, count, true);
    } else {
        result = enclosure_flatten(result);
        divisor = multiply_up(divisor, count);
        negated_divisor = multiply_up(negated_divisor, count);
    }
    result = enclosure_divide(result, divisor, precise);
    Real excess = add_up(divisor, negated_divisor);
    if (any_lane(excess > 0)) /* the divisor was rounded up, so the result may be higher */
        result.above = fma_up(upper_bound(result), divide_upward(excess, negate(negated_divisor)),
                              result.above);
    if (rule->flags & ROOT)
        result = enclosure_root(result, precise);
    return enclosure_answer(result, nan_if_undefined(real_of(0), count, rule), true);
}

#if !FOLD_PAIR
#define SKETCH_HAS_SQUARES 1
#include "ops/math/sketch.h"

INLINE Sketch sketch_of_total(Total total, Real origin) {
    total = moved_by(total, enclosure_of(negate(origin)));
    return (Sketch){running_of(total.sum), running_of(total.squares), total.count};
}

/* The errors of n distances add up to less than 2^-52 sqrt(n * squares), by Cauchy and Schwarz. */
INLINE Total total_of_sketch(Sketch sketch, Real origin) {
    Real squares = sketch.squares.upper, slack = multiply_up(squares, real_of(0x1p-50));
    Real drift = multiply_up(sqrt_up(multiply_up(sketch.count, squares)), real_of(0x1p-52));
    Total total = {running_enclosure(running_merge(sketch.sum, (Running){drift, drift})),
                   running_enclosure(running_merge(sketch.squares, (Running){slack, slack})),
                   real_select(is_finite(squares), sketch.count, real_nan())};
    return moved_by(total, enclosure_of(origin));
}

INLINE Sketch sketch_of_lanes(const Lanes *lanes, Real count) {
    return (Sketch){lanes->sum, lanes->squares, count};
}

/* `least` and `most` bound the magnitude of the sum. The errors of the distances move each of the
 * numerator's terms by about 2^-51 n * squares at most, so n is moved by twice what both need. */
INLINE Ratio sketch_ratio(Sketch sketch, const Rule *rule) {
    Running sum = sketch.sum, squares = sketch.squares;
    Real count = sketch.count, most = real_max(sum.upper, sum.negated_lower);
    Real least = real_max(real_of(0), negate(real_min(sum.upper, sum.negated_lower)));
    Running numerator = {fma_up(multiply_up(count, real_of(1 + 0x1p-49)), squares.upper,
                                multiply_up(negate(least), least)),
                         fma_up(multiply_up(count, real_of(1 - 0x1p-49)), squares.negated_lower,
                                multiply_up(most, most))};
    Real divisor = multiply_up(count, subtract_up(count, real_of(rule->correction)));
    return (Ratio){numerator, nan_if_undefined(divisor, count, rule)};
}
#endif

#ifdef ONE_LANE
INLINE void exact_add(int64_t *words, Number x, Real hint, const Rule *rule) {
    exact_add_moments(words, x, rule);
}

/* A state is measured from 0, and a pair has too few bits to move it to an origin afterwards. So it
 * is moved while it is read. The origin o is the mean's leading 26 bits, which keeps the largest
 * terms of squares - 2 o sum + n o^2 exact until they have cancelled. */
INLINE Total total_of_state(const int64_t *state, const Rule *rule) {
    Digits sum = digits_of(state + EXACT_DIGITS, rule->digits.sum, rule->exact_exponent);
    Digits squares =
        digits_of(state + rule->second_number, rule->digits.squares, square_exponent(rule));
    Total total = total_empty();
    total.count =
        is_finite(special_sum_of(state)) ? real_from_integer(state[EXACT_COUNT]) : real_nan();
#if FOLD_PAIR
    if (total.count > 0) {
        Real mean = divide_upward(upper_bound(enclosure_of_digits(sum)), total.count);
        if (rule->variant & WIDE_INTEGERS) /* integer_distance needs a whole origin */
            mean = trunc(mean);
        Real origin = total.origin = real_with_bits(bits_of(mean) & -(INT64_C(1) << 27));
        Real factor = multiply_up(origin, -2);
        Enclosure moved = enclosure_scale(product_of(origin, origin), total.count);
        moved = enclosure_add_digits(moved, &squares, 3, 1);
        moved = enclosure_tighten(enclosure_add_digits(moved, &sum, 2, factor));
        moved = enclosure_add_digits(moved, &sum, ALL_DIGITS, factor);
        total.squares = enclosure_tighten(enclosure_add_digits(moved, &squares, ALL_DIGITS, 1));
        total.sum = product_of(negate(origin), total.count);
        sum = digits_of(state + EXACT_DIGITS, rule->digits.sum, rule->exact_exponent);
        total.sum = enclosure_tighten(enclosure_add_digits(total.sum, &sum, ALL_DIGITS, 1));
    }
#else
    total.sum = enclosure_of_digits(sum);
    total.squares = enclosure_of_digits(squares);
#endif
    return total;
}

INLINE uint64_t exact_finish(int64_t *words, Real hint, const Rule *rule) {
    int64_t count = words[EXACT_COUNT] - words[EXACT_NANS];
    if (words[EXACT_PLUS_INFINITIES] || words[EXACT_MINUS_INFINITIES] ||
        (words[EXACT_NANS] && !(rule->flags & SKIP_NAN)) || (Real)count <= rule->correction)
        return (uint64_t)rule->output.nan;
    int sum_digits = rule->digits.sum, square_digits = rule->digits.squares;
    int denominator_digits = rule->digits.denominator;
    int64_t *sum = words + EXACT_DIGITS, *numerator = sum + sum_digits;
    int64_t *denominator = numerator + square_digits;

    digits_take_sign(sum, sum_digits);
    digits_carry(numerator, square_digits);
    digits_multiply(numerator, numerator, square_digits, 0, (uint64_t)count);
    digits_add_long_product(numerator, sum, sum, sum_digits, true);
    digits_carry(numerator, square_digits);

    return round_ratio(long_of(numerator, square_digits, 2 * rule->exact_exponent),
                       corrected_count(denominator, denominator_digits, count, rule),
                       rule->flags & ROOT, denominator + denominator_digits, rule->output.dtype);
}
#endif

#include "ops/reduction/states/sums.h"

#include "ops/reduction/classes/adaptive.h"
