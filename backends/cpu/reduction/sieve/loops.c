/* Compiled once for each instruction set that has vectors: its Sieve, named SIEVE_SYMBOL. */
#define FOLD_LANE_BYTES 4 /* exponents are compared in the top halves of float64s */
#include "backends/cpu/vector.h"

#include "backends/cpu/prefetch.h"
#include "backends/cpu/reduction/sieve/sieve.h"
#include "backends/cpu/tuning.h"
#include "ops/math/exact.h"

enum {
    CHAINS = 4,
    COUNT_BITS = WIDE_LANES == 8   ? 5
                 : WIDE_LANES == 4 ? 6
                                   : 7, /* the terms of one sum */
    LEVEL_BITS = 52 - COUNT_BITS,
    MOST_LEVELS = 3,    /* in one pass */
    HIGHEST_TOP = 1000, /* above this, a level's constant could overflow */
    SQUARED_LIMIT = 400 /* beyond this exponent, elements are scaled before they are squared */
};

_Static_assert(SIEVE_TERMS == CHAINS * WIDE_LANES << COUNT_BITS &&
                   SIEVE_UNIT % (CHAINS * WIDE_LANES) == 0,
               "a level holds that many terms, and a pass takes whole turns");

/* What a pass adds: the numbers, or one of the two float64s that make up each one's square. */
typedef enum Part { NUMBERS, SQUARE_HEADS, SQUARE_TAILS } Part;

typedef struct Terms {
    const char *data;
    Dtype dtype; /* float32 or float64 */
    int64_t count;
} Terms;

/* Each term is at most 2^top in magnitude, and a multiple of 2^bottom. Unless it is 0, it is at
 * least 2^least. */
typedef struct Span {
    int top, least, bottom;
    bool is_finite, is_empty; /* the second says that all are 0 */
} Span;

INLINE Real term_at(Terms terms, int64_t number, Part part) {
    const Format format = format_of(terms.dtype);
    Real x = load_reals(terms.data + number * DTYPE_BYTES(terms.dtype), terms.dtype, &format);
    return part == NUMBERS ? x : part == SQUARE_HEADS ? x * x : fma_up(x, x, -(x * x));
}

/* Adding the largest integer carries 0 round to the top, and keeps the order of the others. */
INLINE Span survey_as(Terms terms) {
    const Format format = format_of(terms.dtype);
    const bool is_wide = format.bytes == 8;
    Key highest = count_of(0), lowest = count_of(INT32_MAX);
#pragma GCC unroll 2
    for (int64_t at = 0; at < terms.count * format.bytes; at += VECTOR_BYTES) {
        Key bits = load_keys(terms.data + at);
        bits = is_wide ? (Key)((Wide)bits & INT64_MAX) : bits & INT32_MAX;
        highest = key_max(highest, bits);
        lowest = key_min(lowest, is_wide ? (Key)wide_add((Wide)bits, wide_of(INT64_MAX))
                                         : key_add(bits, count_of(INT32_MAX)));
    }
    int32_t most = 0, fewest = INT32_MAX;
    for (int lane = is_wide; lane < KEY_LANES; lane += 1 + is_wide) {
        most = highest[lane] > most ? highest[lane] : most;
        fewest = lowest[lane] < fewest ? lowest[lane] : fewest;
    }
    int fraction_bits = format.precision - 1 - (is_wide ? 32 : 0);
    int top_field = most >> fraction_bits, least_field = (fewest & INT32_MAX) >> fraction_bits;
    int bottom = lowest_exponent(&format) + (int)larger(least_field - 1, 0);
    return (Span){top_field + 1 - format.bias, least_field ? least_field - format.bias : bottom,
                  bottom, top_field <= 2 * format.bias, fewest >= 0};
}

static Span survey(Terms terms) {
    return terms.dtype == DTYPE_FLOAT32
               ? survey_as((Terms){terms.data, DTYPE_FLOAT32, terms.count})
               : survey_as((Terms){terms.data, DTYPE_FLOAT64, terms.count});
}

/* Where a pass's sums go. */
typedef struct Target {
    int64_t *digits;
    int lowest;
    Real *rests; /* room for what a pass leaves */
} Target;

/* The exponent of a level's constant, for terms up to 2^top. */
INLINE int anchor_exponent(int top, int level) {
    return (int)larger(top + COUNT_BITS + 1 - level * LEVEL_BITS, -1022);
}

/* A level's sums stay in the binade of its constant, so their bits count its last places. */
INLINE void empty_level(Target target, const Real *sums, Real anchor, int exponent) {
    Wide lanes = wide_of(0);
    for (int chain = 0; chain < CHAINS; chain++)
        lanes += bits_of(sums[chain]) - bits_of(anchor);
    int64_t places = 0;
    for (int lane = 0; lane < WIDE_LANES; lane++)
        places += lanes[lane];
    int position = exponent - 52 - target.lowest;
    uint64_t magnitude = (uint64_t)larger(places, -places) >> smaller(larger(-position, 0), 63);
    digits_add(target.digits, (int)larger(position, 0), magnitude, places < 0);
}

/* With `leaves_rests`, what the last level does not keep is stored. Otherwise the span says that it
 * keeps everything. */
INLINE void pass_as(Target target, Terms terms, Part part, int top, int levels, bool leaves_rests) {
    Real anchors[MOST_LEVELS], sums[MOST_LEVELS][CHAINS];
    int splitting = levels - !leaves_rests;
    UNROLLED_LOOP
    for (int level = 0; level < levels; level++) {
        anchors[level] = real_of(1.5) * power_of_two(wide_of(anchor_exponent(top, level)));
        for (int chain = 0; chain < CHAINS; chain++)
            sums[level][chain] = anchors[level];
    }
    for (int64_t vector = 0; vector * WIDE_LANES < terms.count; vector += CHAINS) {
        UNROLLED_LOOP
        for (int chain = 0; chain < CHAINS; chain++) {
            int64_t number = (vector + chain) * WIDE_LANES, bytes = DTYPE_BYTES(terms.dtype);
            if (part != SQUARE_TAILS && chain * WIDE_LANES * bytes % CACHE_LINE_BYTES == 0)
                prefetch(terms.data, (number + SIEVE_TERMS) * bytes);
            Real x = term_at(terms, number, part);
            UNROLLED_LOOP
            for (int level = 0; level < levels; level++) {
                Real sum = level < splitting ? sums[level][chain] + x
                                             : fma_up(x, real_of(1), sums[level][chain]);
                x += subtract_aside(sums[level][chain], sum);
                sums[level][chain] = sum;
            }
            if (leaves_rests)
                target.rests[vector + chain] = x;
        }
    }
    UNROLLED_LOOP
    for (int level = 0; level < levels; level++)
        empty_level(target, sums[level], anchors[level], anchor_exponent(top, level));
}

/* Returns whether it left rests. */
INLINE bool pass_for(Target target, Terms terms, Part part, Span span) {
    int levels = (int)divide_up(span.top - span.bottom + 1, LEVEL_BITS);
    if (levels <= 1)
        pass_as(target, terms, part, span.top, 1, false);
    else if (levels == 2)
        pass_as(target, terms, part, span.top, 2, false);
    else if (levels == MOST_LEVELS)
        pass_as(target, terms, part, span.top, MOST_LEVELS, false);
    else
        pass_as(target, terms, part, span.top, MOST_LEVELS, true);
    return levels > MOST_LEVELS;
}

static bool pass(Target target, Terms terms, Part part, Span span) {
    Terms narrow = {terms.data, DTYPE_FLOAT32, terms.count};
    Terms wide = {terms.data, DTYPE_FLOAT64, terms.count};
    if (terms.dtype == DTYPE_FLOAT32)
        return part == NUMBERS ? pass_for(target, narrow, NUMBERS, span)
                               : pass_for(target, narrow, SQUARE_HEADS, span);
    return part == NUMBERS        ? pass_for(target, wide, NUMBERS, span)
           : part == SQUARE_HEADS ? pass_for(target, wide, SQUARE_HEADS, span)
                                  : pass_for(target, wide, SQUARE_TAILS, span);
}

static void sift(Target target, Terms terms, Part part, Span span) {
    while (!span.is_empty && pass(target, terms, part, span)) {
        terms = (Terms){(const char *)target.rests, DTYPE_FLOAT64, terms.count};
        part = NUMBERS;
        int bottom = span.bottom;
        span = survey(terms);
        span.bottom = (int)larger(span.bottom, bottom);
    }
}

static void add_terms(int64_t *digits, int lowest, const double *reals, int64_t count,
                      double *room) {
    Terms terms = {(const char *)reals, DTYPE_FLOAT64, count};
    Span span = survey(terms);
    span.bottom = (int)larger(span.bottom, lowest);
    sift((Target){digits, lowest, (Real *)room}, terms, NUMBERS, span);
}

/* ---- From elements to terms ---- */

INLINE void convert_as(Real *reals, Sifted elements, Dtype dtype, const Format *format, Wide kept,
                       Real filler) {
    for (int64_t i = 0; i < elements.count; i += WIDE_LANES) {
        Real x = load_reals(elements.data + i * DTYPE_BYTES(dtype), dtype, format);
        x = real_with_bits(bits_of(x) & kept);
        *reals++ = elements.mask
                       ? real_select(load_wides(elements.mask + i, 1, false) == 0, filler, x)
                       : x;
    }
}

static void convert(Real *reals, Sifted elements, const Rule *rule, double filler) {
    const Format *format = &rule->input;
    Wide kept = wide_of(rule->flags & ABSOLUTE ? INT64_MAX : -1);
    if (format->dtype == DTYPE_FLOAT32)
        convert_as(reals, elements, DTYPE_FLOAT32, format, kept, real_of(filler));
    else if (format->dtype == DTYPE_FLOAT64)
        convert_as(reals, elements, DTYPE_FLOAT64, format, kept, real_of(filler));
    else if (format->dtype == DTYPE_BFLOAT16)
        convert_as(reals, elements, DTYPE_BFLOAT16, format, kept, real_of(filler));
    else
        convert_as(reals, elements, format->dtype, format, kept, real_of(filler));
}

static void widen(double *reals, Sifted elements, const Rule *rule) {
    convert((Real *)reals, elements, rule, -REAL_INFINITY);
}

static double largest(const double *reals, int64_t count) {
    Real highest[CHAINS];
    Mask nans = wide_of(0);
    for (int chain = 0; chain < CHAINS; chain++)
        highest[chain] = real_of(-REAL_INFINITY);
    for (const Real *x = (const Real *)reals; count > 0; count -= (int64_t)CHAINS * WIDE_LANES)
        for (int chain = 0; chain < CHAINS; chain++, x++) {
            highest[chain] = real_max(*x, highest[chain]);
            nans |= is_nan(*x);
        }
    Real most = real_max(real_max(highest[0], highest[1]), real_max(highest[2], highest[3]));
    double result = most[0];
    for (int lane = 1; lane < WIDE_LANES; lane++)
        result = most[lane] > result ? most[lane] : result;
    return any_lane(nans) ? __builtin_nan("") : result;
}

/* Replaces what is not finite by 0, and counts it as a state's counters do. */
static void take_out_specials(Real *reals, int64_t count, int64_t *counters) {
    Wide nans = wide_of(0), infinities = wide_of(0), minus = wide_of(0);
    for (Real *x = reals; x < reals + count / WIDE_LANES; x++) {
        nans -= is_nan(*x);
        infinities -= real_abs(*x) == real_of(REAL_INFINITY);
        minus -= *x == real_of(-REAL_INFINITY);
        *x = real_select(is_finite(*x), *x, real_of(0));
    }
    for (int lane = 0; lane < WIDE_LANES; lane++) {
        counters[EXACT_NANS] += nans[lane];
        counters[EXACT_PLUS_INFINITIES] += infinities[lane] - minus[lane];
        counters[EXACT_MINUS_INFINITIES] += minus[lane];
    }
}

/* Squares near either end of float64's range would not be two float64s, so those elements are
 * scaled first. `reals` is room for that, and may be where the terms are. */
static void sift_squares(Target target, Terms terms, Span span, int precision, Real *reals) {
    if (span.top > SQUARED_LIMIT || span.bottom < -SQUARED_LIMIT) {
        int shift = (int)smaller(-span.top, 1000);
        for (int64_t i = 0; i < terms.count; i += WIDE_LANES)
            reals[i / WIDE_LANES] = term_at(terms, i, NUMBERS) * power_of_two(wide_of(shift));
        terms.data = (const char *)reals;
        target.lowest += 2 * shift;
        span = (Span){span.top + shift, span.least + shift, span.bottom + shift, true, false};
    }
    int head_bottom = (int)larger(2 * (int64_t)span.bottom, 2 * span.least - 52);
    sift(target, terms, SQUARE_HEADS, (Span){.top = 2 * span.top, .bottom = head_bottom});
    if (2 * precision > 53)
        sift(target, terms, SQUARE_TAILS,
             (Span){.top = 2 * span.top - 53, .bottom = 2 * span.bottom});
}

static bool add_moments(int64_t *words, Sifted elements, const Rule *rule, double *room) {
    const Format *format = &rule->input;
    const bool is_float = format->category == CATEGORY_FLOAT, has_sum = !(rule->flags & SQUARE);
    const bool has_squares = !has_sum || rule->second_number > EXACT_DIGITS;
    const Terms converted = {(const char *)room, DTYPE_FLOAT64, elements.count};
    Real *reals = (Real *)room, *rests = (Real *)(room + elements.count);
    int64_t counters[EXACT_DIGITS] = {0};
    Terms terms = {elements.data, format->dtype, elements.count};
    Span span = {.is_finite = false};
    if (is_float && format->bytes >= 4 && !elements.mask && !(rule->flags & ABSOLUTE))
        span = survey(terms);
    else {
        convert(reals, elements, rule, 0);
        span = survey(terms = converted);
    }
    if (!span.is_finite) {
        if (!is_float) /* an integer that a float64 cannot hold */
            return false;
        if (terms.data != converted.data)
            convert(reals, elements, rule, 0);
        take_out_specials(reals, elements.count, counters);
        span = survey(terms = converted);
    }
    int precision = is_float ? format->precision : 8 * format->bytes;
    span.bottom =
        (int)larger(larger(span.bottom, span.least + 1 - precision), lowest_exponent(format));
    if (span.top > HIGHEST_TOP || (span.top - span.bottom) * (1 + has_squares) > WIDEST_SIFTED)
        return false;
    words[EXACT_NANS] += counters[EXACT_NANS];
    words[EXACT_PLUS_INFINITIES] += counters[EXACT_PLUS_INFINITIES];
    words[EXACT_PLUS_INFINITIES + has_sum] += counters[EXACT_MINUS_INFINITIES];
    if (has_sum)
        sift((Target){words + EXACT_DIGITS, rule->exact_exponent, rests}, terms, NUMBERS, span);
    if (has_squares && !span.is_empty)
        sift_squares((Target){words + rule->second_number, square_exponent(rule), rests}, terms,
                     span, precision, reals);
    return true;
}

const Sieve SIEVE_SYMBOL = {add_moments, widen, largest, add_terms};
