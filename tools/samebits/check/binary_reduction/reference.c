/* Reductions of two inputs, in integer arithmetic. */
#include "../dyadic.h"
#include "../exact_dot.h"
#include "binary_reduction.h"

#include <math.h>

static Answer wrapping_dot(const Question *question, const PairedSlice *slice) {
    uint64_t sum = 0;
    for (int i = 0; i < slice->term_count; i++)
        sum += slice->terms[i];
    for (int64_t i = 0; i < slice->length; i++) {
        const Parts a = encoding_number_parts(slice->types[0], slice->elements[0][i]);
        const Parts b = encoding_number_parts(slice->types[1], slice->elements[1][i]);
        const uint64_t product = a.magnitude * b.magnitude;
        sum += a.negative != b.negative ? 0 - product : product;
    }
    return answer_of(sum & question->output->mask);
}

static Answer reduce_vecdot(const Question *question, const PairedSlice *slice) {
    const Encoding *output = question->output;
    if (!output->is_float)
        return wrapping_dot(question, slice);
    ExactDot dot;
    exact_dot_init(&dot, slice->types[0], slice->types[1], slice->term_count > 0 ? output : NULL);
    exact_dot_add_products(&dot, slice->elements[0], slice->elements[1], slice->length);
    for (int i = 0; i < slice->term_count; i++)
        exact_dot_add_term(&dot, slice->terms[i]);
    return answer_of(exact_dot_round(&dot, output));
}

/* ---- Statistics ---- */

/* Of the finite elements of one input. False if there are others. */
static bool sum_input(Dyadic *sum, const PairedSlice *slice, int input) {
    const Encoding type = *slice->types[input];
    bool all_finite = true;
    long_sum_clear(&sum->digits, encoding_greatest_shift(&type));
    for (int64_t i = 0; i < slice->length; i++) {
        const uint64_t bits = slice->elements[input][i];
        const Parts parts = encoding_number_parts(&type, bits);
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
    ExactDot dot;
    exact_dot_init(&dot, slice->types[first], slice->types[second], NULL);
    exact_dot_add_products(&dot, slice->elements[first], slice->elements[second], slice->length);
    sum->digits = dot.sum;
    dyadic_finish(sum, dot.unit);
    return dot.met;
}

static Answer reduce_average(const Question *question, const PairedSlice *slice) {
    const Encoding *output = question->output;
    Dyadic products, weights;
    const unsigned met = sum_products(&products, slice, 0, 1);
    if (!sum_input(&weights, slice, 1) || dyadic_is_zero(&weights) || met == MET_NAN)
        return answer_of(output->nan);
    if (met)
        return answer_of(met == met_infinity(weights.leading.negative) ? output->highest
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
