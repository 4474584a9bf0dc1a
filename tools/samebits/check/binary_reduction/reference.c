/* Reductions of two inputs, in integer arithmetic. */
#include "../dyadic.h"
#include "binary_reduction.h"

#include <math.h>

static Parts parts_of(const Encoding *type, uint64_t bits) {
    return encoding_parts(type, type->dtype.code == kDLBool ? bits != 0 : bits);
}

static Answer wrapping_dot(const Question *question, const PairedSlice *slice) {
    uint64_t sum = 0;
    for (int i = 0; i < slice->term_count; i++)
        sum += slice->terms[i];
    for (int64_t i = 0; i < slice->length; i++) {
        const Parts a = parts_of(slice->types[0], slice->elements[0][i]);
        const Parts b = parts_of(slice->types[1], slice->elements[1][i]);
        const uint64_t product = a.magnitude * b.magnitude;
        sum += a.negative != b.negative ? 0 - product : product;
    }
    return answer_of(sum & question->output->mask);
}

/* What a sum has met beside finite numbers, as a bit set. Both infinities together are NaN. */
enum { PLUS_INFINITY = 1, MINUS_INFINITY = 2, NOT_A_NUMBER = 3 };

static unsigned infinity_of(bool negative) { return negative ? MINUS_INFINITY : PLUS_INFINITY; }

/* The sum counts in units of 2^unit. Each of these two returns what it met. */
static unsigned add_products(LongSum *sum, int unit, const PairedSlice *slice) {
    const Encoding first = *slice->types[0], second = *slice->types[1];
    const int least_shift = first.least_exponent + second.least_exponent - unit;
    unsigned met = 0;
    for (int64_t i = 0; i < slice->length; i++) {
        const uint64_t x = slice->elements[0][i], y = slice->elements[1][i];
        const Parts a = parts_of(&first, x), b = parts_of(&second, y);
        const bool negative = a.negative != b.negative;
        const Uint128 product = (Uint128)a.magnitude * b.magnitude;
        if (!encoding_is_finite(&first, x) || !encoding_is_finite(&second, y)) {
            met |= product == 0 ? NOT_A_NUMBER : infinity_of(negative);
            continue;
        }
        const unsigned shift = (unsigned)(least_shift + a.shift + b.shift);
        long_sum_add(sum, negative, (uint64_t)product, shift);
        if (product >> 64)
            long_sum_add(sum, negative, (uint64_t)(product >> 64), shift + 64);
    }
    return met;
}

static unsigned add_terms(LongSum *sum, int unit, const PairedSlice *slice, const Encoding *type) {
    unsigned met = 0;
    for (int i = 0; i < slice->term_count; i++) {
        const Parts term = encoding_parts(type, slice->terms[i]);
        if (encoding_is_finite(type, slice->terms[i]))
            long_sum_add(sum, term.negative, term.magnitude,
                         (unsigned)(type->least_exponent + term.shift - unit));
        else
            met |=
                encoding_is_nan(type, slice->terms[i]) ? NOT_A_NUMBER : infinity_of(term.negative);
    }
    return met;
}

static int greatest_exponent(const Encoding *type) {
    return type->least_exponent + encoding_greatest_shift(type);
}

static Answer reduce_vecdot(const Question *question, const PairedSlice *slice) {
    const Encoding *output = question->output;
    if (!output->is_float)
        return wrapping_dot(question, slice);

    int unit = slice->types[0]->least_exponent + slice->types[1]->least_exponent;
    int top = greatest_exponent(slice->types[0]) + greatest_exponent(slice->types[1]) + 64;
    if (slice->term_count > 0 && output->least_exponent < unit)
        unit = output->least_exponent;
    if (slice->term_count > 0 && greatest_exponent(output) > top)
        top = greatest_exponent(output);
    LongSum sum;
    long_sum_clear(&sum, top - unit);
    const unsigned met = add_products(&sum, unit, slice) | add_terms(&sum, unit, slice, output);
    const uint64_t nonfinite[] = {[PLUS_INFINITY] = output->highest,
                                  [MINUS_INFINITY] = output->lowest,
                                  [NOT_A_NUMBER] = output->nan};
    if (met)
        return answer_of(nonfinite[met]);
    const LeadingBits total = long_sum_finish(&sum, unit);
    return answer_of(
        encoding_round(output, total.negative, total.significand, total.exponent, total.inexact));
}

/* ---- Statistics ---- */

/* Of the finite elements of one input. False if there are others. */
static bool sum_input(Dyadic *sum, const PairedSlice *slice, int input) {
    const Encoding type = *slice->types[input];
    bool all_finite = true;
    long_sum_clear(&sum->digits, encoding_greatest_shift(&type));
    for (int64_t i = 0; i < slice->length; i++) {
        const uint64_t bits = slice->elements[input][i];
        const Parts parts = parts_of(&type, bits);
        if (encoding_is_finite(&type, bits))
            long_sum_add(&sum->digits, parts.negative, parts.magnitude, (unsigned)parts.shift);
        else
            all_finite = false;
    }
    dyadic_finish(sum, type.least_exponent);
    return all_finite;
}

/* Of the finite products of two inputs, or of one with itself. Returns what else it met. */
static unsigned sum_products(Dyadic *sum, const PairedSlice *slice, int first, int second) {
    const PairedSlice factors = {.types = {slice->types[first], slice->types[second]},
                                 .elements = {slice->elements[first], slice->elements[second]},
                                 .length = slice->length};
    const Encoding *a = factors.types[0], *b = factors.types[1];
    const int unit = a->least_exponent + b->least_exponent;
    long_sum_clear(&sum->digits, encoding_greatest_shift(a) + encoding_greatest_shift(b) + 64);
    const unsigned met = add_products(&sum->digits, unit, &factors);
    dyadic_finish(sum, unit);
    return met;
}

static Answer reduce_average(const Question *question, const PairedSlice *slice) {
    const Encoding *output = question->output;
    Dyadic products, weights;
    const unsigned met = sum_products(&products, slice, 0, 1);
    if (!sum_input(&weights, slice, 1) || dyadic_is_zero(&weights) || met == NOT_A_NUMBER)
        return answer_of(output->nan);
    if (met)
        return answer_of(met == infinity_of(weights.leading.negative) ? output->highest
                                                                      : output->lowest);
    return answer_of(dyadic_round_ratio(output, &products, &weights, false));
}

/* What a covariance and a correlation both start from. */
typedef struct Centring {
    const PairedSlice *slice;
    Dyadic count, sums[2];
} Centring;

/* False if an element is infinite. */
static bool centring_init(Centring *centring, const PairedSlice *slice) {
    centring->slice = slice;
    dyadic_set(&centring->count, (uint64_t)slice->length, 0);
    return sum_input(&centring->sums[0], slice, 0) && sum_input(&centring->sums[1], slice, 1);
}

/* The count times the sum of the products of the distances from the means. */
static void centre(Dyadic *result, const Centring *centring, int first, int second) {
    Dyadic products;
    sum_products(&products, centring->slice, first, second);
    dyadic_cross(result, &centring->count, &products, &centring->sums[first],
                 &centring->sums[second]);
}

static Answer reduce_covariance(const Question *question, const PairedSlice *slice) {
    Centring centring;
    if (question->correction >= (double)slice->length || !centring_init(&centring, slice))
        return answer_of(question->output->nan);
    int exponent;
    const double fraction = frexp(question->correction, &exponent);
    Dyadic products, correction, divisor;
    dyadic_set(&correction, (uint64_t)ldexp(fraction, 53), exponent - 53);
    dyadic_cross(&divisor, &centring.count, &centring.count, &centring.count, &correction);
    centre(&products, &centring, 0, 1);
    return answer_of(dyadic_round_ratio(question->output, &products, &divisor, false));
}

static Answer reduce_correlation(const Question *question, const PairedSlice *slice) {
    const Encoding *output = question->output;
    Centring centring;
    if (!centring_init(&centring, slice))
        return answer_of(output->nan);
    Dyadic products, squares[2], numerator, denominator;
    centre(&products, &centring, 0, 1);
    centre(&squares[0], &centring, 0, 0);
    centre(&squares[1], &centring, 1, 1);
    dyadic_multiply(&numerator, &products, &products);
    dyadic_multiply(&denominator, &squares[0], &squares[1]);
    if (dyadic_is_zero(&denominator))
        return answer_of(output->nan);
    return answer_of(dyadic_round_ratio(output, &numerator, &denominator, true) |
                     (products.leading.negative ? output->sign : 0));
}

static const BinaryReference references[] = {
    {{"vecdot", ROUNDED("positive"), 2}, reduce_vecdot},
    {{"average", ROUNDED("positive"), 2}, reduce_average},
    {{"covariance", ROUNDED("positive"), 2}, reduce_covariance},
    {{"correlation", ROUNDED("positive"), 2}, reduce_correlation},
};

const Reference *binary_find_reference(const char *computes) {
    return reference_find(references, COUNT(references), sizeof *references, computes);
}
