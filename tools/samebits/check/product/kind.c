/* The kind "product": each result comes from a row of one input and a column of the other. */
#include "product.h"

static void draw_call(Trial *trial) {
    const Problem *problem = trial->input->source->details;
    if (problem->has_chosen_output)
        trial_choose_output_type(trial, &problem->output);
    for (int32_t i = 0; i < 2; i++)
        trial->call.arguments[i] = trial_tensor(trial, i);
    if (problem->bias != BIAS_NONE) {
        trial_set_option(trial, "bias", SAMEBITS_OPTION_TENSOR, trial_tensor(trial, BIAS_INPUT));
        trial_note_tensor(trial, "bias", BIAS_INPUT);
    }
    trial->output_layout = product_without_vector_axes(problem, trial->input->source->layout);
    trial_lay_out(trial);
    product_expect_results(trial);
}

static int64_t operand_count(const Trial *trial) {
    return 2 * ((const Problem *)trial->input->source->details)->inner;
}

static Operand operand(const Trial *trial, int64_t result, int64_t index) {
    const Problem *problem = trial->input->source->details;
    const int64_t factor = index / problem->inner;
    const Pool *pool = &((const ProductFacts *)trial->input->facts)->pools[factor];
    const int64_t pick = pool->picks[layout_offset_at(&pool->numbering, ~0U, result)];
    return (Operand){&problem->factors[factor].type,
                     pool->elements[(pick * problem->inner) + (index % problem->inner)]};
}

const Kind product_kind = {.name = "product",
                           .shape_rule = "matmul",
                           .type_rule = "own",
                           .cuts = "kept",
                           .most_inputs = 2,
                           .shown_failures = 100,
                           .asks_fastest_cpu = true,
                           .find_reference = product_find_reference,
                           .add_cases = product_add_cases,
                           .fill_input = product_fill_input,
                           .draw_call = draw_call,
                           .operand_count = operand_count,
                           .operand = operand};
