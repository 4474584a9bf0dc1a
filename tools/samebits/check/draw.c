#include "draw.h"

#include "../dtype.h"
#include "../element.h"

#include <stdlib.h>

static bool happens(Trial *trial, int64_t odds) {
    return !case_is_plain(trial->input->source) && random_one_in(&trial->random, odds);
}

static bool set_flag(Trial *trial, const char *name) {
    const bool is_set = invocation_set_flag(&trial->call, name, true);
    if (is_set)
        trial_note(trial, ", %s", name);
    return is_set;
}

static void note_number(Trial *trial, const char *name, const Encoding *type, uint64_t bits) {
    char text[ELEMENT_TEXT_SIZE];
    trial_note(trial, ", %s=%s", name, element_format(type->dtype, &bits, text));
}

static void draw_output_type(Trial *trial) {
    static const DLDataType floats[] = {
        {kDLFloat, 16, 1}, {kDLBfloat, 16, 1}, {kDLFloat, 32, 1}, {kDLFloat, 64, 1}};
    if (trial->rule->may_round && happens(trial, 4))
        encoding_init(&trial->output_type, floats[random_below(&trial->random, 4)]);
    else if (trial->rule->may_wrap && happens(trial, 5))
        trial->output_type = trial->rule->input;
    else
        return;
    trial->call.output_type =
        (SamebitsValue){.type = SAMEBITS_VALUE_DTYPE, .as.dtype = trial->output_type.dtype};
}

/* ---- Reductions ---- */

/* Spells the axes in one of the ways that mean the same: left out, in any order, from the end. */
static void draw_axes(Trial *trial) {
    const Layout *layout = &trial->layouts[INPUT_VALUES];
    if (layout->reduced == (1U << layout->rank) - 1 && random_one_in(&trial->random, 2))
        return;
    int64_t axes[LAYOUT_MAX_RANK] = {0};
    int32_t count = 0;
    for (int32_t axis = 0; axis < layout->rank; axis++) {
        if (!(layout->reduced >> axis & 1))
            continue;
        const int64_t other = random_below(&trial->random, count + 1);
        axes[count++] = axes[other];
        axes[other] = random_one_in(&trial->random, 3) ? axis - layout->rank : axis;
    }
    invocation_set_axes(&trial->call, "axis", axes, count);
}

static void draw_reduced_shape(Trial *trial) {
    const bool keepdims = happens(trial, 3) && set_flag(trial, "keepdims");
    const Layout *input = &trial->layouts[INPUT_VALUES];
    Layout *output = &trial->output_layout;
    for (int32_t axis = 0; axis < input->rank; axis++) {
        if (!(input->reduced >> axis & 1))
            output->shape[output->rank++] = input->shape[axis];
        else if (keepdims)
            output->shape[output->rank++] = 1;
    }
}

static double draw_correction(Trial *trial) {
    const double length = (double)trial->input->slice_length;
    const double choices[] = {1, 1, 1, 0.5, 0.1, 2, length, length * 0.75};
    const SamebitsValue value = {.type = SAMEBITS_VALUE_FLOAT,
                                 .as.real = choices[random_below(&trial->random, 8)]};
    if (!happens(trial, 3) || !trial_set_option(trial, "correction", SAMEBITS_OPTION_NUMBER, value))
        return 0;
    trial_note(trial, ", correction=%.17g", value.as.real);
    return value.as.real;
}

/* The extra terms of a call: `initial` if it is given, and then each result's old value. */
typedef struct Terms {
    Specials specials;
    bool has_initial;
    uint64_t values[2];
} Terms;

/* Some are those that change a sum or a product least, and leave it as hard to round as it was. */
static uint64_t draw_term(Trial *trial, const Terms *terms) {
    const Encoding *type = &trial->output_type;
    if (!random_one_in(&trial->random, 3))
        return data_draw(type, &terms->specials, 3, &trial->random);
    const uint64_t gentle[] = {0, 1, type->one};
    return gentle[random_below(&trial->random, 3)];
}

static void draw_terms(Trial *trial, Terms *terms) {
    const Input *input = trial->input;
    const bool refuses_empty = trial->rule->empty.kind == FALLBACK_ERROR;
    specials_init(&terms->specials, &trial->output_type, true);
    terms->values[0] = draw_term(trial, terms);
    const SamebitsValue initial =
        number_value(&trial->output_type, terms->values[0], trial->number_texts[0]);

    /* Of the empty tensors, one is always left to show the row's rule. */
    const bool may_add = input->slice_length > 0 || input->source->layout.rank > 1;
    trial->accumulates = may_add && happens(trial, 5) && set_flag(trial, "accumulate");
    const bool needs_initial = input->source->is_masked && refuses_empty && !trial->accumulates;
    terms->has_initial = (needs_initial || (may_add && happens(trial, 5))) &&
                         trial_set_option(trial, "initial", SAMEBITS_OPTION_NUMBER, initial);
    if (terms->has_initial)
        note_number(trial, "initial", &trial->output_type, terms->values[0]);
    trial->must_be_refused =
        refuses_empty && input->slice_length == 0 && !terms->has_initial && !trial->accumulates;
}

static void draw_reduction(Trial *trial) {
    const Input *input = trial->input;
    Question question = rule_question(trial->rule, &trial->output_type);
    Terms terms;
    trial->call.arguments[0] = trial_tensor(trial, INPUT_VALUES);
    if (input->source->is_masked)
        trial_set_option(trial, "where", SAMEBITS_OPTION_MASK, trial_tensor(trial, INPUT_MASK));
    draw_axes(trial);
    draw_reduced_shape(trial);
    question.last = happens(trial, 2) && set_flag(trial, "last");
    question.correction = draw_correction(trial);
    draw_terms(trial, &terms);
    trial_lay_out(trial);

    for (int64_t result = 0; result < trial->result_count; result++) {
        unsigned char *old = trial->before + trial->places[result];
        int count = terms.has_initial;
        if (trial->accumulates) {
            terms.values[count] = draw_term(trial, &terms);
            encoding_store(&trial->output_type, old, terms.values[count++]);
        }
        question.output_index = result >= input->slice_count;
        const Facts *facts = &input->facts[result - (question.output_index * input->slice_count)];
        trial_expect(trial, result,
                     trial->must_be_refused
                         ? answer_of(encoding_load(&trial->output_type, old))
                         : rule_reduce(trial->rule, &question, facts, terms.values, count));
    }
}

/* ---- Elementwise ---- */

static void draw_operand(Trial *trial, int32_t index, bool must_be_tensor) {
    const Stored *stored = &trial->input->stored[index];
    if (must_be_tensor || layout_count(&stored->layout, ~0U) == 0 || !happens(trial, 4)) {
        trial->call.arguments[index] = trial_tensor(trial, index);
        return;
    }
    const uint64_t bits = stored_element(stored, 0);
    trial->layouts[index] = (Layout){0};
    trial->call.arguments[index] = number_value(&stored->type, bits, trial->number_texts[index]);
    note_number(trial, trial->call.row->inputs[index], &stored->type, bits);
}

static void broadcast_into(Layout *result, const Layout *operand) {
    const Layout old = *result;
    result->rank = old.rank > operand->rank ? old.rank : operand->rank;
    for (int32_t back = 1; back <= result->rank; back++) {
        const int64_t extent = back <= old.rank ? old.shape[old.rank - back] : 1;
        result->shape[result->rank - back] =
            extent == 1 && back <= operand->rank ? operand->shape[operand->rank - back] : extent;
    }
}

static void expect_elementwise(Trial *trial) {
    const int32_t count = trial->call.row->input_count;
    const int64_t length = trial->output_length;
    uint64_t *operands = check_allocate(length * count, sizeof *operands);
    int64_t *offsets = check_allocate(length, sizeof *offsets);
    for (int32_t i = 0; i < count; i++) {
        const Stored *stored = &trial->input->stored[i];
        const Layout view = layout_broadcast(&trial->layouts[i], &trial->output_layout);
        layout_offsets(&view, ~0U, offsets);
        for (int64_t j = 0; j < length; j++)
            operands[(j * count) + i] = stored_element(stored, offsets[j]);
    }
    free(offsets);

    Question question = rule_question(trial->rule, &trial->output_type);
    for (int64_t result = 0; result < trial->result_count; result++) {
        question.output_index = result >= length;
        const uint64_t *own = operands + ((result - (question.output_index * length)) * count);
        if (trial->in_place >= 0)
            encoding_store(&trial->output_type, trial->before + trial->places[result],
                           own[trial->in_place]);
        trial_expect(trial, result, rule_map(trial->rule, &question, own, count));
    }
    free(operands);
}

static void draw_elementwise(Trial *trial) {
    const SamebitsRow *row = trial->call.row;
    const int32_t lead = (int32_t)random_below(&trial->random, row->input_count);
    for (int32_t i = 0; i < row->input_count; i++) {
        draw_operand(trial, i, i == lead);
        broadcast_into(&trial->output_layout, &trial->layouts[i]);
    }
    trial_lay_out(trial);
    if (dtype_equal(trial->output_type.dtype, trial->rule->input.dtype) && happens(trial, 4)) {
        trial->in_place = lead;
        invocation_set_input(&trial->call, lead, &trial->outputs[0]);
        trial_note(trial, ", %s in place", row->inputs[lead]);
    }
    expect_elementwise(trial);
}

void trial_draw(Trial *trial, const SamebitsOp *op, const Rule *rule, const Input *input,
                Random random) {
    trial_begin(trial, op, rule, input, random);
    draw_output_type(trial);
    (rule->is_elementwise ? draw_elementwise : draw_reduction)(trial);
    trial_finish(trial);
}
