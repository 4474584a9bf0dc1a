/* The kind "normalisation": each result comes from one element, and from all of its slice. */
#include "../../dtype.h"
#include "../slice_view.h"
#include "../slices.h"
#include "normalisation.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static const char *const role_names[ROLE_COUNT] = {"x", "weight", "bias"};

static void lay_out_output(Trial *trial) {
    const Task *task = trial->input->source->details;
    Layout layout = trial->input->source->layout;
    layout.reduced = 0;
    if (task->output_place == OUTPUT_SCRAMBLED) {
        layout.margin = random_below(&trial->random, 4);
        layout_scramble(&layout, &trial->random, false);
    } else if (task->output_place == OUTPUT_COMPACT || layout_may_overlap(&layout)) {
        layout.margin = 0;
        layout_make_compact(&layout);
    }
    trial_lay_out_as(trial, layout);
}

static void pass_tensor(Trial *trial, Role role, int32_t index) {
    const Task *task = trial->input->source->details;
    SamebitsValue value = trial_tensor(trial, index);
    if (role != ROLE_X)
        trial_note_tensor(trial, role_names[role], index);
    if (task->in_place && task->overwritten == role) {
        trial->layouts[index] = trial->output_layout;
        trial->layouts[index].reduced = trial->input->source->layout.reduced;
        value = tensor_value(&trial->outputs[0]);
        trial_note(trial, ", %s in place", role_names[role]);
    }
    if (role == ROLE_X)
        trial->call.arguments[0] = value;
    else
        trial_set_option(trial, role_names[role], SAMEBITS_OPTION_TENSOR, value);
}

/* ---- The results ---- */

/* Slice by slice, the tensors of the input and the numbers of the results. */
typedef struct Walk {
    SliceView views[ROLE_COUNT]; /* an absent one has no `values` */
    int64_t *first_results, *later_results;
    float *values;
} Walk;

static Layout numbering_of_results(const Trial *trial) {
    Layout numbering = trial->input->source->layout;
    layout_make_compact(&numbering);
    return numbering;
}

static float factor_at(const Walk *walk, Role role, int64_t position) {
    return widen_to_single(&walk->views[role].stored->type, walk->views[role].values[position]);
}

static void expect_slice(Trial *trial, const Walk *walk, int64_t slice) {
    const Input *input = trial->input;
    const Task *task = input->source->details;
    bool is_all_nan = true;
    slice_view_read(&walk->views[ROLE_X], slice);
    for (Role role = ROLE_WEIGHT; role < ROLE_COUNT; role++)
        if (walk->views[role].values)
            slice_view_read(&walk->views[role], slice);
    for (int64_t i = 0; i < input->slice_length; i++) {
        walk->values[i] = factor_at(walk, ROLE_X, i);
        is_all_nan &= isnan(walk->values[i]) != 0;
    }
    steps_apply((const Steps *)trial->promise->reference, ((TaskFacts *)input->facts)->eps,
                walk->values, input->slice_length);

    const Question question = promise_question(trial->promise, &trial->output_type);
    for (int64_t i = 0; i < input->slice_length; i++) {
        const int64_t result = walk->first_results[slice] + walk->later_results[i];
        float value = walk->values[i];
        if (walk->views[ROLE_WEIGHT].values)
            value *= factor_at(walk, ROLE_WEIGHT, i);
        if (walk->views[ROLE_BIAS].values)
            value += factor_at(walk, ROLE_BIAS, i);
        trial_expect(trial, result,
                     is_all_nan ? promise_fall_back(trial->promise->all_nan, &question,
                                                    input->slice_length, 0)
                                : answer_of(round_single(&trial->output_type, value)));
        if (task->in_place && walk->views[task->overwritten].values)
            encoding_store(&trial->output_type, trial->before + trial->places[result],
                           walk->views[task->overwritten].values[i]);
    }
}

static void expect_results(Trial *trial) {
    const Input *input = trial->input;
    const TaskFacts *facts = input->facts;
    Walk walk = {.first_results = check_allocate(input->slice_count, sizeof(int64_t)),
                 .later_results = check_allocate(input->slice_length, sizeof(int64_t)),
                 .values = check_allocate(input->slice_length, sizeof(float))};
    walk.views[ROLE_X] = slice_view_create(input, 0);
    for (Role role = ROLE_WEIGHT; role < ROLE_COUNT; role++)
        if (facts->indices[role] >= 0)
            walk.views[role] = slice_view_create(input, facts->indices[role]);
    const Layout numbering = numbering_of_results(trial);
    layout_offsets(&numbering, ~numbering.reduced, walk.first_results);
    layout_offsets(&numbering, numbering.reduced, walk.later_results);
    for (int64_t slice = 0; slice < input->slice_count && input->slice_length > 0; slice++)
        expect_slice(trial, &walk, slice);
    for (Role role = ROLE_X; role < ROLE_COUNT; role++)
        slice_view_free(&walk.views[role]);
    free(walk.first_results);
    free(walk.later_results);
    free(walk.values);
}

static void draw_call(Trial *trial) {
    const Task *task = trial->input->source->details;
    const TaskFacts *facts = trial->input->facts;
    if (!dtype_equal(task->output.dtype, trial->input->type.dtype))
        trial_choose_output_type(trial, &task->output);
    slices_draw_axes(trial);
    lay_out_output(trial);
    for (Role role = ROLE_X; role < ROLE_COUNT; role++)
        if (facts->indices[role] >= 0)
            pass_tensor(trial, role, facts->indices[role]);
    if (task->has_eps) {
        trial_set_option(trial, "eps", SAMEBITS_OPTION_NUMBER,
                         (SamebitsValue){.type = SAMEBITS_VALUE_FLOAT, .as.real = facts->eps});
        trial_note(trial, ", eps=%a%s", facts->eps, task->has_tied_scale ? " (ties r)" : "");
    }
    expect_results(trial);
}

/* ---- For reports ---- */

/* The result's place in row-major order over the axes in the bit set `axes`. */
static int64_t index_along(const Trial *trial, unsigned axes, int64_t result) {
    Layout layout = trial->input->source->layout;
    int64_t stride = 1;
    for (int32_t axis = layout.rank - 1; axis >= 0; axis--) {
        layout.strides[axis] = axes >> axis & 1 ? stride : 0;
        stride *= axes >> axis & 1 ? layout.shape[axis] : 1;
    }
    return layout_offset_at(&layout, ~0U, result);
}

static Operand operand(const Trial *trial, int64_t result, int64_t index) {
    return slices_operand(trial, index_along(trial, ~trial->input->source->layout.reduced, result),
                          index);
}

static void print_source(const Trial *trial, int64_t result, FILE *file) {
    const unsigned axes = trial->input->source->layout.reduced;
    const int64_t slice = index_along(trial, ~axes, result);
    const Operand x = operand(trial, result, index_along(trial, axes, result));
    (void)fprintf(file, " (slice %" PRId64 ", %s; x is %a)", slice,
                  slice_data_name(((const TaskFacts *)trial->input->facts)->slice_data[slice]),
                  widen_to_single(x.type, x.bits));
}

const Kind normalisation_kind = {.name = "normalisation",
                                 .shape_rule = "slices",
                                 .type_rule = "own",
                                 .cuts = "kept",
                                 .output_types = "single",
                                 .most_inputs = 1,
                                 .shown_failures = 10,
                                 .find_reference = steps_find_reference,
                                 .add_cases = normalisation_add_cases,
                                 .fill_input = normalisation_fill_input,
                                 .draw_call = draw_call,
                                 .operand_count = slices_operand_count,
                                 .operand = operand,
                                 .print_source = print_source};
