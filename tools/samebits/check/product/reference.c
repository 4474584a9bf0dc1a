/* The results of a product, in integer arithmetic. */
#include "../long_sum.h"
#include "product.h"

#include <stdlib.h>

/* What a sum has met beside finite numbers, as a bit set. Both infinities together are NaN. */
enum { PLUS_INFINITY = 1, MINUS_INFINITY = 2, NOT_A_NUMBER = 3 };

/* The exact sum of the products of two lines. */
typedef struct Dot {
    LongSum sum;
    int unit; /* the sum counts in 2 to this power */
    unsigned met;
    int64_t nan_count; /* of the positions with a NaN */
} Dot;

static unsigned infinity_of(bool negative) { return negative ? MINUS_INFINITY : PLUS_INFINITY; }

static int greatest_exponent(const Encoding *type) {
    return type->least_exponent + encoding_greatest_shift(type);
}

static void dot_clear(Dot *dot, const Problem *problem) {
    const Encoding *first = &problem->factors[0].type, *second = &problem->factors[1].type;
    const Encoding *bias = &problem->bias_type;
    int top = greatest_exponent(first) + greatest_exponent(second) + 64;
    dot->unit = first->least_exponent + second->least_exponent;
    if (problem->bias != BIAS_NONE && bias->least_exponent < dot->unit)
        dot->unit = bias->least_exponent;
    if (problem->bias != BIAS_NONE && greatest_exponent(bias) > top)
        top = greatest_exponent(bias);
    long_sum_clear(&dot->sum, top - dot->unit);
    dot->met = 0;
    dot->nan_count = 0;
}

static void dot_of_lines(Dot *dot, const Problem *problem, const uint64_t *x, const uint64_t *y) {
    const Encoding first = problem->factors[0].type, second = problem->factors[1].type;
    dot_clear(dot, problem);
    const int least_shift = first.least_exponent + second.least_exponent - dot->unit;
    for (int64_t i = 0, length = problem->inner; i < length; i++) {
        const Parts a = encoding_parts(&first, x[i]), b = encoding_parts(&second, y[i]);
        const bool negative = a.negative != b.negative;
        const Uint128 product = (Uint128)a.magnitude * b.magnitude;
        if (!encoding_is_finite(&first, x[i]) || !encoding_is_finite(&second, y[i])) {
            const bool has_nan = encoding_is_nan(&first, x[i]) || encoding_is_nan(&second, y[i]);
            dot->nan_count += has_nan;
            dot->met |= has_nan || product == 0 ? NOT_A_NUMBER : infinity_of(negative);
            continue;
        }
        const unsigned shift = (unsigned)(least_shift + a.shift + b.shift);
        long_sum_add(&dot->sum, negative, (uint64_t)product, shift);
        if (product >> 64)
            long_sum_add(&dot->sum, negative, (uint64_t)(product >> 64), shift + 64);
    }
}

static void dot_add_bias(Dot *dot, const Encoding *type, uint64_t bits) {
    const Parts term = encoding_parts(type, bits);
    if (encoding_is_finite(type, bits))
        long_sum_add(&dot->sum, term.negative, term.magnitude,
                     (unsigned)(type->least_exponent + term.shift - dot->unit));
    else
        dot->met |= encoding_is_nan(type, bits) ? NOT_A_NUMBER : infinity_of(term.negative);
}

static uint64_t dot_round(Dot *dot, const Encoding *output) {
    const uint64_t nonfinite[] = {[PLUS_INFINITY] = output->highest,
                                  [MINUS_INFINITY] = output->lowest,
                                  [NOT_A_NUMBER] = output->nan};
    if (dot->met)
        return nonfinite[dot->met];
    const LeadingBits total = long_sum_finish(&dot->sum, dot->unit);
    return encoding_round(output, total.negative, total.significand, total.exponent, total.inexact);
}

/* Writes the result for each value of the bias, or the one result if there is none. */
static void answer_pair(const Trial *trial, int64_t row, int64_t column, uint64_t *answers) {
    const Problem *problem = trial->input->source->details;
    const ProductFacts *facts = trial->input->facts;
    Dot dot;
    dot_of_lines(&dot, problem, facts->pools[0].elements + (row * problem->inner),
                 facts->pools[1].elements + (column * problem->inner));
    if (problem->bias != BIAS_NONE) {
        for (int i = 0; i < BIAS_VALUE_COUNT; i++) {
            Dot biased = dot;
            dot_add_bias(&biased, &problem->bias_type, facts->bias_values[i]);
            answers[i] = dot_round(&biased, &trial->output_type);
        }
    } else if (dot.nan_count == problem->inner) {
        const Promise *promise = trial->promise;
        const Question question = promise_question(promise, &trial->output_type);
        const Fallback fallback = problem->inner ? promise->all_nan : promise->empty;
        answers[0] = promise_fall_back(fallback, &question, problem->inner, 0).bits;
    } else {
        answers[0] = dot_round(&dot, &trial->output_type);
    }
}

/* The results for the sampled lines of the pools. */
typedef struct Table {
    int64_t columns, depth;
    uint64_t *answers; /* by row, then column, then the bias's value */
} Table;

static int64_t sample_count(const Pool *pool) {
    return (pool->count + pool->sample_step - 1) / pool->sample_step;
}

static Table table_create(const Trial *trial) {
    const Problem *problem = trial->input->source->details;
    const Pool *pools = ((const ProductFacts *)trial->input->facts)->pools;
    const int64_t rows = sample_count(&pools[0]);
    Table table = {sample_count(&pools[1]), problem->bias != BIAS_NONE ? BIAS_VALUE_COUNT : 1,
                   NULL};
    table.answers = check_allocate(rows * table.columns * table.depth, sizeof *table.answers);
    for (int64_t i = 0; i < rows * table.columns; i++)
        answer_pair(trial, i / table.columns * pools[0].sample_step,
                    i % table.columns * pools[1].sample_step, table.answers + (i * table.depth));
    return table;
}

/* Its place among the sampled lines, or -1. */
static int64_t sample_of(const Pool *pool, int64_t line_number) {
    const int64_t pick = pool->picks[line_number];
    if (pool->sample_step == 1)
        return pick;
    return pick % pool->sample_step == 0 ? pick / pool->sample_step : -1;
}

static int which_bias(const Input *input, int64_t offset) {
    const ProductFacts *facts = input->facts;
    int index = 0;
    if (input->stored_count > BIAS_INPUT)
        for (const uint64_t bits = stored_element(&input->stored[BIAS_INPUT], offset);
             facts->bias_values[index] != bits;)
            index++;
    return index;
}

void product_expect_results(Trial *trial) {
    if (trial->result_count == 0)
        return;
    const ProductFacts *facts = trial->input->facts;
    const Pool *pools = facts->pools;
    const int32_t last = trial->input->source->layout.rank - 1;
    const int64_t width = trial->input->source->layout.shape[last];
    const Table table = table_create(trial);
    for (int64_t start = 0; start < trial->result_count; start += width) {
        const int64_t row = sample_of(&pools[0], layout_offset_at(&pools[0].numbering, ~0U, start));
        const int64_t first_column = layout_offset_at(&pools[1].numbering, ~0U, start);
        const int64_t first_bias = layout_offset_at(&facts->bias_view, ~0U, start);
        for (int64_t i = 0; i < width; i++) {
            const int64_t column =
                sample_of(&pools[1], first_column + (i * pools[1].numbering.strides[last]));
            const int bias =
                which_bias(trial->input, first_bias + (i * facts->bias_view.strides[last]));
            const int64_t place = (((row * table.columns) + column) * table.depth) + bias;
            trial_expect(trial, start + i,
                         row < 0 || column < 0 ? no_answer : answer_of(table.answers[place]));
        }
    }
    free(table.answers);
}

const Reference *product_find_reference(const char *computes) {
    static const Reference references[] = {
        {"matmul", "propagate", "even", "rounded", "positive", 2}};
    return reference_find(references, COUNT(references), sizeof *references, computes);
}
