/* Where the elements of a checked tensor lie, and which of them form a slice. */
#ifndef SAMEBITS_TOOL_CHECK_LAYOUT_H
#define SAMEBITS_TOOL_CHECK_LAYOUT_H

#include "../random.h"

#include <stdio.h>

enum { LAYOUT_MAX_RANK = 6 };

/* Everything is counted in elements. */
typedef struct Layout {
    int32_t rank;
    int64_t shape[LAYOUT_MAX_RANK];
    int64_t strides[LAYOUT_MAX_RANK];
    unsigned reduced; /* bit i is set if axis i is reduced */
    int64_t margin;   /* unused elements before the lowest one and after the highest */
} Layout;

/* Compact, with one slice or `count`, each of that length. */
Layout layout_vector(int64_t length);
Layout layout_rows(int64_t count, int64_t length);
Layout layout_columns(int64_t count, int64_t length);

/* Row-major strides for the shape that is there. */
void layout_make_compact(Layout *layout);
bool layout_is_compact(const Layout *layout);

/* False only if no two elements share a place. */
bool layout_may_overlap(const Layout *layout);

/* Strides of a transposed, sliced or reversed view. With `may_overlap`, some may also be zero or
 * step within another axis, as in a sliding window. */
void layout_scramble(Layout *layout, Random *random, bool may_overlap);

/* Any rank, shape, axes and strides, with at most `most_elements`. */
Layout layout_random(Random *random, int64_t most_elements);

/* A random layout that broadcasts to the shape of `full`. Often it has that very shape. */
Layout layout_random_part(const Layout *full, Random *random);

/* The same elements, seen with the shape and the reduced axes of `full`. */
Layout layout_broadcast(const Layout *part, const Layout *full);

/* The number of index combinations of the axes in the bit set `axes`. */
int64_t layout_count(const Layout *layout, unsigned axes);

/* Their offsets from the element at index 0, in row-major order. */
void layout_offsets(const Layout *layout, unsigned axes, int64_t *offsets);

/* Entry `index` of that list. */
int64_t layout_offset_at(const Layout *layout, unsigned axes, int64_t index);

/* The size of the storage with its margins, and the place in it of the element at index 0. */
int64_t layout_span(const Layout *layout);
int64_t layout_origin(const Layout *layout);

enum { LAYOUT_MAX_EDGES = 256 };

/* Lists the positions in a slice where a kernel is likely to change loops: either side of each
 * power of two, of its last multiple, and of the same distance from the end. Returns how many. */
int layout_edges(int64_t length, int64_t edges[LAYOUT_MAX_EDGES]);

/* "shape [4, 8], strides [8, 1], margin 0", and the reduced axes if there are any. */
void layout_print(const Layout *layout, FILE *file);

#endif
