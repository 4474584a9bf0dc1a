#include "exact_dot.h"

static int greatest_exponent(const Encoding *type) {
    return type->least_exponent + encoding_greatest_shift(type);
}

void exact_dot_init(ExactDot *dot, const Encoding *first, const Encoding *second,
                    const Encoding *term) {
    int unit = first->least_exponent + second->least_exponent;
    int top = greatest_exponent(first) + greatest_exponent(second) + 64;
    if (term && term->least_exponent < unit)
        unit = term->least_exponent;
    if (term && greatest_exponent(term) > top)
        top = greatest_exponent(term);
    dot->first = first;
    dot->second = second;
    dot->term = term;
    dot->unit = unit;
    dot->met = 0;
    long_sum_clear(&dot->sum, top - unit);
}

int64_t exact_dot_add_products(ExactDot *dot, const uint64_t *x, const uint64_t *y,
                               int64_t length) {
    const Encoding first = *dot->first, second = *dot->second;
    const int least_shift = first.least_exponent + second.least_exponent - dot->unit;
    int64_t nan_count = 0;
    for (int64_t i = 0; i < length; i++) {
        const Parts a = encoding_number_parts(&first, x[i]);
        const Parts b = encoding_number_parts(&second, y[i]);
        const bool negative = a.negative != b.negative;
        const Uint128 product = (Uint128)a.magnitude * b.magnitude;
        if (!encoding_is_finite(&first, x[i]) || !encoding_is_finite(&second, y[i])) {
            const bool has_nan = encoding_is_nan(&first, x[i]) || encoding_is_nan(&second, y[i]);
            nan_count += has_nan;
            dot->met |= has_nan || product == 0 ? MET_NAN : met_infinity(negative);
            continue;
        }
        const unsigned shift = (unsigned)(least_shift + a.shift + b.shift);
        long_sum_add(&dot->sum, negative, (uint64_t)product, shift);
        if (product >> 64)
            long_sum_add(&dot->sum, negative, (uint64_t)(product >> 64), shift + 64);
    }
    return nan_count;
}

void exact_dot_add_term(ExactDot *dot, uint64_t bits) {
    const Parts term = encoding_parts(dot->term, bits);
    if (encoding_is_finite(dot->term, bits))
        long_sum_add(&dot->sum, term.negative, term.magnitude,
                     (unsigned)(dot->term->least_exponent + term.shift - dot->unit));
    else
        dot->met |= encoding_is_nan(dot->term, bits) ? MET_NAN : met_infinity(term.negative);
}

uint64_t exact_dot_round(ExactDot *dot, const Encoding *output) {
    const uint64_t nonfinite[] = {[MET_PLUS_INFINITY] = output->highest,
                                  [MET_MINUS_INFINITY] = output->lowest,
                                  [MET_NAN] = output->nan};
    if (dot->met)
        return nonfinite[dot->met];
    const LeadingBits total = long_sum_finish(&dot->sum, dot->unit);
    return encoding_round(output, total.negative, total.significand, total.exponent, total.inexact);
}
