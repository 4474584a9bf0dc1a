/* The results of a product, in integer arithmetic. */
#include "../exact_dot.h"
#include "product.h"

#include <stdlib.h>

/* Writes the result for each value of the bias, or the one result if there is none. */
static void answer_pair(const Trial *trial, int64_t row, int64_t column, uint64_t *answers) {
    const Problem *problem = trial->input->source->details;
    const ProductFacts *facts = trial->input->facts;
    ExactDot dot;
    exact_dot_init(&dot, &problem->factors[0].type, &problem->factors[1].type,
                   problem->bias != BIAS_NONE ? &problem->bias_type : NULL);
    const int64_t nan_count = exact_dot_add_products(
        &dot, facts->pools[0].elements + (row * problem->inner),
        facts->pools[1].elements + (column * problem->inner), problem->inner);
    if (problem->bias != BIAS_NONE) {
        for (int i = 0; i < BIAS_VALUE_COUNT; i++) {
            ExactDot biased = dot;
            exact_dot_add_term(&biased, facts->bias_values[i]);
            answers[i] = exact_dot_round(&biased, &trial->output_type);
        }
    } else if (nan_count == problem->inner) {
        const Promise *promise = trial->promise;
        const Question question = promise_question(promise, &trial->output_type);
        const Fallback fallback = problem->inner ? promise->all_nan : promise->empty;
        answers[0] = promise_fall_back(fallback, &question, problem->inner, 0).bits;
    } else {
        answers[0] = exact_dot_round(&dot, &trial->output_type);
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
