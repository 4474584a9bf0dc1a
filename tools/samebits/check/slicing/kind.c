/* Draws a call with a slicing, and asks the plain op what its results must be. */
#include "../slices.h"
#include "slicing.h"

#include <inttypes.h>

/* ---- The arguments ---- */

static bool gives_indices(const Trial *trial) {
    return strcmp(trial->call.row->ties, "first") == 0;
}

/* The results of groups that are made through states cannot be NaN for want of elements, and
 * neither can those that continue a state. */
static bool draw_initial(Trial *trial, bool has_state) {
    const bool may_be_empty =
        trial->slicing.kind == SAMEBITS_GROUPED || trial->input->source->is_masked;
    const bool is_needed = trial->promise->empty.kind == FALLBACK_ERROR && may_be_empty &&
                           (has_state || !trial->output_type.is_float);
    if (!is_needed && !trial_happens(trial, 5))
        return false;
    Specials specials;
    specials_init(&specials, &trial->output_type, true);
    const uint64_t bits = data_draw(&trial->output_type, &specials, 4, &trial->random);
    if (!trial_set_option(trial, "initial", SAMEBITS_OPTION_NUMBER,
                          number_value(&trial->output_type, bits, trial->number_texts[0])))
        return false;
    trial_note_number(trial, "initial", &trial->output_type, bits);
    return true;
}

static void draw_slicing(Trial *trial, bool has_state) {
    static const int64_t min_counts[] = {1, 2, 5, 40};
    const Case *source = trial->input->source;
    SamebitsSlicing *slicing = &trial->slicing;
    slicing->axis =
        slicing_axis(source) - (random_one_in(&trial->random, 3) ? source->layout.rank : 0);
    slicing->reverse = slicing->kind == SAMEBITS_RUNNING && trial_happens(trial, 3);
    if (!source->is_for_states && trial_happens(trial, 2))
        slicing->offset = random_below(&trial->random, 100) << random_below(&trial->random, 34);
    if (!has_state && trial->output_type.is_float && trial_happens(trial, 4))
        slicing->min_count = min_counts[random_below(&trial->random, COUNT(min_counts))];
}

/* Passes `count` positions of the elements and the mask, from `first` on. */
static void pass_positions(Trial *trial, int64_t first, int64_t count) {
    const Input *input = trial->input;
    const int32_t axis = slicing_axis(input->source);
    for (int32_t i = 0; i < input->stored_count; i++) {
        if (i > 0 && i != input_mask_index(input))
            continue;
        const Stored *stored = &input->stored[i];
        Layout *layout = &trial->layouts[i];
        int64_t origin = layout_origin(&stored->layout);
        if (count < input->slice_length) {
            *layout = layout_broadcast(&stored->layout, &input->source->layout);
            layout->shape[axis] = count;
            origin += layout_count(layout, ~0U) > 0 ? first * layout->strides[axis] : 0;
        } else {
            *layout = stored->layout;
        }
        const SamebitsValue tensor = trial_tensor(trial, i);
        trial->tensors[i].byte_offset = (uint64_t)origin * stored->type.size;
        if (i == 0)
            trial->call.arguments[0] = tensor;
        else
            trial_set_option(trial, "where", SAMEBITS_OPTION_MASK, tensor);
    }
}

static bool plain_did(Trial *trial, SamebitsStatus status) {
    if (status != SAMEBITS_OK)
        (void)snprintf(trial->obstacle, sizeof trial->obstacle, "the plain op failed: %s",
                       samebits_last_error());
    return status == SAMEBITS_OK;
}

/* The state of `count` positions goes after the outputs. So it travels to their device with them,
 * and a change to it shows. */
static void add_start(Trial *trial, int64_t first, int64_t count, int64_t offset) {
    State *start = &trial->start;
    const int64_t axis = trial->slicing.axis;
    invocation_set_axes(&trial->call, "axis", &axis, 1);
    pass_positions(trial, first, count);
    trial_bind_on_cpu(trial, NULL);
    if (!plain_did(trial, invocation_partial_query(&trial->call, start)))
        return;
    start->tensor.byte_offset = trial_extend_output(trial, start->bytes);
    start->tensor.data = trial->before;
    plain_did(trial, invocation_partial(&trial->call, NULL, (ChunkPlace){.offset = offset + first},
                                        start));
    memcpy(trial->wanted + start->tensor.byte_offset, trial->before + start->tensor.byte_offset,
           start->bytes);
    trial->slicing.start = &start->state;
    trial_note(trial, ", start from %" PRId64 " more positions", count);
}

static void note_slicing(Trial *trial) {
    const SamebitsSlicing *slicing = &trial->slicing;
    if (slicing->kind == SAMEBITS_GROUPED) {
        trial_note(trial, ", count=%" PRId64, slicing->count);
        trial_note_tensor(trial, "labels", STORED_LABELS);
    } else if (slicing->kind == SAMEBITS_ROLLING) {
        trial_note(trial, ", window=%" PRId64, slicing->window);
    } else if (slicing->reverse) {
        trial_note(trial, ", reverse");
    }
    trial_note(trial, ", offset=%" PRId64 ", min_count=%" PRId64, slicing->offset,
               slicing->min_count);
}

/* ---- The results ---- */

typedef struct Asker {
    Trial *trial;
    bool has_initial;
    int64_t first;  /* the position of the first result, after those of a start */
    int64_t offset; /* the index of a line's position 0 */
    Invocation plain;
} Asker;

typedef struct Places {
    int64_t begin, end;
} Places;

static Places slice_of(const Asker *asker, int64_t index) {
    const Input *input = asker->trial->input;
    const SamebitsSlicing *slicing = &asker->trial->slicing;
    const int32_t *firsts = ((const Lines *)input->facts)->group_firsts;
    const int64_t end = asker->first + index + 1;
    if (slicing->kind == SAMEBITS_GROUPED)
        return (Places){firsts[index], firsts[index + 1]};
    if (slicing->kind == SAMEBITS_ROLLING)
        return (Places){end > slicing->window ? end - slicing->window : 0, end};
    return slicing->reverse ? (Places){index, input->slice_length} : (Places){0, end};
}

/* The plain op on `count` of the kept elements. */
static void ask_plain(Asker *asker, int64_t first, int64_t count, uint64_t *results) {
    Trial *trial = asker->trial;
    const Encoding *type = &trial->input->type;
    const DLTensor slice = {.data = ((const Lines *)trial->input->facts)->elements,
                            .device = {kDLCPU, 0},
                            .ndim = 1,
                            .dtype = type->dtype,
                            .shape = &count,
                            .byte_offset = (uint64_t)first * type->size};
    DLTensor outputs[PROMISE_MAX_OUTPUTS];
    invocation_set_input(&asker->plain, 0, &slice);
    for (int32_t i = 0; i < trial->call.row->output_count; i++) {
        outputs[i] = (DLTensor){
            .data = &results[i], .device = {kDLCPU, 0}, .dtype = trial->output_type.dtype};
        invocation_set_output(&asker->plain, i, &outputs[i]);
    }
    const SamebitsContext context = {.size = sizeof context, .threads = 1};
    plain_did(trial, invocation_call(&asker->plain, &context));
}

/* Says what result `index` of a line must be. Returns the length of its slice. */
static int64_t expect_result(Asker *asker, int64_t line, int64_t index) {
    Trial *trial = asker->trial;
    const Lines *lines = trial->input->facts;
    const Places places = slice_of(asker, index);
    const int64_t at = line * (trial->input->slice_length + 1);
    const int64_t first = lines->kept_before[at + places.begin];
    const int64_t count = lines->kept_before[at + places.end] - first;
    const int64_t numbers =
        lines->numbers_before[at + places.end] - lines->numbers_before[at + places.begin];

    uint64_t results[PROMISE_MAX_OUTPUTS] = {0};
    if (numbers < trial->slicing.min_count ||
        (count == 0 && trial->promise->empty.kind == FALLBACK_ERROR && !asker->has_initial))
        results[0] = results[1] = gives_indices(trial) ? UINT64_MAX : trial->output_type.nan;
    else
        ask_plain(asker, at + first, count, results);
    if (gives_indices(trial) && results[0] < (uint64_t)count)
        results[0] = (uint64_t)(asker->offset + lines->positions[at + first + (int64_t)results[0]]);

    const Layout *output = &trial->output_layout;
    const int32_t axis = slicing_axis(trial->input->source);
    const int64_t inner = layout_count(output, ~0U << (axis + 1));
    const int64_t result =
        (((line / inner * output->shape[axis]) + index) * inner) + (line % inner);
    for (int32_t i = 0; i < trial->call.row->output_count; i++)
        trial_expect(trial, (i * trial->output_length) + result, answer_of(results[i]));
    return count;
}

/* Work is counted in elements. A sample has as many results at the edges of loops as elsewhere. */
static void expect_results(Asker *asker, int64_t extent) {
    enum { WORK_A_CALL = 200, LEAST_WORK = 100000, WORK_AN_ELEMENT = 4 };
    Trial *trial = asker->trial;
    const int64_t line_count = trial->input->slice_count;
    memset(trial->is_known, false, (size_t)trial->result_count);
    int64_t allowed = LEAST_WORK + (WORK_AN_ELEMENT * line_count * trial->input->slice_length);
    int64_t work_a_line = 0;
    for (int64_t index = 0; index < extent && work_a_line <= allowed; index++)
        work_a_line += WORK_A_CALL + slice_of(asker, index).end - slice_of(asker, index).begin;
    if (work_a_line * line_count <= allowed) {
        for (int64_t i = 0; i < line_count * extent; i++)
            expect_result(asker, i / extent, i % extent);
        return;
    }
    int64_t edges[LAYOUT_MAX_EDGES];
    const int edge_count = layout_edges(extent, edges);
    for (int64_t i = 0; allowed > 0; i++) {
        const int64_t index = i % 2 ? edges[random_below(&trial->random, edge_count)]
                                    : random_below(&trial->random, extent);
        allowed -=
            WORK_A_CALL + expect_result(asker, random_below(&trial->random, line_count), index);
    }
}

static void draw_call(Trial *trial) {
    const Input *input = trial->input;
    const SlicingCase *details = input->source->details;
    SamebitsSlicing *slicing = &trial->slicing;
    *slicing = (SamebitsSlicing){.size = sizeof *slicing,
                                 .kind = details->kind,
                                 .count = details->count,
                                 .window = details->window};
    /* A state must be aligned, and the outputs are as far off as the input is. */
    const bool has_start =
        details->kind == SAMEBITS_RUNNING && input->stored[0].skew == 0 && trial_happens(trial, 2);
    const bool has_state = has_start || input->source->is_for_states;
    draw_slicing(trial, has_state);
    if (trial_happens(trial, 2))
        slices_set_flag(trial, "last");
    slices_draw_correction(trial);
    Asker asker = {trial, draw_initial(trial, has_state), .offset = slicing->offset};
    asker.plain = trial->call; /* it has no axes yet, to point into itself */

    const int64_t length = input->slice_length;
    const int64_t started = has_start ? random_below(&trial->random, (length / 2) + 1) : 0;
    const int64_t extent = details->kind == SAMEBITS_GROUPED ? details->count : length - started;
    trial->output_layout = input->source->layout;
    trial->output_layout.reduced = 0;
    trial->output_layout.shape[slicing_axis(input->source)] = extent;
    trial_lay_out(trial);

    asker.first = slicing->reverse ? 0 : started;
    if (has_start)
        add_start(trial, slicing->reverse ? extent : 0, started, asker.offset);
    slicing->offset += asker.first;
    pass_positions(trial, asker.first, length - started);
    if (details->kind == SAMEBITS_GROUPED)
        slicing->labels = trial_tensor(trial, STORED_LABELS).as.tensor;
    trial_set_option(trial, "axis", SAMEBITS_OPTION_AXES,
                     (SamebitsValue){.type = SAMEBITS_VALUE_SLICING, .as.slicing = slicing});
    note_slicing(trial);
    expect_results(&asker, extent);
}

/* The slices differ in length, so a report lists no operands. */
static int64_t operand_count(const Trial *trial) {
    (void)trial;
    return 0;
}

const Kind slicing_kind = {.name = "reduction",
                           .needs_states = true,
                           .fill_input = slicing_fill_input,
                           .draw_call = draw_call,
                           .operand_count = operand_count};
