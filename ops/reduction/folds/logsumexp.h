/* logsumexp, with the same bits in any order.
 *
 * The usual way, the sum of exp(x - max), cannot give that in one pass: each term would depend on
 * the largest element seen so far, and so on the order. Here it does not:
 *
 * 1. A term is exponential(x) = m * 2^k, a function of its element alone. The integer k is kept
 *    apart, so nothing overflows.
 * 2. Lanes add terms in units of 2^k of some earlier element, their reference. A change of
 * reference multiplies the sum by a power of two, which is exact. So the true sum S of the terms is
 * the same in any order, and the loops enclose it as they would any sum.
 * 3. S is cut, not rounded, to its leading 29 bits (61 in the pair build). If both ends of the
 *    interval have the same leading bits, those are S's. Otherwise the exact path finds them.
 * 4. The result is logarithm() of those bits, a fixed sequence of IEEE operations. The cut moves it
 *    by under 2^-28 (2^-60), which is within the row's 2 ulp of a float32 (float64) of 1 or more.
 *
 * A term from FLOOR_DEPTH below the reference is under 2^-577 of the reference's. Even 2^42 of
 * those cannot reach the leading bits, so the loops may raise them to that floor, and the exact
 * path may drop them. */
#include "ops/reduction/term_bins.h"

#define FOLD_READS READS_REALS
#define FOLD_MAX_STEPS 256
#define FOLD_VARIANTS(X) FLOAT_VARIANTS(X, 0)

#if FOLD_PAIR
#define VARIANT_TAKES_HANDFULS(variant) ((variant) == DTYPE_FLOAT64)
#define HANDFUL_HEADER "ops/reduction/handfuls/logsumexp_pair.h"
#else
#define VARIANT_TAKES_HANDFULS(variant) (IS_HALF(variant) || (variant) == DTYPE_FLOAT32)
#define HANDFUL_HEADER "ops/reduction/handfuls/logsumexp.h"
#endif

#define CLAMP (2 * LARGE)

#define HEADROOM 200    /* an element this far above the reference becomes the reference */
#define FLOOR_DEPTH 400 /* one this far below it is raised to there */

INLINE bool fold_prepare(Rule *rule) {
    rule->variant = variant_with_wide_integers(rule, 0);
    rule->second_number = TOP_BIN;
    rule->exact_words = rule->state_words = TOP_BIN + BIN_DIGITS;
    return (rule->input.bytes == 8 || is_precise(rule)) == FOLD_PAIR;
}

typedef struct Lanes {
    Running sum;   /* in units of 2^exponent */
    Real exponent; /* of the reference's term, plus INTEGER_SHIFTER */
    Real floor, ceiling;
    Real largest; /* or NaN */
} Lanes;

INLINE Lanes lanes_start(void) {
    Real lowest = real_of(-CLAMP);
    return (Lanes){running_zero(), exponent_near(lowest), lowest, lowest, real_of(-REAL_INFINITY)};
}

/* 2^(from - to), or a negligible power if that is less. */
INLINE Real rescaling(Real from, Real to) {
    return power_of_two(wide_max(wide_add(bits_of(from), -bits_of(to)), wide_of(-900)));
}

INLINE Real value_of(Real x, Step step) {
    return step.variant & WIDE_INTEGERS ? real_for_integer(bits_of(x), step.rule) : x;
}

INLINE Mask lanes_must_adapt(const Lanes *lanes, Real x, Step step) {
    return mask_not(value_of(x, step) <= lanes->ceiling);
}

/* Makes x, which is at most CLAMP, the reference where it is above the ceiling. */
INLINE void lanes_raise(Lanes *lanes, Real x) {
    Mask higher = x > lanes->ceiling;
    if (__builtin_expect(!any_lane(higher), 1))
        return;
    Real exponent = real_select(higher, exponent_near(x), lanes->exponent);
    lanes->sum = running_shift(lanes->sum, rescaling(lanes->exponent, exponent));
    lanes->exponent = exponent;
    lanes->floor = real_select(higher, subtract_up(x, real_of(FLOOR_DEPTH)), lanes->floor);
    lanes->ceiling = real_select(higher, add_up(x, real_of(HEADROOM)), lanes->ceiling);
}

/* It also notes NaN. */
INLINE void lanes_adapt(Lanes *lanes, Real x, Step step) {
    x = value_of(x, step);
    lanes->largest = real_select(is_nan(x), x, lanes->largest);
    lanes_raise(lanes, real_select(x < real_of(CLAMP), x, real_of(CLAMP)));
}

/* As if the Lanes had taken that element, which is below LARGE, but for its term. */
INLINE void lanes_expect(Lanes *lanes, Real largest) {
    lanes_raise(lanes, largest);
    lanes->largest = real_max(largest, lanes->largest);
}

/* An element above CLAMP spoils the sum, which is then not used. */
INLINE void lanes_step(Lanes *lanes, Real x, Step step) {
    x = value_of(x, step);
    lanes->largest = real_max(x, lanes->largest);
    Exponential term = exponential(real_max(x, lanes->floor));
    lanes->sum = running_add(lanes->sum, head_in(term, lanes->exponent));
#if FOLD_PAIR
    Real power = power_in(term, lanes->exponent);
    lanes->sum.above = fma_up(term.tail, power, lanes->sum.above);
    lanes->sum.below = fma_up(negate(term.tail), power, lanes->sum.below);
#endif
}

typedef struct Total {
    Enclosure sum;
    Real exponent, largest;
} Total;

INLINE Total total_of_lanes(const Lanes *lanes, int part, Taken taken, const Rule *rule) {
    return (Total){running_enclosure(lanes->sum), lanes->exponent, lanes->largest};
}

INLINE Total total_empty(void) {
    Lanes start = lanes_start();
    return (Total){enclosure_of(real_of(0)), start.exponent, start.largest};
}

INLINE Total total_merge(Total a, Total b, const Rule *rule) {
    Real exponent = real_max(a.exponent, b.exponent);
    return (Total){enclosure_add(enclosure_shift(a.sum, rescaling(a.exponent, exponent)),
                                 enclosure_shift(b.sum, rescaling(b.exponent, exponent))),
                   exponent,
                   real_select(is_nan(a.largest), a.largest, real_max(a.largest, b.largest))};
}

/* The sum's leading bits are (coarse + fine) * 2^(exponent - INTEGER_SHIFTER). This is how far they
 * are above the largest element's term, in the same units. */
INLINE Real others_in(Real coarse, Real fine, Real exponent, Real largest) {
    Exponential top = exponential(largest);
    Real power = rescaling(top.exponent, exponent);
    return add_up(fma_up(negate(top.head), power, coarse), fma_up(negate(top.tail), power, fine));
}

/* The largest element itself if the others added nothing to those bits. */
INLINE Real result_of(Real coarse, Real fine, Real exponent, Real largest, Real others) {
    Real result = logarithm(coarse, fine, subtract_up(exponent, real_of(INTEGER_SHIFTER)));
    return real_select(others > 0, real_max(result, largest), largest);
}

/* Rounds down to a multiple of `unit`, from the negated value. Added to the shifter, whose last
 * place is `unit`, the negated value is rounded up to one; subtracting from the shifter is exact.
 */
INLINE Real cut_negated(Real negated, double unit) {
    Real shifter = real_of(INTEGER_SHIFTER * unit);
    return subtract_up(shifter, add_up(negated, shifter));
}

/* For a sum whose leading bits are not known. `result` is that of its lower bound, and its upper
 * bound is `width` times that bound higher. A result is within 2^-27 of the true logarithm, so this
 * is narrow enough to decide most 16-bit outputs. The head is the hint. */
INLINE Enclosure results_near(Real result, Real width, Real largest) {
    Real slack = fma_up(real_abs(largest), real_of(0x1p-48), real_of(0x1p-25));
    return (Enclosure){largest, add_up(subtract_up(result, largest), add_up(width, slack)),
                       add_up(subtract_up(largest, result), slack)};
}

/* Scales the sum so that its lower bound is in [1, 2), and takes that bound's leading bits as
 * `coarse` (29) and `fine` (32 more). What is left of the upper bound must be below one `unit`, the
 * weight of the last of them: then the whole interval has those leading bits. */
INLINE Enclosure total_finish(Total total, const Rule *rule) {
    Wide binade = shift_right(bits_of(negated_lower_bound(total.sum)) & EXPONENT_BITS, 52) - 1023;
    Enclosure sum = enclosure_shift(total.sum, power_of_two(-binade));
    Real coarse = cut_negated(negated_lower_bound(sum), 0x1p-28);
    sum.head = subtract_up(sum.head, coarse);
    double unit = FOLD_PAIR ? 0x1p-60 : 0x1p-28;
    Real fine = FOLD_PAIR ? cut_negated(negated_lower_bound(sum), unit) : real_of(0);
    Real largest = total.largest, magnitude = real_abs(largest);
    Real exponent = add_up(total.exponent, real_from_integer(binade));
    Real others = others_in(coarse, fine, exponent, largest);
    Real result = result_of(coarse, fine, exponent, largest, others);
    /* A term that dwarfs the rest often lies on a cut, and then both sides of it give `largest`. */
    Real room = real_select(add_up(others, real_of(unit)) <= 0, real_of(2 * unit), real_of(unit));
    Real width = add_up(subtract_up(sum.head, fine), sum.above);
    Mask decided = width < room;
    Enclosure undecided = enclosure_unknown();
    undecided.head = largest;
    if (!FOLD_PAIR && rule->output.bytes == 2)
        undecided = enclosure_select(magnitude < real_of(LARGE),
                                     results_near(result, width, largest), undecided);
    Mask dominates = mask_not(magnitude < real_of(HUGE_ELEMENT));
    result = real_select(dominates, largest, result);
    Enclosure point = {result, real_of(-0.0), real_of(0)}; /* these zeros keep the sign of -0 */
    return enclosure_select(dominates | (decided & (magnitude < real_of(LARGE))), point, undecided);
}

#ifdef ONE_LANE
INLINE Real total_hint(Total total) { return total.largest; }

/* From LARGE on, a state's terms are not the fast path's. There it is enough to bound their sum. */
INLINE Total total_of_state(const int64_t *state, const Rule *rule) {
    Real largest = real_with_bits(state[EXACT_HINT]);
    Real reference = real_min(real_max(largest, -CLAMP), CLAMP);
    Enclosure sum = {0, (Real)(INT64_C(4) << EXACT_COUNT_BITS), 0};
    if (real_abs(largest) < LARGE) {
        int lowest = lowest_from(place_of(largest));
        sum = enclosure_add(
            enclosure_of_digits(digits_of(state + TOP_BIN, BIN_DIGITS, lowest)),
            enclosure_of_digits(digits_of(state + LOWER_BIN, BIN_DIGITS, lowest - BIN_BINADES)));
    }
    return (Total){sum, exponent_near(reference), largest};
}

INLINE uint64_t exact_finish(int64_t *words, Real largest, const Rule *rule) {
    Real result = largest;
    Long sum = has_term(largest) ? join_bins(words, largest) : long_of(words, 0, 0);
    if (sum.count > 0) {
        int binade = long_top(sum) - 1;
        Real coarse = multiply_up(long_bits(sum, binade - 28), 0x1p-28);
        Real fine = FOLD_PAIR ? multiply_up(long_bits(sum, binade - 60), 0x1p-60) : 0;
        Reduced top = reduced(largest);
        Real exponent = add_up(exponent_near(top.rest), binade);
        result = result_of(coarse, fine, exponent, top.rest,
                           others_in(coarse, fine, exponent, top.rest));
        if (top.binades != 0)
            result = add_nearest(largest, subtract_up(result, top.rest));
    }
    Format format = format_of(DTYPE_FLOAT64);
    return round_number(number_from_bits((uint64_t)bits_of(result), &format), false, &rule->output);
}
#endif

#include "ops/reduction/states/bins.h"

#include "ops/reduction/classes/adaptive.h"
