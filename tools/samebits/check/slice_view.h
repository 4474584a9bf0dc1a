/* Reads and writes the slices of an input whose shape rule is "reduce" or "slices". */
#ifndef SAMEBITS_TOOL_CHECK_SLICE_VIEW_H
#define SAMEBITS_TOOL_CHECK_SLICE_VIEW_H

#include "input.h"

/* Call once the input has its values' tensors. Counts the slices, and adds the mask if any. */
void input_add_slices(Input *input, Random *random);

/* One tensor of an input, broadcast to the case's shape. */
typedef struct SliceView {
    const Stored *stored;
    int64_t length;
    int64_t *starts;  /* of the slices */
    int64_t *within;  /* where the elements of one lie from its start */
    uint64_t *values; /* room for the elements of one */
} SliceView;

SliceView slice_view_create(const Input *input, int32_t index);
void slice_view_free(SliceView *view);

/* These copy between a slice and `values`. */
void slice_view_read(const SliceView *view, int64_t slice);
void slice_view_write(const SliceView *view, int64_t slice);

/* The view of the mask. Without a mask it keeps everything, and its `values` is NULL. */
SliceView mask_view_create(const Input *input);

/* Reads a slice of the mask, and returns how many elements it keeps. */
int64_t mask_view_read(const SliceView *mask, int64_t slice);

/* After mask_view_read: moves the elements that the mask keeps to the front of `values`. */
void mask_view_pack(const SliceView *mask, const SliceView *view);

/* The reverse, for the first `count`. The other places get special values, which would show. */
void mask_view_spread(const SliceView *mask, const SliceView *view, int64_t count,
                      const Specials *specials, Random *random);

/* Where the slices have their telling elements: at every position if there are slices enough, and
 * otherwise at the edges of loops. */
typedef struct Marks {
    int64_t edges[LAYOUT_MAX_EDGES];
    int edge_count; /* 0 for every position */
    int64_t first_edge;
} Marks;

/* The slices must not be empty. */
void marks_init(Marks *marks, const Input *input, Random *random);

/* A position below `count`. */
int64_t marks_at(const Marks *marks, int64_t slice, int64_t count);

#endif
