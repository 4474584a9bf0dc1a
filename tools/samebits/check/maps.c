#include "maps.h"

#include "../dtype.h"

#include <stdlib.h>

// clang-format off
#define VECTOR(length) {.rank = 1, .shape = {length}, .strides = {1}}
#define MATRIX(rows, columns, down, across) {.rank = 2, .shape = {rows, columns}, .strides = {down, across}}
#define ROWS(rows, columns) MATRIX(rows, columns, columns, 1)
#define FORTRAN(rows, columns) MATRIX(rows, columns, 1, rows)
#define CHANNELS_LAST(images, channels, pixels) \
    {.rank = 3, .shape = {images, channels, pixels}, .strides = {(int64_t)(channels) * (pixels), 1, channels}}

const MapLayouts map_layouts[] = {
    {"Fortran order", FORTRAN(150, 137), FORTRAN(150, 137)},
    {"Fortran order, aligned and wide", FORTRAN(68, 140), FORTRAN(68, 140)},
    {"Fortran and C order, aligned and tall", FORTRAN(140, 68), ROWS(140, 68)},
    {"Fortran and C order", FORTRAN(75, 131), ROWS(75, 131)},
    {"Fortran order and a number", FORTRAN(131, 75), {0}},
    {"Fortran order, reversed", MATRIX(70, 67, -1, 70), ROWS(70, 1)},
    {"Fortran order, few columns", FORTRAN(2100, 3), VECTOR(3)},
    {"channels last", CHANNELS_LAST(2, 3, 1100), CHANNELS_LAST(2, 3, 1100)},
    {"channels last, one for each image", CHANNELS_LAST(3, 12, 290), {.rank = 3, .shape = {3, 1, 1}, .strides = {1, 1, 1}}},
    {"small transposed matrices", CHANNELS_LAST(37, 16, 5), CHANNELS_LAST(37, 16, 5)},
    {"short rows and a row", ROWS(601, 16), VECTOR(16)},
    {"short rows and a column", ROWS(601, 16), ROWS(601, 1)},
    {"odd rows and a row", ROWS(3001, 3), VECTOR(3)},
    {"odd rows and a column", ROWS(101, 101), ROWS(101, 1)},
    {"long rows and a column", ROWS(9, 1101), ROWS(9, 1)},
    {"every other column", MATRIX(9, 528, 1060, 2), ROWS(9, 528)},
};
// clang-format on

const int map_layout_count = COUNT(map_layouts);

static void draw_operand(Trial *trial, int32_t index, bool must_be_tensor) {
    const Stored *stored = &trial->input->stored[index];
    if (must_be_tensor || layout_count(&stored->layout, ~0U) == 0 || !trial_happens(trial, 4)) {
        trial->call.arguments[index] = trial_tensor(trial, index);
        return;
    }
    const uint64_t bits = stored_element(stored, 0);
    trial->layouts[index] = (Layout){0};
    trial->call.arguments[index] = number_value(&stored->type, bits, trial->number_texts[index]);
    trial_note_number(trial, trial->call.row->inputs[index], &stored->type, bits);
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

static Answer answer_by_row(const Promise *promise, const Question *question,
                            const uint64_t *operands, int32_t count, MapAnswer *answer) {
    int32_t nan_count = 0;
    for (int32_t i = 0; i < count; i++)
        nan_count += encoding_is_nan(&promise->input, operands[i]);
    if (nan_count == count)
        return promise_fall_back(promise->all_nan, question, count, 0);
    if (nan_count > 0 && promise->nan == NAN_PROPAGATES)
        return answer_of(question->output->nan);
    return promise->reference ? answer(promise->reference, question, operands) : no_answer;
}

static void expect_results(Trial *trial, MapAnswer *answer) {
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

    Question question = promise_question(trial->promise, &trial->output_type);
    for (int64_t result = 0; result < trial->result_count; result++) {
        question.output_index = result >= length;
        const uint64_t *own = operands + ((result - (question.output_index * length)) * count);
        if (trial->in_place >= 0)
            encoding_store(&trial->output_type, trial->before + trial->places[result],
                           own[trial->in_place]);
        trial_expect(trial, result, answer_by_row(trial->promise, &question, own, count, answer));
    }
    free(operands);
}

void maps_draw_call(Trial *trial, bool in_place, MapAnswer *answer) {
    const SamebitsRow *row = trial->call.row;
    const int32_t lead = (int32_t)random_below(&trial->random, row->input_count);
    for (int32_t i = 0; i < row->input_count; i++) {
        draw_operand(trial, i, i == lead);
        broadcast_into(&trial->output_layout, &trial->layouts[i]);
    }
    trial_lay_out(trial);
    if (dtype_equal(trial->output_type.dtype, trial->promise->input.dtype) && in_place) {
        trial->in_place = lead;
        invocation_set_input(&trial->call, lead, &trial->outputs[0]);
        trial_note(trial, ", %s in place", row->inputs[lead]);
    }
    expect_results(trial, answer);
}

int64_t maps_operand_count(const Trial *trial) { return trial->call.row->input_count; }

Operand maps_operand(const Trial *trial, int64_t result, int64_t index) {
    const Stored *stored = &trial->input->stored[index];
    const Layout view = layout_broadcast(&trial->layouts[index], &trial->output_layout);
    return (Operand){
        &stored->type,
        stored_element(stored, layout_offset_at(&view, ~0U, result % trial->output_length))};
}
