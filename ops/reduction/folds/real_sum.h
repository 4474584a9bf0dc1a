/* Correctly rounded sums of elements, magnitudes or squares; means; and norm. */
#include "ops/math/ratio.h"
#include "ops/math/wide_integer.h"
#include "ops/reduction/sum_total.h"

#define HEEDS_MIN_COUNT
#define FOLD_READS READS_REALS
#define FOLD_MAX_STEPS 4096 /* an interval widens with the square of its steps */
#if FOLD_PAIR
#define INTEGER_VARIANTS(X) X(DTYPE_INT32) X(DTYPE_FLOAT64 | WIDE_INTEGERS)
#define VARIANT_TAKES_HANDFULS(variant) ((variant) == (DTYPE_FLOAT64 | SQUARE))
#else
#define INTEGER_VARIANTS(X) X(DTYPE_UINT8)
#define VARIANT_TAKES_HANDFULS(variant) IS_HALF(variant)
#endif
#define HANDFUL_HEADER "ops/reduction/handfuls/real_sum.h"
#define MOMENT_NUMBERS 1
#define IGNORES_ZEROS
#define FOLD_VARIANTS(X)                                                                           \
    INTEGER_VARIANTS(X)                                                                            \
    FLOAT_VARIANTS(X, 0)                                                                           \
    FLOAT_VARIANTS(X, SKIP_NAN) FLOAT_VARIANTS(X, ABSOLUTE) FLOAT_VARIANTS(X, SQUARE)

/* The exact state ends with room for round_ratio: the denominator 1, and its scratch. */
enum { ROOT_WORDS = 2 + CANDIDATE_DIGITS };

INLINE bool fold_prepare(Rule *rule) {
    if (!precision_fits(rule))
        return false;
    rule->variant = variant_with_wide_integers(rule, SKIP_NAN | ABSOLUTE | SQUARE);
    int power = rule->flags & SQUARE ? 2 : 1;
    int lowest = power * lowest_exponent(&rule->input),
        limit = power * exponent_limit(&rule->input);
    exact_lay_out_sum(rule, lowest, limit, !(rule->flags & (AVERAGE | ROOT)));
    rule->exact_words += rule->flags & ROOT ? ROOT_WORDS : 0;
    return true;
}

typedef struct Lanes {
    Running sum;
    Count skipped;
#if FOLD_PAIR
    Real witness;
#endif
} Lanes;

INLINE Lanes lanes_start(void) {
    Lanes lanes;
    lanes.sum = running_zero();
    lanes.skipped = count_of(0);
#if FOLD_PAIR
    lanes.witness = witness_start();
#endif
    return lanes;
}

/* The term of a 64-bit integer. Unless it is a square, its head and its tails each add up exactly.
 */
INLINE Enclosure integer_term(Real loaded, int variant) {
    SplitInteger x = split_integer(loaded, variant);
    if (variant & SQUARE)
        return enclosure_multiply(sum_of(x.high, x.low), sum_of(x.high, x.low));
    Enclosure term = {x.high, x.low, negate(x.low)};
    return variant & ABSOLUTE ? enclosure_select(x.high < 0, enclosure_negate(term), term) : term;
}

INLINE void lanes_step(Lanes *lanes, Real x, Step step) {
#if FOLD_PAIR
    if (step.variant & WIDE_INTEGERS) {
        Enclosure sum = lanes->sum, term = integer_term(x, step.variant);
        lanes->sum = step.variant & SQUARE
                         ? enclosure_add(sum, term)
                         : (Enclosure){add_up(sum.head, term.head), add_up(sum.above, term.above),
                                       add_up(sum.below, term.below)};
        return;
    }
#endif
    if (step.variant & SKIP_NAN) {
        Mask nan = is_nan(x);
        lanes->skipped = count_if(lanes->skipped, nan);
        x = real_select(nan, real_of(0), x);
    }
    if (step.variant & (FOLD_PAIR ? ABSOLUTE | SQUARE : ABSOLUTE))
        x = real_abs(x);
    lanes->sum =
        step.variant & SQUARE ? running_add_square(lanes->sum, x) : running_add(lanes->sum, x);
#if FOLD_PAIR
    lanes->witness = witness_add(lanes->witness, x);
#endif
}

INLINE Total total_of_lanes(const Lanes *lanes, int part, Taken taken, const Rule *rule) {
    Enclosure sum = running_enclosure(lanes->sum);
#if FOLD_PAIR
    Real witness = lanes->witness;
    if (rule->variant & WIDE_INTEGERS)
        sum = enclosure_tighten(sum);
#else
    Real witness = sum.head; /* narrow elements cannot overflow it */
#endif
    Real special = real_select(is_finite(witness), real_of(0), witness);
    return (Total){sum, special, taken.count - count_part(&lanes->skipped, part)};
}

#define HAS_TOTAL_WITH_REAL
INLINE Total total_with_real(Total total, Real x, int variant) {
    Wide count = wide_of(1);
    if (FOLD_PAIR && variant & WIDE_INTEGERS)
        return (Total){enclosure_add(total.sum, enclosure_tighten(integer_term(x, variant))),
                       total.special, total.count + count};
    if (variant & SKIP_NAN) {
        count = wide_select(is_nan(x), wide_of(0), count);
        x = real_select(is_nan(x), real_of(0), x);
    }
    if (variant & (ABSOLUTE | SQUARE))
        x = real_abs(x);
    return (Total){variant & SQUARE ? enclosure_add(total.sum, product_of(x, x))
                                    : enclosure_add_real(total.sum, x),
                   add_up(total.special, real_select(is_finite(x), real_of(0), x)),
                   total.count + count};
}

INLINE Enclosure total_finish(Total total, const Rule *rule) {
    Enclosure result = is_precise(rule) ? total.sum : enclosure_flatten(total.sum);
    if (rule->flags & AVERAGE) {
        Real count = real_from_integer(total.count);
        /* Three divisions would be most of the work of a short float64 mean. */
        result =
            is_precise(rule) && !any_lane((total.count & (total.count - 1)) != 0)
                ? enclosure_scale(result, real_with_bits(2 * bits_of(real_of(1)) - bits_of(count)))
                : enclosure_divide(result, count, is_precise(rule));
        total.special = real_select(total.count == 0, real_nan(), total.special);
    }
    if (rule->flags & ROOT)
        result = enclosure_root(result, is_precise(rule));
    if (rule->flags & COUNTED)
        total.special = nan_if_few(total.special, real_from_integer(total.count), rule);
    return enclosure_answer(result, total.special, true);
}

#if !FOLD_PAIR
#define SKETCH_HAS_SQUARES 0
#include "ops/math/sketch.h"

INLINE Sketch sketch_of_total(Total total, Real origin) {
    Enclosure sum =
        enclosure_select(is_finite(total.special), total.sum, enclosure_of(total.special));
    return (Sketch){running_of(sum), real_from_integer(total.count)};
}

INLINE Total total_of_sketch(Sketch sketch, Real origin) {
    Real upper = sketch.sum.upper, shifter = real_of(INTEGER_SHIFTER);
    return (Total){running_enclosure(sketch.sum), real_select(is_finite(upper), real_of(0), upper),
                   bits_of(add_up(sketch.count, shifter)) - bits_of(shifter)};
}

INLINE Sketch sketch_of_lanes(const Lanes *lanes, Real count) {
    return (Sketch){lanes->sum, count};
}

INLINE Ratio sketch_ratio(Sketch sketch, const Rule *rule) {
    if (!(rule->flags & COUNTED))
        return (Ratio){sketch.sum, sketch.count};
    return (Ratio){sketch.sum, nan_if_few(rule->flags & AVERAGE ? sketch.count : real_of(1),
                                          sketch.count, rule)};
}
#endif

#ifdef ONE_LANE
INLINE void exact_add(int64_t *words, Number x, Real hint, const Rule *rule) {
    x.negative &= !(rule->flags & ABSOLUTE);
    if (rule->flags & SQUARE)
        exact_add_moments(words, x, rule);
    else
        exact_add_term(words, x, rule);
}

#if !FOLD_PAIR && !defined(__CUDACC__)
enum { BINS = 16, BINNED_RUN = 1 << 13 };

/* Elements within 16 binades of each other add up exactly in a Real, BINNED_RUN of them. */
INLINE void add_binned(int64_t *words, const char *at, int64_t stride, int64_t count, int bytes,
                       const Rule *rule) {
    Real bins[4][BINS] = {{0}}; /* in turn, so that an add seldom waits for the one before */
    uint64_t kept = rule->flags & ABSOLUTE ? INT32_MAX : UINT32_MAX;
    Format single = format_of(DTYPE_FLOAT32);
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++, at += stride) {
        uint64_t bits = load_bits(at, bytes) << (32 - 8 * bytes) & kept;
        if (__builtin_expect((int64_t)(bits & INT32_MAX) >= single.largest, 0))
            exact_note_special(words, number_from_bits(bits, &single));
        else
            bins[i & 3][bits >> 27 & (BINS - 1)] += real_element(bits, DTYPE_FLOAT32, &single);
    }
    for (int bin = 0; bin < BINS; bin++)
        digits_add_real(words + EXACT_DIGITS, rule->exact_exponent,
                        (bins[0][bin] + bins[1][bin]) + (bins[2][bin] + bins[3][bin]));
}

INLINE int64_t exact_add_run(int64_t *words, const char *at, int64_t stride, int64_t count,
                             const Rule *rule) {
    Dtype dtype = rule->input.dtype;
    if (rule->flags & SQUARE || count < BINS || (dtype != DTYPE_FLOAT32 && dtype != DTYPE_BFLOAT16))
        return 0;
    count = smaller(count, BINNED_RUN);
    if (dtype == DTYPE_FLOAT32)
        add_binned(words, at, stride, count, 4, rule);
    else
        add_binned(words, at, stride, count, 2, rule);
    return count;
}
#else
INLINE int64_t exact_add_run(int64_t *words, const char *at, int64_t stride, int64_t count,
                             const Rule *rule) {
    return 0;
}
#endif

INLINE Total total_of_state(const int64_t *state, const Rule *rule) {
    return (Total){
        enclosure_of_digits(digits_of(state + EXACT_DIGITS, rule->state_words - EXACT_DIGITS,
                                      rule->exact_exponent)),
        special_sum_of(state), state[EXACT_COUNT]};
}

INLINE bool total_is_exact(Total total, const Rule *rule) {
    return !is_finite(total.special) || is_point(total.sum);
}

INLINE uint64_t exact_finish(int64_t *words, Real hint, const Rule *rule) {
    const Format *output = &rule->output;
    int64_t divisor = rule->flags & AVERAGE ? words[EXACT_COUNT] - words[EXACT_NANS] : 1;
    if (divisor == 0)
        return (uint64_t)output->nan;
    if (!(rule->flags & ROOT) || exact_special_sum(words, rule))
        return exact_round_sum(words, (uint64_t)divisor, rule);
    int64_t *digits = words + EXACT_DIGITS;
    int count = rule->state_words - EXACT_DIGITS;
    digits_carry(digits, count);
    digits[count] = 1;
    return round_ratio(long_of(digits, count, rule->exact_exponent), long_of(digits + count, 1, 0),
                       true, digits + count + 1, output->dtype);
}
#endif

#include "ops/reduction/classes/rounded.h"
