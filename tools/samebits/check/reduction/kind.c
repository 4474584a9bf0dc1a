/* The kind "reduction": each result comes from one slice of one input. The facts of a slice are
 * gathered once, and every op's answer is read from them. */
#include "../slice_view.h"
#include "../slices.h"
#include "../words.h"
#include "reduction.h"

/* ---- The input ---- */

/* The data is made for the elements that the mask leaves, so that a tie is still one. */
static void fill_slices(Input *input, Random *random) {
    const Case *source = input->source;
    SliceView view = slice_view_create(input, 0);
    SliceView mask = mask_view_create(input);
    Marks marks;
    marks_init(&marks, input, random);
    for (int64_t slice = 0; slice < input->slice_count; slice++) {
        const int64_t count = mask_view_read(&mask, slice);
        if (source->data == DATA_PAIRS)
            for (int64_t i = 0; i < 2; i++)
                view.values[i] = specials_pair_member(source->specials, slice, i);
        else if (count > 0)
            input->patterns[slice] = data_fill(&input->type, source->data, random, view.values,
                                               count, marks_at(&marks, slice, count));
        mask_view_spread(&mask, &view, count, source->specials, random);
        slice_view_write(&view, slice);
    }
    /* With overlapping strides, a later slice has changed an earlier one. */
    for (int64_t slice = 0; slice < input->slice_count; slice++) {
        slice_view_read(&view, slice);
        mask_view_read(&mask, slice);
        facts_gather((Facts *)input->facts + slice, &input->type, view.values, mask.values,
                     view.length);
    }
    slice_view_free(&view);
    slice_view_free(&mask);
}

/* Ones, but for a lesser peak early on, and zeros and the peak past position 2^32. The facts are
 * those that sum, count_nonzero and argmax depend on. */
static void fill_past_32_bits(Input *input, Random *random) {
    enum { DECOY = 99, PEAK = 100, ZEROS = 1000 };
    const int64_t border = INT64_C(1) << 32;
    const int64_t length = input->slice_length;
    const int64_t peak = border + ZEROS + random_below(random, length - border - ZEROS);
    unsigned char *elements = input->stored[0].storage;
    memset(elements, 1, (size_t)length);
    memset(elements + border, 0, ZEROS);
    elements[peak - border] = DECOY;
    elements[peak] = PEAK;
    *(Facts *)input->facts =
        (Facts){.length = length,
                .zero_count = ZEROS,
                .greatest = {PEAK, {peak, peak}, {peak, peak}},
                .wrapped.sum = (uint64_t)length - ZEROS + (DECOY - 1) + (PEAK - 1)};
}

static void fill_input(Input *input, Random *random) {
    input_add(input, input->source->layout, &input->type, random);
    input_add_slices(input, random);
    input->facts = memset(check_allocate(input->slice_count, sizeof(Facts)), 0,
                          (size_t)input->slice_count * sizeof(Facts));
    if (input->source->data == DATA_PAST_32_BITS)
        fill_past_32_bits(input, random);
    else if (input->slice_length > 0)
        fill_slices(input, random);
}

/* ---- The results ---- */

static const ReductionReference *reference_of(const Promise *promise) {
    return (const ReductionReference *)promise->reference;
}

static Answer reduce_slice(const Promise *promise, const Question *question, const Facts *facts) {
    const int64_t nan_index = question->last ? facts->nans.last : facts->nans.first;
    if (facts->nan_count == facts->length)
        return promise_fall_back(facts->length == 0 ? promise->empty : promise->all_nan, question,
                                 facts->length, nan_index);
    if (facts->nan_count > 0 && promise->nan == NAN_PROPAGATES)
        return answer_of(question->output->nan);
    if (facts->nan_count > 0 && promise->nan == NAN_INDEX_WINS)
        return answer_of((uint64_t)nan_index);
    return promise->reference ? reference_of(promise)->reduce(question, facts) : no_answer;
}

static Answer answer_slice(void *closure, const Question *question, int64_t slice,
                           const uint64_t *terms, int term_count) {
    const Trial *trial = closure;
    const Promise *promise = trial->promise;
    const Facts *facts = (const Facts *)trial->input->facts + slice;
    const Encoding *output = question->output;
    bool has_nan = facts->nan_count > 0;
    for (int i = 0; i < term_count; i++)
        has_nan |= encoding_is_nan(output, terms[i]);
    if (term_count == 0)
        return reduce_slice(promise, question, facts);
    if (has_nan && promise->input.is_float && promise->nan == NAN_PROPAGATES)
        return answer_of(output->nan);
    if (!promise->reference || !reference_of(promise)->combine ||
        (facts->length == 0 && promise->may_round && output->is_float))
        return no_answer;

    const bool starts_with_term = facts->length == 0;
    Answer answer = starts_with_term ? answer_of(encoding_canonical(output, terms[0]))
                                     : reduce_slice(promise, question, facts);
    for (int i = starts_with_term; i < term_count && answer.is_known; i++)
        answer = reference_of(promise)->combine(question, answer.bits, terms[i]);
    return answer;
}

static void draw_call(Trial *trial) { slices_draw_call(trial, answer_slice, trial); }

const Kind reduction_kind = {.name = "reduction",
                             .shape_rule = "reduce",
                             .type_rule = "own",
                             .cuts = "kept states",
                             .most_inputs = 1,
                             .states_odds = 10,
                             .find_reference = reduction_find_reference,
                             .check_words = check_words_of_slices,
                             .add_cases = reduction_add_cases,
                             .fill_input = fill_input,
                             .draw_call = draw_call,
                             .operand_count = slices_operand_count,
                             .operand = slices_operand};
