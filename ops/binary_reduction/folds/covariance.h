/* Correctly rounded covariances and correlations, in one pass.
 *
 * Each input is measured from an origin, which is one of its own elements. So a large mean costs no
 * precision, and the sums of a constant input are exactly 0, whatever the other input's lose. For a
 * state the origins are 0, since only such sums can be added to it. */
#include "ops/binary_reduction/two_reals.h"
#include "ops/reduction/correction.h"
#include "ops/reduction/states/digits.h"

#define FOLD_READS READS_REALS
/* Few, since the sums grow with every step, while a covariance is often near 0. */
#define FOLD_MAX_STEPS 512
#if FOLD_PAIR
#define FOLD_VARIANTS(X) X(BOTH(DTYPE_FLOAT64))
#else
#define FOLD_VARIANTS(X) X(BOTH(DTYPE_FLOAT32))
#endif

INLINE bool is_correlation(const Rule *rule) { return rule->flags & NORMALISED; }

/* The exact state's digits, in order: the sums of x1 and of x2, the sum of the products, and for a
 * correlation the sums of the squares of each. Then, for finishing, the denominator and
 * round_ratio's scratch. */
INLINE bool fold_prepare(Rule *rule) {
    if (!precision_fits_both(rule))
        return false;
    rule->variant = TWO_DTYPES(rule->input.dtype, rule->second_input.dtype);
    Format common = format_of(rule->common_input);
    rule->exact_exponent = lowest_exponent(&common);
    int bits = exponent_limit(&common) + EXACT_COUNT_BITS - rule->exact_exponent;
    rule->sum_digits = digits_for(bits);
    rule->product_digits = digits_for(2 * bits);
    rule->digits.denominator =
        is_correlation(rule) ? 2 * rule->product_digits : corrected_count_digits(rule);
    rule->second_number = EXACT_DIGITS + 2 * rule->sum_digits;
    rule->state_words = rule->second_number + (is_correlation(rule) ? 3 : 1) * rule->product_digits;
    rule->exact_words = rule->state_words + 2 * rule->digits.denominator + CANDIDATE_DIGITS;
    return true;
}

/* ---- Lanes ---- */

/* The sums of one input's distances from its origin, and of their squares. */
typedef struct LaneSums {
    Real origin; /* NaN until the first position that has two numbers */
    Running sum, squares;
} LaneSums;

typedef struct Lanes {
    LaneSums a, b;
    Running products;
    Count skipped;
#if FOLD_PAIR
    Real witness;
#endif
} Lanes;

INLINE Lanes lanes_start(void) {
    Lanes lanes;
    lanes.a = lanes.b = (LaneSums){real_nan(), running_zero(), running_zero()};
    lanes.products = running_zero();
    lanes.skipped = count_of(0);
#if FOLD_PAIR
    lanes.witness = witness_start();
#endif
    return lanes;
}

INLINE Mask lanes_must_adapt(const Lanes *lanes, Real a, Real b, Step step) {
    return is_nan(lanes->a.origin);
}

INLINE void lanes_adapt(Lanes *lanes, Real a, Real b, Step step) {
    Mask a_is_nan = is_nan(a), b_is_nan = is_nan(b), has_numbers = mask_not(a_is_nan | b_is_nan);
    Mask is_first = is_nan(lanes->a.origin) & has_numbers;
    bool from_zero = step.rule->flags & PARTIAL;
    lanes->a.origin = real_select(is_first, from_zero ? real_of(0) : a, lanes->a.origin);
    lanes->b.origin = real_select(is_first, from_zero ? real_of(0) : b, lanes->b.origin);
}

#if FOLD_PAIR
/* Returns the element's distance. */
INLINE Enclosure step_input(LaneSums *sums, Real x, Real origin, const Rule *rule) {
    Enclosure distance = sum_of(x, negate(origin));
    sums->sum = enclosure_add(sums->sum, distance);
    if (is_correlation(rule))
        sums->squares = enclosure_add(sums->squares, enclosure_multiply(distance, distance));
    return distance;
}
#else
/* Returns the element's distance, rounded: widened_products allows for that. */
INLINE Real step_input(LaneSums *sums, Real x, Real origin, const Rule *rule) {
    Real distance = subtract_up(x, origin);
    sums->sum.upper = add_up(sums->sum.upper, distance);
    sums->sum.negated_lower = add_up(sums->sum.negated_lower, subtract_aside(origin, x));
    sums->squares = running_add_square(sums->squares, distance);
    return distance;
}
#endif

/* The step is so long that a branch in it costs little, and saves building more loops. */
INLINE void lanes_step(Lanes *lanes, Real a, Real b, Step step) {
    Real a_origin = lanes->a.origin, b_origin = lanes->b.origin;
    if (step.rule->flags & SKIP_NAN) {
        Mask nan = either_is_nan(a, b, step.variant);
        lanes->skipped = count_if(lanes->skipped, nan);
        a = real_select(nan, real_of(0), a);
        b = real_select(nan, real_of(0), b);
        a_origin = real_select(nan, real_of(0), a_origin);
        b_origin = real_select(nan, real_of(0), b_origin);
    }
#if FOLD_PAIR
    Enclosure product = enclosure_multiply(step_input(&lanes->a, a, a_origin, step.rule),
                                           step_input(&lanes->b, b, b_origin, step.rule));
    lanes->products = enclosure_add(lanes->products, product);
    lanes->witness = witness_add(witness_add(lanes->witness, a), b);
#else
    lanes->products =
        running_add_product(lanes->products, step_input(&lanes->a, a, a_origin, step.rule),
                            step_input(&lanes->b, b, b_origin, step.rule));
#endif
}

/* ---- Totals ---- */

typedef struct Sums {
    Real origin;
    Enclosure sum, squares; /* the second means something only in a correlation */
} Sums;

typedef struct Total {
    Sums a, b;
    Enclosure products;
    Real count; /* NaN if an element was NaN or infinite */
} Total;

INLINE Total total_empty(void) {
    Total total;
    memset(&total, 0, sizeof total);
    return total;
}

INLINE Enclosure enclosure_of_lanes(Running sum) {
    return FOLD_PAIR ? enclosure_tighten(running_enclosure(sum)) : running_enclosure(sum);
}

INLINE Sums sums_of_lanes(const LaneSums *sums) {
    return (Sums){real_select(is_nan(sums->origin), real_of(0), sums->origin),
                  enclosure_of_lanes(sums->sum), enclosure_of_lanes(sums->squares)};
}

/* How far the products may have moved because the distances of `rounded` were rounded. Those errors
 * add up to at most the width of their sum. No distance of `other`, true or rounded, is greater
 * than the root of its squares plus the width of its own sum. */
INLINE Real slack_from(const Sums *rounded, const Sums *other) {
    return multiply_up(rounded->sum.below, add_up(sqrt_up(other->squares.head), other->sum.below));
}

INLINE Enclosure widened_products(Enclosure products, const Sums *a, const Sums *b) {
    Real slack = add_up(slack_from(a, b), slack_from(b, a));
    return (Enclosure){products.head, add_up(products.above, slack), add_up(products.below, slack)};
}

INLINE Total total_of_lanes(const Lanes *lanes, int part, Taken taken, const Rule *rule) {
    Total total = {sums_of_lanes(&lanes->a), sums_of_lanes(&lanes->b),
                   enclosure_of_lanes(lanes->products),
                   real_from_integer(taken.count - count_part(&lanes->skipped, part))};
#if FOLD_PAIR
    Real witness = lanes->witness;
#else
    Real witness = add_up(total.a.sum.head, total.b.sum.head); /* narrow elements cannot overflow */
    if (any_lane((total.a.sum.below > 0) | (total.b.sum.below > 0))) {
        total.products = widened_products(total.products, &total.a, &total.b);
        total.a.squares = widened_products(total.a.squares, &total.a, &total.a);
        total.b.squares = widened_products(total.b.squares, &total.b, &total.b);
    }
#endif
    total.count = real_select(is_finite(witness), total.count, real_nan());
    return total;
}

/* Adds `more`, whose `count` distances each grow by `offset` on the way. Returns their new sum. */
INLINE Enclosure merge_input(Sums *into, const Sums *more, Enclosure offset, Real count,
                             const Rule *rule) {
    Enclosure sum = enclosure_add(more->sum, enclosure_scale(offset, count));
    into->sum = enclosure_add(into->sum, sum);
    if (is_correlation(rule)) {
        Enclosure growth = enclosure_multiply(offset, enclosure_add(more->sum, sum));
        into->squares = enclosure_add(into->squares, enclosure_add(more->squares, growth));
    }
    return sum;
}

/* The first keeps its origins, unless it is empty. */
INLINE Total total_merge(Total total, Total more, const Rule *rule) {
    total.a.origin = real_select(total.count > 0, total.a.origin, more.a.origin);
    total.b.origin = real_select(total.count > 0, total.b.origin, more.b.origin);
    Enclosure a_offset = sum_of(more.a.origin, negate(total.a.origin));
    Enclosure b_offset = sum_of(more.b.origin, negate(total.b.origin));
    merge_input(&total.a, &more.a, a_offset, more.count, rule);
    Enclosure b_sum = merge_input(&total.b, &more.b, b_offset, more.count, rule);
    Enclosure growth = enclosure_add(enclosure_multiply(a_offset, b_sum),
                                     enclosure_multiply(b_offset, more.a.sum));
    total.products = enclosure_add(total.products, enclosure_add(more.products, growth));
    total.count = add_up(total.count, more.count);
    return total;
}

/* The count times the sum of the products of the distances from the means. */
INLINE Enclosure centred(Enclosure products, Enclosure a_sum, Enclosure b_sum, Real count) {
    return enclosure_add(enclosure_scale(products, count),
                         enclosure_negate(enclosure_multiply(a_sum, b_sum)));
}

INLINE Enclosure total_finish(Total total, const Rule *rule) {
    Real count = total.count, correction = real_of(rule->correction);
    Mask undefined = count <= correction;
    Enclosure divisor;
    if (is_correlation(rule)) {
        Enclosure a = centred(total.a.squares, total.a.sum, total.a.sum, count);
        Enclosure b = centred(total.b.squares, total.b.sum, total.b.sum, count);
        undefined |= upper_bound(a) == 0;
        undefined |= upper_bound(b) == 0;
        divisor = enclosure_multiply(enclosure_root(a, true), enclosure_root(b, true));
    } else {
        divisor = enclosure_scale(sum_of(count, negate(correction)), count);
    }
    Enclosure result = enclosure_quotient(centred(total.products, total.a.sum, total.b.sum, count),
                                          divisor, is_precise(rule));
    return enclosure_select(undefined, enclosure_of(real_nan()),
                            enclosure_answer(result, count, special_is_true(rule)));
}

/* ---- The exact path ---- */

#ifdef ONE_LANE
/* A state has its numbers in the order of the op's inputs, whichever of them led the loops. */
INLINE int64_t *sum_in(int64_t *words, bool of_b, const Rule *rule) {
    return words + EXACT_DIGITS + (of_b != rule->is_swapped ? rule->sum_digits : 0);
}

INLINE int64_t *squares_in(int64_t *words, bool of_b, const Rule *rule) {
    int before = (of_b != rule->is_swapped ? 2 : 1) * rule->product_digits;
    return words + rule->second_number + before;
}

INLINE void exact_add_input(int64_t *words, bool of_b, Number x, const Rule *rule) {
    digits_add(sum_in(words, of_b, rule), x.exponent - rule->exact_exponent, x.magnitude,
               x.negative);
    if (is_correlation(rule))
        exact_add_product(squares_in(words, of_b, rule), x, x, rule);
}

INLINE void exact_add(int64_t *words, Number a, Number b, Real hint, const Rule *rule) {
    if (exact_note_either_nan(words, a, b))
        return;
    if (a.finiteness == INFINITE || b.finiteness == INFINITE) {
        exact_note_undefined(words);
        return;
    }
    exact_add_input(words, false, a, rule);
    exact_add_input(words, true, b, rule);
    exact_add_product(words + rule->second_number, a, b, rule);
}

#define HAS_EXACT_TOTALS
INLINE bool total_is_exact(Total total, const Rule *rule) {
    if (is_nan(total.count))
        return special_is_true(rule);
    return is_point(total.a.sum) && is_point(total.b.sum) && is_point(total.products) &&
           (!is_correlation(rule) || (is_point(total.a.squares) && is_point(total.b.squares)));
}

INLINE void exact_add_sums(int64_t *words, bool of_b, Sums sums, const Rule *rule) {
    digits_add_point(sum_in(words, of_b, rule), rule->exact_exponent, sums.sum);
    if (is_correlation(rule))
        digits_add_point(squares_in(words, of_b, rule), 2 * rule->exact_exponent, sums.squares);
}

INLINE void exact_add_total(int64_t *words, Total total, Real hint, const Rule *rule) {
    if (exact_note_special_sum(words, total.count))
        return;
    word_add(&words[EXACT_COUNT], (int64_t)total.count);
    exact_add_sums(words, false, total.a, rule);
    exact_add_sums(words, true, total.b, rule);
    digits_add_point(words + rule->second_number, 2 * rule->exact_exponent, total.products);
}

#define HAS_STATE_FORGET
INLINE void state_forget(int64_t *state, const Rule *rule) {
    if (!exact_is_undefined(state, rule))
        return;
    state[EXACT_COUNT] = 0;
    state_clear(state, EXACT_DIGITS, rule);
}

/* As `centred`, in place of the products. The sums are magnitudes, and `sums_differ` in sign or
 * not. Leaves a magnitude, and returns whether the number is negative. */
OUT_OF_LINE bool centre_exactly(int64_t *products, const int64_t *a_sum, const int64_t *b_sum,
                                bool sums_differ, int64_t count, const Rule *rule) {
    bool negated = digits_take_sign(products, rule->product_digits);
    digits_multiply(products, products, rule->product_digits, 0, (uint64_t)count);
    digits_add_long_product(products, a_sum, b_sum, rule->sum_digits, sums_differ == negated);
    return digits_take_sign(products, rule->product_digits) != negated;
}

/* Of two magnitudes of `count` digits. It overwrites twice as many at `room`. */
OUT_OF_LINE Long long_product(int64_t *room, const int64_t *a, const int64_t *b, int count) {
    SHORT_LOOP
    for (int i = 0; i < 2 * count; i++)
        room[i] = 0;
    digits_add_long_product(room, a, b, count, false);
    digits_carry(room, 2 * count);
    return long_trimmed(long_of(room, 2 * count, 0));
}

INLINE uint64_t exact_finish(int64_t *words, Real hint, const Rule *rule) {
    int64_t count = words[EXACT_COUNT] - words[EXACT_NANS];
    if (exact_is_undefined(words, rule) || (Real)count <= rule->correction)
        return (uint64_t)rule->output.nan;
    int length = rule->product_digits;
    int64_t *sum1 = words + EXACT_DIGITS, *sum2 = sum1 + rule->sum_digits;
    int64_t *products = words + rule->second_number, *room = words + rule->state_words;
    bool sums_differ =
        digits_take_sign(sum1, rule->sum_digits) != digits_take_sign(sum2, rule->sum_digits);
    bool negative = centre_exactly(products, sum1, sum2, sums_differ, count, rule);

    Long numerator, denominator;
    if (is_correlation(rule)) { /* the root of products^2 / (squares1 * squares2) */
        int64_t *squares1 = products + length, *squares2 = squares1 + length;
        centre_exactly(squares1, sum1, sum1, false, count, rule);
        centre_exactly(squares2, sum2, sum2, false, count, rule);
        denominator = long_product(room, squares1, squares2, length);
        numerator = long_product(squares1, products, products, length);
    } else {
        denominator = corrected_count(room, rule->digits.denominator, count, rule);
        numerator = long_of(products, length, 2 * rule->exact_exponent);
    }
    if (denominator.count == 0)
        return (uint64_t)rule->output.nan;
    return round_signed_ratio(negative, numerator, denominator, is_correlation(rule),
                              room + rule->digits.denominator, &rule->output);
}
#endif

#include "ops/reduction/states/sums.h"

#include "ops/reduction/classes/adaptive.h"
