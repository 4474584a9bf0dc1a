#include "steps.h"

#include "../dyadic.h"
#include "../input.h"

#include <math.h>
#include <stdlib.h>

#define WORDS(name, signed_zeros) .words = {#name, "propagate", "even", "steps", signed_zeros, 1}

static const Steps all_steps[] = {
    {WORDS(softmax, "equal"), .exponentiates = true},
    {WORDS(log_softmax, "equal"), .exponentiates = true, .takes_log = true},
    {WORDS(layer_norm, "ieee"), .centres = true},
    {WORDS(rms_norm, "ieee")},
};

const Steps *steps_at(size_t index) { return index < COUNT(all_steps) ? &all_steps[index] : NULL; }

const Reference *steps_find_reference(const char *computes) {
    return reference_find(all_steps, COUNT(all_steps), sizeof *all_steps, computes);
}

/* ---- float32 ---- */

static const Encoding *single_type(void) {
    static Encoding type;
    if (!type.size)
        encoding_init(&type, (DLDataType){kDLFloat, 32, 1});
    return &type;
}

static float single_of_bits(uint64_t bits) {
    float value;
    return memcpy(&value, &bits, sizeof value), value;
}

static uint32_t bits_of_single(float value) {
    uint32_t bits;
    return memcpy(&bits, &value, sizeof bits), bits;
}

float widen_to_single(const Encoding *type, uint64_t bits) {
    if (type->size == sizeof(float))
        return single_of_bits(bits);
    if (!encoding_is_finite(type, bits))
        return (float)encoding_value(type, bits);
    const Parts parts = encoding_parts(type, bits);
    const uint64_t unit_bits = (parts.negative ? UINT64_C(1) << 63 : 0) |
                               (uint64_t)(1023 + type->least_exponent + parts.shift) << 52;
    double unit;
    memcpy(&unit, &unit_bits, sizeof unit);
    return (float)((double)(int64_t)parts.magnitude * unit);
}

uint64_t round_single(const Encoding *type, float value) {
    if (isnan(value))
        return type->nan;
    if (type->size == sizeof(float))
        return bits_of_single(value);
    /* An infinity has the parts of 2^128, which rounds to one. */
    const Parts parts = encoding_parts(single_type(), bits_of_single(value));
    return encoding_round(type, parts.negative, parts.magnitude,
                          single_type()->least_exponent + parts.shift, false);
}

/* No exp or log of a float32 lies so near a tie that the errors of a long double could hide its
 * side. A double is quicker, and nearly always enough. */
float single_exp(float x) {
    const double value = exp((double)x);
    const float below = (float)(value * (1 - 0x1p-48));
    return below == (float)(value * (1 + 0x1p-48)) ? below : (float)expl(x);
}

static float single_log(float x) { return (float)logl(x); }

/* ---- Exact sums ---- */

/* Of finite values, or of their squares. */
static void add_exactly(const float *values, int64_t length, bool squares, Dyadic *sum) {
    const Encoding type = *single_type();
    const int power = squares ? 2 : 1;
    long_sum_clear(&sum->digits, power * encoding_greatest_shift(&type));
    for (int64_t i = 0; i < length; i++) {
        const Parts parts = encoding_parts(&type, bits_of_single(values[i]));
        long_sum_add(&sum->digits, parts.negative && !squares,
                     parts.magnitude * (squares ? parts.magnitude : 1),
                     (unsigned)(power * parts.shift));
    }
    dyadic_finish(sum, power * type.least_exponent);
}

/* The exact sum of finite values over `divisor`, rounded. */
static float rounded_quotient(const float *values, int64_t length, int64_t divisor) {
    Dyadic sum, below;
    add_exactly(values, length, false, &sum);
    dyadic_set(&below, (uint64_t)divisor, 0);
    return single_of_bits(dyadic_round_ratio(single_type(), &sum, &below, false));
}

/* The variance of a slice, or its mean of squares, as a fraction. */
typedef struct Moment {
    Dyadic numerator, denominator;
} Moment;

static void find_moment(const Steps *steps, const float *values, int64_t length, Moment *moment) {
    Dyadic count, sum, squares;
    dyadic_set(&count, (uint64_t)length, 0);
    add_exactly(values, steps->centres ? length : 0, false, &sum);
    add_exactly(values, length, true, &squares);
    dyadic_cross(&moment->numerator, &count, &squares, &sum, &sum);
    dyadic_multiply(&moment->denominator, &count, &count);
}

/* 1 / sqrt(moment + eps), rounded. */
static float scale_of(const Moment *moment, double eps) {
    int exponent = 0;
    const uint64_t significand = (uint64_t)(frexp(eps, &exponent) * 0x1p53);
    Dyadic one, minus_eps, total;
    dyadic_set(&one, 1, 0);
    dyadic_set(&minus_eps, significand, exponent - 53);
    minus_eps.leading.negative = true;
    dyadic_cross(&total, &moment->numerator, &one, &minus_eps, &moment->denominator);
    if (dyadic_is_zero(&total))
        return INFINITY;
    return single_of_bits(dyadic_round_ratio(single_type(), &moment->denominator, &total, true));
}

/* ---- The steps ---- */

static void fill(float *values, int64_t length, float value) {
    for (int64_t i = 0; i < length; i++)
        values[i] = value;
}

static void apply_exponentials(const Steps *steps, float *values, int64_t length, float *terms) {
    float greatest = -INFINITY;
    bool has_nan = false;
    for (int64_t i = 0; i < length; i++)
        if (values[i] > greatest || (values[i] == greatest && !signbit(values[i])))
            greatest = values[i];
    for (int64_t i = 0; i < length; i++) {
        values[i] -= greatest;
        terms[i] = single_exp(values[i]);
        has_nan |= isnan(terms[i]);
    }
    const float sum = has_nan ? NAN : rounded_quotient(terms, length, 1);
    const float logarithm = steps->takes_log ? single_log(sum) : 0;
    for (int64_t i = 0; i < length; i++)
        values[i] = steps->takes_log ? values[i] - logarithm : terms[i] / sum;
}

static void apply_scale(const Steps *steps, double eps, float *values, int64_t length) {
    bool has_nan = false, has_infinity = false;
    for (int64_t i = 0; i < length; i++) {
        has_nan |= isnan(values[i]);
        has_infinity |= isinf(values[i]) != 0;
    }
    if (has_nan || (has_infinity && steps->centres)) {
        fill(values, length, NAN);
        return;
    }
    float scale = 0;
    if (!has_infinity) {
        Moment moment;
        find_moment(steps, values, length, &moment);
        scale = scale_of(&moment, eps);
    }
    const float mean = steps->centres ? rounded_quotient(values, length, length) : 0;
    for (int64_t i = 0; i < length; i++)
        values[i] = (steps->centres ? values[i] - mean : values[i]) * scale;
}

void steps_apply(const Steps *steps, double eps, float *values, int64_t length) {
    if (!steps->exponentiates) {
        apply_scale(steps, eps, values, length);
        return;
    }
    float *terms = check_allocate(length, sizeof *terms);
    apply_exponentials(steps, values, length, terms);
    free(terms);
}

/* The bits of a float32, no greater than the r that eps 0 gives, below which the tie is to lie. The
 * tie just below that r needs the least eps, whose last place then moves r by about 2^-77. */
static uint64_t draw_above_tie(const Moment *moment, Random *random) {
    const uint64_t greatest = bits_of_single(scale_of(moment, 0));
    if (random_one_in(random, 12))
        return 1;
    const uint64_t steps_down =
        random_one_in(random, 3) ? (uint64_t)random_below(random, 1 << 25) : 0;
    return steps_down < greatest ? greatest - steps_down : greatest;
}

double steps_tying_eps(const Steps *steps, const float *values, int64_t length, Random *random) {
    for (int64_t i = 0; i < length; i++)
        if (!isfinite(values[i]))
            return 0;
    Moment moment;
    find_moment(steps, values, length, &moment);
    const Parts below = encoding_parts(single_type(), draw_above_tie(&moment, random) - 1);
    const uint64_t tie = (2 * below.magnitude) + 1;

    /* eps = 1 / tie^2 - moment. */
    Dyadic one, square, numerator, denominator;
    dyadic_set(&one, 1, 0);
    dyadic_set(&square, tie * tie, 2 * (single_type()->least_exponent + below.shift - 1));
    dyadic_cross(&numerator, &moment.denominator, &one, &moment.numerator, &square);
    dyadic_multiply(&denominator, &moment.denominator, &square);
    Encoding real;
    encoding_init(&real, (DLDataType){kDLFloat, 64, 1});
    const double eps =
        (double)encoding_value(&real, dyadic_round_ratio(&real, &numerator, &denominator, false));
    return random_one_in(random, 2) ? eps : nextafter(eps, random_one_in(random, 2) ? 0 : INFINITY);
}
