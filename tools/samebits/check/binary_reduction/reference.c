/* Reductions of two inputs, in integer arithmetic. */
#include "../long_sum.h"
#include "binary_reduction.h"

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

static const BinaryReference references[] = {
    {{"vecdot", ROUNDED("positive"), 2}, reduce_vecdot},
};

const Reference *binary_find_reference(const char *computes) {
    return reference_find(references, COUNT(references), sizeof *references, computes);
}
