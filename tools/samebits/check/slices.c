#include "slices.h"

bool slices_set_flag(Trial *trial, const char *name) {
    const bool is_set = invocation_set_flag(&trial->call, name, true);
    if (is_set)
        trial_note(trial, ", %s", name);
    return is_set;
}

/* Inputs of unequal rank need axes from the end, unless one of them is a vector that lies along the
 * one axis. */
void slices_draw_axes(Trial *trial) {
    const Layout *layout = &trial->input->source->layout;
    if (layout->reduced == (1U << layout->rank) - 1 && random_one_in(&trial->random, 2)) {
        invocation_set_all_axes(&trial->call, "axis");
        return;
    }
    bool from_end = false;
    for (int32_t i = 0; i < trial->call.row->input_count; i++)
        from_end |= trial->layouts[i].rank < layout->rank &&
                    (trial->layouts[i].rank != 1 || __builtin_popcount(layout->reduced) != 1);
    int64_t axes[LAYOUT_MAX_RANK] = {0};
    int32_t count = 0;
    for (int32_t axis = 0; axis < layout->rank; axis++) {
        if (!(layout->reduced >> axis & 1))
            continue;
        const int64_t other = random_below(&trial->random, count + 1);
        axes[count++] = axes[other];
        axes[other] = random_one_in(&trial->random, 3) || from_end ? axis - layout->rank : axis;
    }
    invocation_set_axes(&trial->call, "axis", axes, count);
}

static void draw_reduced_shape(Trial *trial) {
    const bool keepdims = trial_happens(trial, 3) && slices_set_flag(trial, "keepdims");
    const Layout *input = &trial->input->source->layout;
    Layout *output = &trial->output_layout;
    for (int32_t axis = 0; axis < input->rank; axis++) {
        if (!(input->reduced >> axis & 1))
            output->shape[output->rank++] = input->shape[axis];
        else if (keepdims)
            output->shape[output->rank++] = 1;
    }
}

double slices_draw_correction(Trial *trial) {
    const double length = (double)trial->input->slice_length;
    const double choices[] = {1, 1, 1, 0.5, 0.1, 2, length, length * 0.75};
    const SamebitsValue value = {.type = SAMEBITS_VALUE_FLOAT,
                                 .as.real = choices[random_below(&trial->random, 8)]};
    if (!trial_happens(trial, 3) ||
        !trial_set_option(trial, "correction", SAMEBITS_OPTION_NUMBER, value))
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
    const bool refuses_empty = trial->promise->empty.kind == FALLBACK_ERROR;
    specials_init(&terms->specials, &trial->output_type, true);
    terms->values[0] = draw_term(trial, terms);
    const SamebitsValue initial =
        number_value(&trial->output_type, terms->values[0], trial->number_texts[0]);

    /* Of the empty tensors, one is always left to show the row's promise. */
    const bool may_add = input->slice_length > 0 || input->source->layout.rank > 1;
    trial->accumulates = may_add && trial_happens(trial, 5) && slices_set_flag(trial, "accumulate");
    const bool needs_initial = input->source->is_masked && refuses_empty && !trial->accumulates;
    terms->has_initial = (needs_initial || (may_add && trial_happens(trial, 5))) &&
                         trial_set_option(trial, "initial", SAMEBITS_OPTION_NUMBER, initial);
    if (terms->has_initial)
        trial_note_number(trial, "initial", &trial->output_type, terms->values[0]);
    trial->must_be_refused =
        refuses_empty && input->slice_length == 0 && !terms->has_initial && !trial->accumulates;
}

void slices_draw_call(Trial *trial, SliceAnswer *answer, void *closure) {
    const Input *input = trial->input;
    Question question = promise_question(trial->promise, &trial->output_type);
    Terms terms;
    for (int32_t i = 0; i < trial->call.row->input_count; i++)
        trial->call.arguments[i] = trial_tensor(trial, i);
    if (input->source->is_masked)
        trial_set_option(trial, "where", SAMEBITS_OPTION_MASK,
                         trial_tensor(trial, input_mask_index(input)));
    slices_draw_axes(trial);
    draw_reduced_shape(trial);
    question.last = trial_happens(trial, 2) && slices_set_flag(trial, "last");
    question.correction = slices_draw_correction(trial);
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
        const int64_t slice = result - (question.output_index * input->slice_count);
        trial_expect(trial, result,
                     trial->must_be_refused
                         ? answer_of(encoding_load(&trial->output_type, old))
                         : answer(closure, &question, slice, terms.values, count));
    }
}

int64_t slices_operand_count(const Trial *trial) {
    return trial->call.row->input_count * trial->input->slice_length;
}

Operand slices_operand(const Trial *trial, int64_t result, int64_t index) {
    const Input *input = trial->input;
    const Stored *stored = &input->stored[index / input->slice_length];
    const Layout view = layout_broadcast(&stored->layout, &input->source->layout);
    return (Operand){
        &stored->type,
        stored_element(stored,
                       layout_offset_at(&view, ~view.reduced, result % trial->output_length) +
                           layout_offset_at(&view, view.reduced, index % input->slice_length))};
}
