#include "slice_view.h"

#include <stdlib.h>

static void add_mask(Input *input, Random *random) {
    static const int64_t true_in_64[] = {32, 32, 60, 63, 2};
    Encoding type;
    encoding_init(&type, (DLDataType){kDLBool, 8, 1});
    const Stored *mask =
        input_add(input, layout_random_part(&input->source->layout, random), &type, random);
    const int64_t density = true_in_64[random_below(random, 5)];
    const bool is_any_byte = random_one_in(random, 2);
    for (size_t i = 0; i < mask->bytes; i++) {
        const unsigned char truth = is_any_byte ? 1 + random_below(random, 255) : 1;
        mask->storage[i] = random_below(random, 64) < density ? truth : 0;
    }
}

void input_add_slices(Input *input, Random *random) {
    const Case *source = input->source;
    input->slice_count = layout_count(&source->layout, ~source->layout.reduced);
    input->slice_length = layout_count(&source->layout, source->layout.reduced);
    input->patterns = check_allocate(input->slice_count, sizeof *input->patterns);
    for (int64_t slice = 0; slice < input->slice_count; slice++)
        input->patterns[slice] = source->data;
    if (source->is_masked)
        add_mask(input, random);
}

SliceView slice_view_create(const Input *input, int32_t index) {
    const Stored *stored = &input->stored[index];
    const Layout layout = layout_broadcast(&stored->layout, &input->source->layout);
    const SliceView view = {stored, input->slice_length,
                            check_allocate(input->slice_count, sizeof(int64_t)),
                            check_allocate(input->slice_length, sizeof(int64_t)),
                            check_allocate(input->slice_length, sizeof(uint64_t))};
    layout_offsets(&layout, ~layout.reduced, view.starts);
    layout_offsets(&layout, layout.reduced, view.within);
    return view;
}

void slice_view_free(SliceView *view) {
    free(view->starts);
    free(view->within);
    free(view->values);
}

void slice_view_read(const SliceView *view, int64_t slice) {
    const Stored stored = *view->stored;
    const int64_t start = view->starts[slice], length = view->length;
    for (int64_t i = 0; i < length; i++)
        view->values[i] = stored_element(&stored, start + view->within[i]);
}

void slice_view_write(const SliceView *view, int64_t slice) {
    const SliceView own = *view;
    const Stored stored = *view->stored;
    const int64_t start = view->starts[slice];
    for (int64_t i = 0; i < own.length; i++)
        encoding_store(&stored.type,
                       stored.origin + ((start + own.within[i]) * (int64_t)stored.type.size),
                       own.values[i]);
}

SliceView mask_view_create(const Input *input) {
    return input->source->is_masked ? slice_view_create(input, input_mask_index(input))
                                    : (SliceView){.length = input->slice_length};
}

int64_t mask_view_read(const SliceView *mask, int64_t slice) {
    if (!mask->values)
        return mask->length;
    slice_view_read(mask, slice);
    int64_t count = 0;
    for (int64_t i = 0; i < mask->length; i++)
        count += mask->values[i] != 0;
    return count;
}

void mask_view_pack(const SliceView *mask, const SliceView *view) {
    for (int64_t i = 0, count = 0; mask->values && i < mask->length; i++) {
        view->values[count] = view->values[i];
        count += mask->values[i] != 0;
    }
}

void mask_view_spread(const SliceView *mask, const SliceView *view, int64_t count,
                      const Specials *specials, Random *random) {
    for (int64_t i = mask->length - 1; mask->values && i >= 0; i--)
        view->values[i] = mask->values[i] ? view->values[--count]
                                          : data_draw(&view->stored->type, specials, 1, random);
}

void marks_init(Marks *marks, const Input *input, Random *random) {
    marks->edge_count = layout_edges(input->slice_length, marks->edges);
    marks->first_edge = random_below(random, marks->edge_count);
    if (input->slice_count >= input->slice_length)
        marks->edge_count = 0;
}

int64_t marks_at(const Marks *marks, int64_t slice, int64_t count) {
    return (marks->edge_count ? marks->edges[(marks->first_edge + slice) % marks->edge_count]
                              : slice) %
           count;
}
