#include "data.h"

typedef struct Slice {
    const Encoding *type;
    Random *random;
    uint64_t *elements;
    int64_t length;
    int64_t position;
} Slice;

/* ---- Single elements ---- */

static uint64_t zero(const Slice *slice) {
    (void)slice;
    return 0;
}

static uint64_t any_sign(const Slice *slice) {
    return random_bits(slice->random) & slice->type->sign;
}

static uint64_t fraction_mask(const Encoding *type) {
    return (UINT64_C(1) << type->fraction_bits) - 1;
}

static uint64_t power_of_two(const Encoding *type, int exponent) {
    return encoding_round(type, false, 1, exponent, false);
}

/* Floats have a magnitude from 1/8 to 2. Integers keep to the middle half of their range. */
static uint64_t ordinary(const Slice *slice) {
    const Encoding *type = slice->type;
    const uint64_t bits = random_bits(slice->random);
    if (type->dtype.code == kDLBool)
        return bits & 1 ? bits >> 56 : 0; /* any non-zero byte is true */
    if (!type->is_float)
        return (type->lowest + (type->mask / 4) + (bits & type->mask / 2)) & type->mask;
    const uint64_t exponent =
        (type->one >> type->fraction_bits) - (bits >> type->fraction_bits & 3);
    return (bits & (type->sign | fraction_mask(type))) | exponent << type->fraction_bits;
}

static uint64_t any_finite(const Slice *slice) {
    const Encoding *type = slice->type;
    const uint64_t bits = random_bits(slice->random) & type->mask;
    return encoding_is_finite(type, bits) ? bits : bits ^ type->sign >> 1;
}

/* Quiet or signalling, of either sign, with the least, the greatest or any payload. */
static uint64_t any_nan(const Slice *slice) {
    const Encoding *type = slice->type;
    const uint64_t payloads[] = {type->nan, 1, fraction_mask(type),
                                 (random_bits(slice->random) & fraction_mask(type)) | 2};
    if (type->highest == type->largest)
        return any_sign(slice) | type->nan;
    return any_sign(slice) | type->highest | payloads[random_below(slice->random, 4)];
}

static uint64_t subnormal(const Slice *slice) {
    return random_bits(slice->random) & (slice->type->sign | fraction_mask(slice->type));
}

/* Long products of these stay in range: floats next to 1 or -1, and odd integers. */
static uint64_t factor(const Slice *slice) {
    const Encoding *type = slice->type;
    if (!type->is_float)
        return ordinary(slice) | 1;
    /* The spacing halves below 1, so these steps nearly cancel. Coarse types take few of them. */
    static const int64_t steps[] = {1, -2, 2, -4};
    const bool is_exact = type->size < 4 && !random_one_in(slice->random, 1 + (slice->length / 16));
    return any_sign(slice) |
           (type->one + (uint64_t)(is_exact ? 0 : steps[random_below(slice->random, 4)]));
}

/* The significant bits of the result that a tie is made for. Float8 results have a wider type. */
static int tie_precision(const Slice *slice) {
    static const int wider[] = {24, 24, 11, 8};
    return slice->type->size == 1 ? wider[random_below(slice->random, 4)]
                                  : slice->type->fraction_bits + 1;
}

/* ---- Ways to fill a slice ---- */

static void fill_with(const Slice *slice, uint64_t (*draw)(const Slice *)) {
    for (int64_t i = 0; i < slice->length; i++)
        slice->elements[i] = draw(slice);
}

static void fill_from(const Slice *slice, const uint64_t *choices, int64_t count) {
    for (int64_t i = 0; i < slice->length; i++)
        slice->elements[i] = choices[random_below(slice->random, count)];
}

static uint64_t *anywhere(const Slice *slice) {
    return &slice->elements[random_below(slice->random, slice->length)];
}

static uint64_t *marked(const Slice *slice) { return &slice->elements[slice->position]; }

static void swap(uint64_t *a, uint64_t *b) {
    const uint64_t held = *a;
    *a = *b;
    *b = held;
}

/* Hides up to `count` terms among pairs that cancel, so that the terms alone make the exact sum and
 * no fixed precision finds it. The last term goes to the marked position. */
static void hide_terms(const Slice *slice, const uint64_t *terms, int64_t count,
                       uint64_t (*draw)(const Slice *)) {
    uint64_t *elements = slice->elements;
    if (count > slice->length)
        count = slice->length;
    const int64_t others = slice->length - count;
    elements[others / 2] = 0; /* the odd one out, if there is one */
    for (int64_t i = 0; i < others / 2; i++) {
        elements[i] = draw(slice);
        elements[others - 1 - i] = elements[i] ^ slice->type->sign;
    }
    for (int64_t i = 0; i < count; i++) {
        elements[others + i] = terms[i];
        swap(&elements[others + i], i == count - 1
                                        ? marked(slice)
                                        : &elements[random_below(slice->random, others + i + 1)]);
    }
}

/* ---- Patterns ---- */

static void fill_ordinary(const Slice *slice) { fill_with(slice, ordinary); }

static void fill_whole_numbers(const Slice *slice) {
    uint64_t numbers[7];
    for (int i = 0; i < 7; i++)
        numbers[i] = encoding_from_double(slice->type, i - 3);
    fill_from(slice, numbers, 7);
}

static void fill_full_range(const Slice *slice) { fill_with(slice, any_finite); }

/* Values beyond the ordinary ones: a greatest at `position`, and a least as far from the end. */
static void plant_peaks(const Slice *slice, int64_t position) {
    const Encoding *type = slice->type;
    slice->elements[slice->length - 1 - position] =
        type->is_float ? power_of_two(type, 2) | type->sign : type->lowest;
    slice->elements[position] = type->is_float ? power_of_two(type, 2) : type->highest;
}

static void fill_peak(const Slice *slice) {
    if (slice->type->dtype.code == kDLBool) /* two values leave room for only one pattern of peak */
        fill_from(slice, &(uint64_t){random_one_in(slice->random, 2)}, 1);
    else
        fill_ordinary(slice);
    plant_peaks(slice, slice->position);
}

static void fill_tied_peaks(const Slice *slice) {
    fill_peak(slice);
    plant_peaks(slice, random_below(slice->random, slice->length));
    if (random_one_in(slice->random, 2))
        plant_peaks(slice, (slice->position + 1) % slice->length);
}

/* A kernel's accumulator starts at one of these values, and must still see them as elements. */
static void fill_limit(const Slice *slice, uint64_t limit) {
    fill_from(slice, &limit, 1);
    if (slice->type->is_float && random_one_in(slice->random, 2))
        slice->elements[0] = slice->elements[slice->length - 1] = any_nan(slice);
}

static void fill_lowest(const Slice *slice) { fill_limit(slice, slice->type->lowest); }

static void fill_highest(const Slice *slice) { fill_limit(slice, slice->type->highest); }

static void fill_factors(const Slice *slice) { fill_with(slice, factor); }

/* One zero among other values, or the reverse. */
static void fill_odd_one_out(const Slice *slice) {
    const bool among_zeros = random_one_in(slice->random, 2);
    fill_with(slice, among_zeros ? zero : factor);
    *marked(slice) = among_zeros ? factor(slice) : 0;
}

static void fill_one_nan(const Slice *slice) {
    fill_ordinary(slice);
    *marked(slice) = any_nan(slice);
}

static void fill_many_nans(const Slice *slice) {
    const int64_t odds = random_one_in(slice->random, 2) ? 2 : 1 + (slice->length / 3);
    for (int64_t i = 0; i < slice->length; i++)
        slice->elements[i] = random_one_in(slice->random, odds) ? any_nan(slice) : ordinary(slice);
}

static void fill_all_nan(const Slice *slice) { fill_with(slice, any_nan); }

static void fill_one_number(const Slice *slice) {
    fill_all_nan(slice);
    *marked(slice) = random_one_in(slice->random, 4) ? any_sign(slice) | slice->type->highest
                                                     : any_finite(slice);
}

static void fill_infinities(const Slice *slice) {
    fill_with(slice, random_one_in(slice->random, 2) ? ordinary : any_finite);
    if (random_one_in(slice->random, 2))
        *anywhere(slice) = any_sign(slice) | slice->type->highest;
    if (random_one_in(slice->random, 4))
        *anywhere(slice) = any_nan(slice);
    *marked(slice) = any_sign(slice) | slice->type->highest;
}

/* Zeros of one sign, alone or among numbers of one sign, and usually one zero of the other. */
static void fill_zeros(const Slice *slice) {
    const uint64_t choices[] = {any_sign(slice), ordinary(slice)};
    fill_from(slice, choices, 1 + random_below(slice->random, 2));
    if (!random_one_in(slice->random, 4))
        *marked(slice) = choices[0] ^ slice->type->sign;
}

/* A lone smallest subnormal makes a mean that underflows to a signed zero. */
static void fill_subnormals(const Slice *slice) {
    if (random_one_in(slice->random, 2))
        fill_with(slice, subnormal);
    else
        hide_terms(slice, &(uint64_t){any_sign(slice) | 1}, 1, subnormal);
}

/* The sum of four uniform numbers, with enough bits that the small ones fill their significands. */
static uint64_t normal(const Slice *slice) {
    uint64_t sum = 0;
    for (int i = 0; i < 4; i++)
        sum += random_bits(slice->random) >> 2;
    const bool negative = sum >> 63;
    const uint64_t magnitude = (negative ? ~sum : sum) ^ (uint64_t)INT64_MAX;
    return encoding_round(slice->type, negative, magnitude, -61, false);
}

static void fill_normal(const Slice *slice) { fill_with(slice, normal); }

static void fill_few_tiny(const Slice *slice) {
    uint64_t terms[3];
    for (int i = 0; i < 3; i++)
        terms[i] = subnormal(slice) | (uint64_t)i << slice->type->fraction_bits;
    hide_terms(slice, terms, 3, normal);
}

static void fill_cancellation(const Slice *slice) {
    const uint64_t rest = random_one_in(slice->random, 3) ? any_sign(slice) : ordinary(slice);
    hide_terms(slice, &rest, 1, random_one_in(slice->random, 2) ? ordinary : any_finite);
}

/* A number, half of its last place, and then as a third term the smallest subnormal. The number is
 * large enough that even float16 can tell those two apart. */
static void fill_tie(const Slice *slice, int64_t term_count, uint64_t (*draw)(const Slice *)) {
    const Encoding *type = slice->type;
    const int exponent = (int)random_below(slice->random, type->highest == type->largest ? 8 : 14);
    const uint64_t number = power_of_two(type, exponent) | subnormal(slice);
    const uint64_t half = power_of_two(type, exponent - tie_precision(slice)) | any_sign(slice);
    const uint64_t terms[] = {number, half, any_sign(slice) | 1};
    hide_terms(slice, terms, term_count, draw);
}

static void fill_exact_tie(const Slice *slice) {
    fill_tie(slice, 2, random_one_in(slice->random, 2) ? ordinary : any_finite);
}

static void fill_near_tie(const Slice *slice) {
    fill_tie(slice, 3, random_one_in(slice->random, 2) ? ordinary : any_finite);
}

/* Two adjacent values in turn: the mean of an even number of them is a tie. */
static void fill_neighbours(const Slice *slice) {
    const uint64_t first = any_finite(slice);
    const uint64_t second = first & ~slice->type->sign ? first - 1 : first + 1;
    for (int64_t i = 0; i < slice->length; i++)
        slice->elements[i] = i % 2 ? second : first;
}

/* Partial sums overflow. The result is finite, too large, on the edge between the two, or an
 * infinity of the sign that the partial sums do not have. */
static void fill_overflow(const Slice *slice) {
    const Encoding *type = slice->type;
    const uint64_t largest = any_sign(slice) | type->largest;
    const int64_t variant = random_below(slice->random, 4);
    if (variant == 0) {
        for (int64_t i = 0; i < slice->length; i++)
            slice->elements[i] = i < slice->length / 2 ? largest : largest ^ type->sign;
        *marked(slice) = ordinary(slice);
    } else if (variant == 1) {
        const int bias = (int)(type->one >> type->fraction_bits);
        const uint64_t half = power_of_two(type, bias - type->fraction_bits - 1);
        const uint64_t terms[] = {largest, half | (largest & type->sign), any_sign(slice) | 1};
        hide_terms(slice, terms, random_one_in(slice->random, 2) ? 2 : 3, ordinary);
    } else {
        fill_from(slice, &largest, 1);
        if (variant == 2)
            *marked(slice) = (~largest & type->sign) | type->highest;
    }
}

/* Among zeros, so that it is a tie for the sum of magnitudes too. */
static void fill_magnitudes_tie(const Slice *slice) {
    fill_tie(slice, 2 + random_below(slice->random, 2), zero);
}

/* The squares add up to 1 + 2^-p, or if `under_root` to (1 + 2^-p)^2, times a power of 4, and
 * sometimes a trifle more. Where there is room each term comes four times, twice negated: the mean
 * is then 0, and if the length is a power of 4, variance and deviation have the tie too. */
static void fill_squares(const Slice *slice, bool under_root) {
    enum { SCALE = 4, MOST_TERMS = 5, COPIES = 4 };
    const Encoding *type = slice->type;
    const int precision = tie_precision(slice);
    const int gap = precision - under_root;
    uint64_t terms[MOST_TERMS * COPIES] = {power_of_two(type, SCALE)};
    int64_t count = 1;
    for (int i = 0; i <= gap % 2; i++) /* an odd power of two takes two squares */
        terms[count++] = power_of_two(type, SCALE - ((gap + 1) / 2));
    if (under_root)
        terms[count++] = power_of_two(type, SCALE - precision);
    terms[count++] = random_one_in(slice->random, 2);
    const int64_t total = slice->length >= count * COPIES ? count * COPIES : count;
    for (int64_t i = count; i < total; i++)
        terms[i] = terms[i - count] ^ type->sign;
    hide_terms(slice, terms, total, zero);
}

static void fill_squares_tie(const Slice *slice) { fill_squares(slice, false); }

static void fill_root_tie(const Slice *slice) { fill_squares(slice, true); }

/* 1.5 times an odd significand, among powers of two that cancel. Half of the time it is moved off
 * the tie by (1 + ulp)(1 - ulp). */
static void fill_product_tie(const Slice *slice) {
    const Encoding *type = slice->type;
    const uint64_t doubling = UINT64_C(1) << type->fraction_bits;
    const uint64_t terms[] = {type->one + (doubling / 2),
                              type->one +
                                  ((random_bits(slice->random) & fraction_mask(type) / 4) | 1),
                              type->one + 1, type->one - 2};
    const int64_t count = random_one_in(slice->random, 2) ? 2 : 4;
    hide_terms(slice, terms, count, zero);
    uint64_t step = doubling;
    for (int64_t i = 0; i < slice->length; i++) {
        if (slice->elements[i] & ~type->sign)
            continue;
        slice->elements[i] = any_sign(slice) | (type->one + step);
        step = 0 - step;
    }
}

static const struct {
    const char *name;
    void (*fill)(const Slice *slice);
} patterns[] = {
    [DATA_ORDINARY] = {"ordinary", fill_ordinary},
    [DATA_WHOLE_NUMBERS] = {"whole numbers", fill_whole_numbers},
    [DATA_FULL_RANGE] = {"full range", fill_full_range},
    [DATA_PEAK] = {"one peak", fill_peak},
    [DATA_TIED_PEAKS] = {"tied peaks", fill_tied_peaks},
    [DATA_LOWEST] = {"lowest value", fill_lowest},
    [DATA_HIGHEST] = {"highest value", fill_highest},
    [DATA_FACTORS] = {"factors", fill_factors},
    [DATA_ODD_ONE_OUT] = {"odd one out", fill_odd_one_out},
    [DATA_ONE_NAN] = {"one NaN", fill_one_nan},
    [DATA_MANY_NANS] = {"many NaNs", fill_many_nans},
    [DATA_ALL_NAN] = {"all NaN", fill_all_nan},
    [DATA_ONE_NUMBER] = {"one number among NaNs", fill_one_number},
    [DATA_INFINITIES] = {"infinities", fill_infinities},
    [DATA_ZEROS] = {"signed zeros", fill_zeros},
    [DATA_SUBNORMALS] = {"subnormals", fill_subnormals},
    [DATA_CANCELLATION] = {"cancellation", fill_cancellation},
    [DATA_EXACT_TIE] = {"exact tie", fill_exact_tie},
    [DATA_NEAR_TIE] = {"near tie", fill_near_tie},
    [DATA_NEIGHBOURS] = {"neighbouring values", fill_neighbours},
    [DATA_OVERFLOW] = {"overflow", fill_overflow},
    [DATA_MAGNITUDES_TIE] = {"tie of magnitudes", fill_magnitudes_tie},
    [DATA_SQUARES_TIE] = {"tie of squares", fill_squares_tie},
    [DATA_ROOT_TIE] = {"tie of a root", fill_root_tie},
    [DATA_PRODUCT_TIE] = {"tie of a product", fill_product_tie},
    [DATA_MIXED] = {"mixed", NULL},
    [DATA_HARD] = {"hard", NULL},
    [DATA_RARELY_HARD] = {"rarely hard", NULL},
    [DATA_NORMAL] = {"normal", fill_normal},
    [DATA_FEW_TINY] = {"a few tiny elements", fill_few_tiny},
    [DATA_PAIRS] = {"special", NULL},
    [DATA_EVERY_VALUE] = {"exhaustive", NULL},
    [DATA_PAST_32_BITS] = {"late peak", NULL},
};

const char *pattern_name(Pattern pattern) { return patterns[pattern].name; }

int pattern_count(const Encoding *encoding) {
    return encoding->is_float ? DATA_MIXED : DATA_ONE_NAN;
}

static Pattern hard_pattern(const Encoding *encoding, Random *random) {
    static const Pattern floats[] = {DATA_NEAR_TIE,   DATA_NEAR_TIE,       DATA_EXACT_TIE,
                                     DATA_NEIGHBOURS, DATA_MAGNITUDES_TIE, DATA_SQUARES_TIE,
                                     DATA_ROOT_TIE,   DATA_PRODUCT_TIE};
    static const Pattern integers[] = {DATA_FULL_RANGE, DATA_FACTORS, DATA_TIED_PEAKS,
                                       DATA_HIGHEST};
    return encoding->is_float ? floats[random_below(random, sizeof floats / sizeof *floats)]
                              : integers[random_below(random, sizeof integers / sizeof *integers)];
}

Pattern pattern_choose(const Encoding *encoding, Pattern pattern, Random *random) {
    if (pattern == DATA_MIXED)
        return (Pattern)random_below(random, pattern_count(encoding));
    if (pattern == DATA_RARELY_HARD && !random_one_in(random, 7))
        return DATA_ORDINARY;
    return pattern == DATA_RARELY_HARD || pattern == DATA_HARD ? hard_pattern(encoding, random)
                                                               : pattern;
}

Pattern data_fill(const Encoding *encoding, Pattern pattern, Random *random, uint64_t *slice,
                  int64_t length, int64_t position) {
    pattern = pattern_choose(encoding, pattern, random);
    patterns[pattern].fill(&(Slice){encoding, random, slice, length, position});
    return pattern;
}

uint64_t data_draw(const Encoding *encoding, const Specials *specials, int64_t odds,
                   Random *random) {
    return random_one_in(random, odds) ? specials->values[random_below(random, specials->count)]
                                       : ordinary(&(Slice){.type = encoding, .random = random});
}
