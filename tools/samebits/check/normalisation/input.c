/* Lays out and fills the tensors of a case. */
#include "../slice_view.h"
#include "normalisation.h"

#include <stdlib.h>

/* `turn` differs from case to case. One slice in seven is hard, and at least one. */
static SliceData data_of_slice(const Input *input, int64_t slice, int64_t turn, Random *random) {
    const Task *task = input->source->details;
    if (task->data == SLICE_MIXED)
        return (SliceData)((slice + turn) % SLICE_MIXED);
    if (task->data != SLICE_RARELY_HARD)
        return task->data;
    if (slice != turn % input->slice_count && !random_one_in(random, 7))
        return SLICE_NORMAL;
    return (SliceData)random_below(random, HARD_SLICE_DATA_COUNT);
}

/* Chooses eps for the slice that `view` holds, and puts its elements into some others too. */
static void tie_scales(const Input *input, const SliceView *view, int64_t model, Random *random) {
    const Task *task = input->source->details;
    TaskFacts *facts = input->facts;
    float *values = check_allocate(view->length, sizeof *values);
    slice_view_read(view, model);
    for (int64_t i = 0; i < view->length; i++)
        values[i] = widen_to_single(&input->type, view->values[i]);
    facts->eps = steps_tying_eps(task->steps, values, view->length, random);
    free(values);
    for (int64_t slice = 0; slice < input->slice_count; slice++) {
        if (slice == model || !random_one_in(random, 5))
            continue;
        shuffle_elements(view->values, view->length, random);
        slice_view_write(view, slice);
        facts->slice_data[slice] = facts->slice_data[model];
    }
}

static void fill_slices(const Input *input, Random *random) {
    const Task *task = input->source->details;
    TaskFacts *facts = input->facts;
    const int64_t turn = random_below(random, 1 << 30);
    SliceView view = slice_view_create(input, 0);
    for (int64_t slice = 0; slice < input->slice_count; slice++) {
        facts->slice_data[slice] = data_of_slice(input, slice, turn, random);
        slice_data_fill(facts->slice_data[slice], task->steps, &input->type, view.values,
                        view.length, random);
        slice_view_write(&view, slice);
    }
    if (task->has_tied_scale)
        tie_scales(input, &view, random_below(random, input->slice_count), random);
    slice_view_free(&view);
}

static Layout lay_out_factor(const Layout *full, Spread spread, Random *random) {
    if (spread == SPREAD_RANDOM)
        return layout_random_part(full, random);
    unsigned own_axes = full->reduced;
    if (spread == SPREAD_PER_SLICE)
        own_axes = ~full->reduced;
    if (spread == SPREAD_PER_ELEMENT || spread == SPREAD_SCALAR)
        own_axes = spread == SPREAD_SCALAR ? 0 : ~0U;
    Layout layout = {0};
    for (int32_t axis = 0; axis < full->rank; axis++)
        if (layout.rank > 0 || own_axes >> axis & 1)
            layout.shape[layout.rank++] = own_axes >> axis & 1 ? full->shape[axis] : 1;
    layout_make_compact(&layout);
    if (spread == SPREAD_PER_POSITION_STRIDED) {
        const int64_t steps[] = {1, -1, 2, -3};
        const int64_t step = steps[random_below(random, 4)];
        for (int32_t axis = 0; axis < layout.rank; axis++)
            layout.strides[axis] *= step;
        layout.margin = 1 + random_below(random, 7);
    }
    return layout;
}

/* A special value would hide too much if it served many elements, as a scalar does. */
static void add_factor(Input *input, Role role, Random *random) {
    const Task *task = input->source->details;
    const Layout layout = lay_out_factor(&input->source->layout, task->spreads[role], random);
    const Stored *stored = input_add(input, layout, &task->types[role], random);
    Specials specials;
    specials_init(&specials, &stored->type, true);
    const bool may_be_special = layout_count(&layout, ~0U) >= 7;
    for (size_t byte = 0; byte < stored->bytes; byte += stored->type.size)
        encoding_store(&stored->type, stored->storage + byte,
                       slice_data_draw_factor(&stored->type, &specials, may_be_special, random));
}

void normalisation_fill_input(Input *input, Random *random) {
    const Task *task = input->source->details;
    const Layout *layout = &input->source->layout;
    input_add(input, *layout, &input->type, random);
    input->slice_count = layout_count(layout, ~layout->reduced);
    input->slice_length = layout_count(layout, layout->reduced);
    TaskFacts *facts = input->facts =
        check_allocate(1, sizeof *facts + ((size_t)input->slice_count * sizeof(SliceData)));
    *facts = (TaskFacts){.eps = task->eps};
    if (layout_count(layout, ~0U) > 0)
        fill_slices(input, random);
    for (Role role = ROLE_WEIGHT; role < ROLE_COUNT; role++) {
        facts->indices[role] = task->spreads[role] == SPREAD_ABSENT ? -1 : input->stored_count;
        if (facts->indices[role] >= 0)
            add_factor(input, role, random);
    }
}
