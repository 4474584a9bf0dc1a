#include "reduction.h"

#include <math.h>

static int64_t number_count(const Facts *facts) { return facts->length - facts->nan_count; }

/* ---- Extremes ---- */

static Answer combine_max(const Question *question, uint64_t result, uint64_t term) {
    return answer_of(reference_choose(question, result, term, true));
}

static Answer combine_min(const Question *question, uint64_t result, uint64_t term) {
    return answer_of(reference_choose(question, result, term, false));
}

static Answer combine_minmax(const Question *question, uint64_t result, uint64_t term) {
    return answer_of(reference_choose(question, result, term, question->output_index == 1));
}

static Answer reduce_max(const Question *question, const Facts *facts) {
    (void)question;
    return answer_of(facts->greatest.bits);
}

static Answer reduce_min(const Question *question, const Facts *facts) {
    (void)question;
    return answer_of(facts->least.bits);
}

static Answer reduce_minmax(const Question *question, const Facts *facts) {
    return combine_minmax(question, facts->least.bits, facts->greatest.bits);
}

static Answer reduce_absmax(const Question *question, const Facts *facts) {
    if (!question->input->is_float) { /* a plugin's kernel; the lowest integer has no magnitude */
        const uint64_t least = facts->least.bits;
        if (question->input->dtype.code != kDLInt || !(least & question->input->sign))
            return answer_of(facts->greatest.bits);
        return least == question->input->lowest
                   ? no_answer
                   : combine_max(question, -least & question->input->mask, facts->greatest.bits);
    }
    const uint64_t magnitude = ~question->input->sign;
    return combine_max(question, facts->least.bits & magnitude, facts->greatest.bits & magnitude);
}

static Answer index_of(const Question *question, const Extreme *extreme) {
    const Occurrences at = question->zeros_are_equal ? extreme->zeros_equal : extreme->ordered;
    return answer_of((uint64_t)(question->last ? at.last : at.first));
}

static Answer reduce_argmax(const Question *question, const Facts *facts) {
    return index_of(question, &facts->greatest);
}

static Answer reduce_argmin(const Question *question, const Facts *facts) {
    return index_of(question, &facts->least);
}

/* ---- Counts ---- */

static Answer reduce_any(const Question *question, const Facts *facts) {
    (void)question;
    return answer_of(facts->zero_count < facts->length);
}

static Answer reduce_all(const Question *question, const Facts *facts) {
    (void)question;
    return answer_of(facts->zero_count == 0);
}

static Answer count_nonzero(const Question *question, const Facts *facts) {
    (void)question;
    return answer_of((uint64_t)(facts->length - facts->zero_count));
}

static Answer count_nan(const Question *question, const Facts *facts) {
    (void)question;
    return answer_of((uint64_t)facts->nan_count);
}

static Answer count_nonfinite(const Question *question, const Facts *facts) {
    (void)question;
    return answer_of((uint64_t)(facts->nan_count + facts->infinity_count));
}

/* ---- Sums ---- */

static Answer wrap(const Question *question, uint64_t value) {
    return answer_of(value & question->output->mask);
}

static Answer combine_sum(const Question *question, uint64_t result, uint64_t term) {
    return question->output->is_float ? no_answer : wrap(question, result + term);
}

static Answer sum_over(const Question *question, const Facts *facts, uint64_t divisor) {
    const Encoding *output = question->output;
    const bool has_plus = !encoding_is_finite(question->input, facts->greatest.bits) &&
                          facts->greatest.bits == question->input->highest;
    const bool has_minus = !encoding_is_finite(question->input, facts->least.bits) &&
                           facts->least.bits == question->input->lowest;
    if (has_plus && has_minus)
        return answer_of(output->nan);
    if (has_plus || has_minus)
        return answer_of(has_plus ? output->highest : output->lowest);

    const LeadingBits *sum = &facts->finite_sum;
    const Uint128 quotient = sum->significand / divisor;
    return answer_of(encoding_round(output, sum->negative, quotient, sum->exponent,
                                    sum->inexact || quotient * divisor != sum->significand));
}

static Answer reduce_sum(const Question *question, const Facts *facts) {
    return question->output->is_float ? sum_over(question, facts, 1)
                                      : wrap(question, facts->wrapped.sum);
}

static Answer reduce_mean(const Question *question, const Facts *facts) {
    return sum_over(question, facts, (uint64_t)number_count(facts));
}

static uint64_t floor_of_root(Uint128 square) {
    uint64_t root = 0;
    for (uint64_t bit = UINT64_C(1) << 63; bit; bit >>= 1)
        if ((Uint128)(root | bit) * (root | bit) <= square)
            root |= bit;
    return root;
}

/* Rounds numerator / denominator, or its square root, for a numerator below 2^126. */
static Answer round_ratio(const Question *question, Uint128 numerator, uint64_t denominator,
                          bool root) {
    if (numerator == 0)
        return answer_of(0);
    Uint128 quotient = numerator / denominator;
    Uint128 remainder = numerator % denominator;
    int exponent = 0;
    while (quotient >> 126 == 0) { /* long division, by an even number of bits at a time */
        const int bits = quotient >> 96 == 0 ? 32 : 2;
        quotient = quotient << bits | (remainder << bits) / denominator;
        remainder = (remainder << bits) % denominator;
        exponent -= bits;
    }
    if (!root)
        return answer_of(
            encoding_round(question->output, false, quotient, exponent, remainder != 0));
    const Uint128 whole = floor_of_root(quotient);
    return answer_of(encoding_round(question->output, false, whole, exponent / 2,
                                    remainder != 0 || whole * whole != quotient));
}

/* `total` is the one of facts->whole that is wanted. */
static Answer round_total(const Question *question, const Facts *facts, uint64_t total, bool root) {
    if (facts->infinity_count > 0)
        return answer_of(question->output->highest);
    return facts->whole.are_known ? round_ratio(question, total, 1, root) : no_answer;
}

static Answer reduce_sum_abs(const Question *question, const Facts *facts) {
    return question->output->is_float ? round_total(question, facts, facts->whole.magnitudes, false)
                                      : wrap(question, facts->wrapped.magnitudes);
}

static Answer reduce_sum_squares(const Question *question, const Facts *facts) {
    return question->output->is_float ? round_total(question, facts, facts->whole.squares, false)
                                      : wrap(question, facts->wrapped.squares);
}

static Answer reduce_norm(const Question *question, const Facts *facts) {
    return round_total(question, facts, facts->whole.squares, true);
}

/* (n * squares - sum^2) / (n * (n - correction)), counted in halves. */
static Answer spread(const Question *question, const Facts *facts, bool root) {
    const uint64_t count = (uint64_t)number_count(facts);
    const double halves = 2 * question->correction;
    if (facts->infinity_count > 0 || question->correction >= (double)count)
        return answer_of(question->output->nan);
    if (facts->greatest.bits == facts->least.bits)
        return answer_of(0);
    if (!facts->whole.are_known || halves != floor(halves))
        return no_answer;
    const Uint128 sum = (Uint128)facts->whole.values;
    return round_ratio(question, 2 * (((Uint128)count * facts->whole.squares) - (sum * sum)),
                       count * ((2 * count) - (uint64_t)halves), root);
}

static Answer reduce_var(const Question *question, const Facts *facts) {
    return spread(question, facts, false);
}

static Answer reduce_std(const Question *question, const Facts *facts) {
    return spread(question, facts, true);
}

static Answer reduce_logsumexp(const Question *question, const Facts *facts) {
    if (!encoding_is_finite(question->input, facts->greatest.bits))
        return answer_of(facts->greatest.bits & question->input->sign ? question->output->lowest
                                                                      : question->output->highest);
    return facts->length == 1 && facts->zero_count == 0 ? sum_over(question, facts, 1) : no_answer;
}

/* ---- Products ---- */

static Answer combine_prod(const Question *question, uint64_t result, uint64_t term) {
    return question->output->is_float ? no_answer : wrap(question, result * term);
}

static Answer reduce_prod(const Question *question, const Facts *facts) {
    enum { BEYOND_ANY_RANGE = 4096 };
    const Encoding *output = question->output;
    if (!output->is_float)
        return wrap(question, facts->wrapped.product);
    const uint64_t sign = facts->negative_count % 2 ? output->sign : 0;
    if (facts->zero_count > 0 && !question->input->is_float)
        return no_answer; /* an integer zero has no sign to multiply */
    if (facts->zero_count > 0)
        return answer_of(facts->infinity_count > 0 ? output->nan : sign);
    if (facts->infinity_count > 0)
        return answer_of(sign | output->highest);
    if (facts->product.odd == 0)
        return no_answer;
    const double exponent =
        fmax(-BEYOND_ANY_RANGE, fmin((double)facts->product.exponent, BEYOND_ANY_RANGE));
    return answer_of(encoding_round(output, sign != 0, facts->product.odd, (int)exponent, false));
}

/* ---- The list ---- */

#define POSITION "first skip", "first", "exact", "equal ordered"
#define COUNTING(nan) nan, "", "exact", "equal"

static const ReductionReference references[] = {
    {{"max", ORDERED, 1}, reduce_max, combine_max},
    {{"min", ORDERED, 1}, reduce_min, combine_min},
    {{"minmax", ORDERED, 1}, reduce_minmax, combine_minmax},
    {{"absmax", "propagate skip", "identical", "exact", "positive", 1}, reduce_absmax, combine_max},
    {{"argmax", POSITION, 1}, reduce_argmax, NULL},
    {{"argmin", POSITION, 1}, reduce_argmin, NULL},
    {{"any", COUNTING("true"), 1}, reduce_any, NULL},
    {{"all", COUNTING("true"), 1}, reduce_all, NULL},
    {{"count_nonzero", COUNTING("true"), 1}, count_nonzero, NULL},
    {{"count_nan", COUNTING("count"), 1}, count_nan, NULL},
    {{"count_nonfinite", COUNTING("count"), 1}, count_nonfinite, NULL},
    {{"sum", ROUNDED("positive"), 1}, reduce_sum, combine_sum},
    {{"sum_abs", ROUNDED("positive"), 1}, reduce_sum_abs, combine_sum},
    {{"sum_squares", ROUNDED("positive"), 1}, reduce_sum_squares, combine_sum},
    {{"mean", ROUNDED("positive"), 1}, reduce_mean, NULL},
    {{"norm", ROUNDED("positive"), 1}, reduce_norm, NULL},
    {{"var", ROUNDED("positive"), 1}, reduce_var, NULL},
    {{"std", ROUNDED("positive"), 1}, reduce_std, NULL},
    {{"prod", ROUNDED("product"), 1}, reduce_prod, combine_prod},
    {{"logsumexp", "propagate skip", "", "2ulp", "equal", 1}, reduce_logsumexp, NULL},
};

const Reference *reduction_find_reference(const char *computes) {
    return reference_find(references, COUNT(references), sizeof *references, computes);
}
