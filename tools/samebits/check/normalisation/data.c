/* The elements of one slice. */
#include "normalisation.h"

#include <math.h>

const char *slice_data_name(SliceData data) {
    static const char *const names[SLICE_DATA_COUNT] = {[SLICE_TIE] = "tied",
                                                        [SLICE_BROKEN_TIE] = "nearly tied",
                                                        [SLICE_WIDE_RANGE] = "wide-ranging",
                                                        [SLICE_NORMAL] = "normal",
                                                        [SLICE_FAR_APART] = "far apart",
                                                        [SLICE_RISING] = "rising",
                                                        [SLICE_LARGE_MEAN] = "large-mean",
                                                        [SLICE_OUTLIER_FIRST] = "outlier-first",
                                                        [SLICE_CONSTANT] = "constant",
                                                        [SLICE_NEARLY_CONSTANT] = "nearly constant",
                                                        [SLICE_HUGE] = "huge",
                                                        [SLICE_HUGE_POWERS] = "huge powers-of-two",
                                                        [SLICE_TINY] = "tiny",
                                                        [SLICE_SUBNORMALS] = "subnormal",
                                                        [SLICE_ANY_FINITE] = "any finite",
                                                        [SLICE_ZEROS] = "signed zero",
                                                        [SLICE_HALF_MINUS_INFINITY] = "half -inf",
                                                        [SLICE_ONLY_MINUS_INFINITY] = "only -inf",
                                                        [SLICE_INFINITIES] = "partly infinite",
                                                        [SLICE_ONE_NAN] = "one-NaN",
                                                        [SLICE_ONLY_NAN] = "only NaN",
                                                        [SLICE_MIXED] = "mixed",
                                                        [SLICE_RARELY_HARD] = "rarely hard"};
    return names[data];
}

typedef struct Slice {
    const Encoding *type;
    uint64_t *elements;
    int64_t length;
    Random *random;
} Slice;

/* ---- Single elements ---- */

/* Bell-shaped, with a spread of about 1, and never beyond 4. */
static float draw_normal(Random *random) {
    const uint64_t bits = random_bits(random), mask = (1 << 21) - 1;
    const int64_t sum = (int64_t)((bits & mask) + (bits >> 21 & mask) + (bits >> 42 & mask));
    return (float)((double)(sum - (3 << 20)) * 0x1.0123456789p-20);
}

static uint64_t draw_sign(const Slice *slice) {
    return random_bits(slice->random) & slice->type->sign;
}

/* Of either sign, with bits for its magnitude from `least` to `most`. */
static uint64_t draw_between(const Slice *slice, uint64_t least, uint64_t most) {
    return draw_sign(slice) |
           (least + (uint64_t)random_below(slice->random, (int64_t)(most - least + 1)));
}

/* The bits of 2^exponent, or of the finite number that is nearest. */
static uint64_t power_bits(const Encoding *type, int exponent) {
    const uint64_t bits = encoding_round(type, false, 1, exponent, false);
    if (bits == 0)
        return 1;
    return bits < type->largest ? bits : type->largest;
}

static uint64_t draw_nan(const Slice *slice) {
    return draw_between(slice, slice->type->highest + 1, slice->type->sign - 1);
}

uint64_t slice_data_draw_factor(const Encoding *type, const Specials *specials, bool may_be_special,
                                Random *random) {
    if (may_be_special && random_one_in(random, 24))
        return specials->values[random_below(random, specials->count)];
    return round_single(type, draw_normal(random));
}

/* ---- Whole slices ---- */

void shuffle_elements(uint64_t *elements, int64_t length, Random *random) {
    for (int64_t i = 1; i < length; i++) {
        const int64_t other = random_below(random, i + 1);
        const uint64_t moved = elements[other];
        elements[other] = elements[i];
        elements[i] = moved;
    }
}

static float value_at(const Slice *slice, int64_t index) {
    return widen_to_single(slice->type, slice->elements[index]);
}

/* The ends are where loops are most often wrong. */
static uint64_t *telling_place(const Slice *slice) {
    const int64_t places[] = {0, slice->length - 1, random_below(slice->random, slice->length)};
    return &slice->elements[places[random_below(slice->random, 3)]];
}

static void fill_normal(const Slice *slice, float mean, float spread) {
    for (int64_t i = 0; i < slice->length; i++)
        slice->elements[i] =
            round_single(slice->type, mean + (spread * draw_normal(slice->random)));
}

static void fill_between(const Slice *slice, uint64_t least, uint64_t most) {
    for (int64_t i = 0; i < slice->length; i++)
        slice->elements[i] = draw_between(slice, least, most);
}

static void fill_constant(const Slice *slice, uint64_t bits) {
    for (int64_t i = 0; i < slice->length; i++)
        slice->elements[i] = bits;
}

/* Whole numbers that are easy to add, and a few more that take the mean to halfway between two
 * float32 numbers. The last element is zero, or tiny. */
static void tie_the_mean(const Slice *slice, bool is_broken) {
    const Encoding *type = slice->type;
    const int64_t pieces = (24 / (type->fraction_bits + 1)) + 2;
    const int64_t first_piece = slice->length > pieces + 1 ? slice->length - pieces - 1 : 0;
    const float sign = random_one_in(slice->random, 2) ? -1 : 1;
    double sum = 0;
    for (int64_t i = 0; i < first_piece; i++) {
        const float value = sign * rintf(0x1p10F * (6 + draw_normal(slice->random)));
        slice->elements[i] = round_single(type, value);
        sum += value_at(slice, i);
    }
    const float mean = first_piece ? (float)(sum / (double)slice->length) : sign * 1001;
    const float neighbour = nextafterf(mean, random_one_in(slice->random, 2) ? 0 : 2 * mean);
    double missing = (((double)mean + neighbour) / 2 * (double)slice->length) - sum;
    for (int64_t i = first_piece; i < slice->length; i++) {
        slice->elements[i] = encoding_from_double(type, missing);
        missing -= value_at(slice, i);
    }
    if (is_broken)
        slice->elements[slice->length - 1] = draw_between(slice, 1, power_bits(type, -70));
}

/* Pairs that cancel, beside zeros and one or two small numbers, whose results show the mean. */
static void cancel_the_sum(const Slice *slice) {
    const Encoding *type = slice->type;
    fill_normal(slice, 0, 1);
    const uint64_t least = power_bits(type, -30), most = power_bits(type, 70);
    for (int64_t i = 1; i + 1 < slice->length; i += 2) {
        slice->elements[i] =
            i > 1 && random_one_in(slice->random, 8) ? 0 : draw_between(slice, least, most);
        slice->elements[i + 1] = slice->elements[i] ^ type->sign;
    }
}

/* Sums of exponentials are counted in units of 2^-100. */
static Uint128 exponential_units(const Encoding *type, uint64_t bits) {
    return (Uint128)((double)single_exp(widen_to_single(type, bits)) * 0x1p100);
}

/* The greatest element that is not positive and whose exponential is at most `units`. */
static uint64_t element_below(const Encoding *type, Uint128 units) {
    uint64_t too_great = type->sign, fitting = type->lowest;
    while (fitting - too_great > 1) {
        const uint64_t middle = too_great + ((fitting - too_great) / 2);
        *(exponential_units(type, middle) <= units ? &fitting : &too_great) = middle;
    }
    return fitting;
}

/* The maximum is 0. Each of the last elements closes as much as it can of the gap between the sum
 * of the exponentials and the next tie, to about 2^-70 of the sum. The very last may overshoot. */
static void approach_tied_sum(const Slice *slice) {
    const Encoding *type = slice->type;
    const int64_t closing = slice->length / 2 < 32 ? slice->length / 2 : 32;
    fill_normal(slice, -4, 1);
    slice->elements[0] = 0;
    Uint128 sum = 0;
    for (int64_t i = 0; i < slice->length - closing; i++)
        sum += exponential_units(type, slice->elements[i]);
    const Uint128 last_place = (Uint128)1 << (ilogb((double)sum) - 23);
    Uint128 gap = last_place - ((sum + (last_place / 2)) % last_place);
    const bool overshoots = random_one_in(slice->random, 2);
    for (int64_t i = slice->length - closing; i < slice->length; i++) {
        if (gap == 0) {
            slice->elements[i] = type->lowest;
            continue;
        }
        slice->elements[i] = element_below(type, gap);
        const bool is_last = i == slice->length - 1 || gap < sum >> 70;
        slice->elements[i] -= is_last && overshoots;
        gap = is_last ? 0 : gap - exponential_units(type, slice->elements[i]);
    }
}

/* 1 plus an exponential from 1/2 to 1 whose last bit is set is a tie. The other elements add
 * nothing, or next to nothing. */
static void tie_the_sum(const Slice *slice, bool is_broken) {
    const Encoding *type = slice->type;
    fill_normal(slice, is_broken ? -90 : -120, 3);
    slice->elements[0] = 0;
    for (bool is_tied = slice->length < 2; !is_tied;) {
        slice->elements[1] =
            type->sign | draw_between(slice, power_bits(type, -4), power_bits(type, -1));
        is_tied = (int32_t)(single_exp(value_at(slice, 1)) * 0x1p24F) % 2 == 1;
    }
}

static void fill_hard(SliceData data, const Steps *steps, const Slice *slice) {
    if (data == SLICE_WIDE_RANGE)
        (steps->exponentiates ? approach_tied_sum : cancel_the_sum)(slice);
    else
        (steps->exponentiates ? tie_the_sum : tie_the_mean)(slice, data == SLICE_BROKEN_TIE);
    shuffle_elements(slice->elements, slice->length, slice->random);
}

/* The first half, the second, or any. */
static void fill_half_minus_infinity(const Slice *slice) {
    const int64_t half = random_below(slice->random, 3);
    fill_normal(slice, 0, 2);
    for (int64_t i = 0; i < slice->length; i++)
        if (half == 2 ? random_one_in(slice->random, 2) : 2 * i / slice->length == half)
            slice->elements[i] = slice->type->lowest;
}

static void fill_rising(const Slice *slice) {
    const float step = (random_one_in(slice->random, 2) ? 8.0F : 120.0F) / (float)slice->length;
    for (int64_t i = 0; i < slice->length; i++)
        slice->elements[i] = round_single(slice->type, step * (float)i);
}

/* The elements lie a few last places from the mean. */
static void fill_large_mean(const Slice *slice) {
    const uint64_t mean =
        draw_between(slice, power_bits(slice->type, 8), power_bits(slice->type, 40) - 4);
    for (int64_t i = 0; i < slice->length; i++)
        slice->elements[i] = mean + (uint64_t)random_below(slice->random, 4);
}

void slice_data_fill(SliceData data, const Steps *steps, const Encoding *type, uint64_t *elements,
                     int64_t length, Random *random) {
    const Slice *slice = &(Slice){type, elements, length, random};
    const uint64_t binade = UINT64_C(1) << type->fraction_bits;
    switch (data) {
    case SLICE_TIE:
    case SLICE_BROKEN_TIE:
    case SLICE_WIDE_RANGE:
        fill_hard(data, steps, slice);
        break;
    case SLICE_FAR_APART: /* many exponentials are subnormal, or 0 */
        fill_normal(slice, 0, 35);
        break;
    case SLICE_RISING:
        fill_rising(slice);
        break;
    case SLICE_LARGE_MEAN:
        fill_large_mean(slice);
        break;
    case SLICE_OUTLIER_FIRST:
        fill_normal(slice, 0, 1);
        elements[0] = draw_between(slice, power_bits(type, 6), power_bits(type, 50));
        break;
    case SLICE_CONSTANT:
    case SLICE_NEARLY_CONSTANT:
        fill_constant(slice, draw_between(slice, 0, type->largest));
        *telling_place(slice) ^= data == SLICE_NEARLY_CONSTANT;
        break;
    case SLICE_HUGE: /* squares overflow, and so may differences */
        fill_between(slice, type->highest - (binade << random_below(random, 5)), type->largest);
        break;
    case SLICE_HUGE_POWERS: /* their mean of squares and an eps can add up to 2^300 exactly */
        fill_between(slice, type->highest - binade, type->highest - binade);
        break;
    case SLICE_TINY: /* squares underflow */
        fill_between(slice, binade, 8 * binade);
        break;
    case SLICE_SUBNORMALS:
        fill_between(slice, 0, binade >> random_below(random, type->fraction_bits));
        break;
    case SLICE_ANY_FINITE:
        fill_between(slice, 0, type->largest);
        break;
    case SLICE_ZEROS:
        fill_between(slice, 0, 0);
        if (random_one_in(random, 2))
            fill_constant(slice, type->sign);
        if (random_one_in(random, 3)) /* then the mean underflows */
            *telling_place(slice) |= 1;
        break;
    case SLICE_HALF_MINUS_INFINITY:
        fill_half_minus_infinity(slice);
        break;
    case SLICE_ONLY_MINUS_INFINITY:
        fill_constant(slice, type->lowest);
        break;
    case SLICE_INFINITIES:
        fill_normal(slice, 0, 1);
        for (int64_t count = random_below(random, 2); count < 2; count++)
            *telling_place(slice) = draw_between(slice, type->highest, type->highest);
        break;
    case SLICE_ONE_NAN:
        fill_normal(slice, 0, 1);
        if (random_one_in(random, 3)) /* an infinity must not hide it */
            *telling_place(slice) = draw_between(slice, type->highest, type->highest);
        *telling_place(slice) = draw_nan(slice);
        break;
    case SLICE_ONLY_NAN:
        fill_constant(slice, draw_nan(slice));
        break;
    default:
        fill_normal(slice, 0.25F, 2);
    }
}
