#include "large_layouts.h"

#include "reference.h"

/* Enough for threads on the CPU, and for each way to spread work over a GPU. Strides are row-major
 * unless given. Lengths that are powers of 4 let a variance be a tie.
 *
 * A GPU splits a slice over blocks once a block would read over 512 KiB. Where that is the aim, the
 * shape is for elements of 4 bytes, and the longest axis is scaled to keep the bytes. */
static const LargeLayout large_layouts[] = {
    {"whole tensor", true, {.rank = 1, .shape = {1 << 18}, .reduced = 1}},
    {"whole tensor, misaligned", true, {.rank = 2, .shape = {3, 45007}, .reduced = 3, .margin = 1}},
    {"few long rows", true, {.rank = 2, .shape = {2, 135011}, .reduced = 2}},
    {"thin columns", true, {.rank = 2, .shape = {70001, 2}, .reduced = 1}},
    {"thin columns", true, {.rank = 2, .shape = {45007, 3}, .reduced = 1}},
    {"thin columns", true, {.rank = 2, .shape = {65536, 4}, .reduced = 1}},
    {"tall columns", true, {.rank = 2, .shape = {3400, 40}, .reduced = 1}},
    {"long channels", true, {.rank = 3, .shape = {9, 2, 15000}, .reduced = 5}},
    {"transposed whole", true, {.rank = 2, .shape = {300, 460}, .strides = {1, 300}, .reduced = 3}},
    {"reversed", true, {.rank = 1, .shape = {135011}, .strides = {-1}, .reduced = 1}},
    {"every other", true, {.rank = 2, .shape = {3, 45007}, .strides = {2, 6}, .reduced = 2}},
    {"rows of a block", false, {.rank = 2, .shape = {30, 4096}, .reduced = 2}},
    {"many rows", false, {.rank = 2, .shape = {500, 256}, .reduced = 2}},
    {"odd rows", false, {.rank = 2, .shape = {101, 1001}, .reduced = 2, .margin = 1}},
    {"many short rows", false, {.rank = 2, .shape = {9001, 8}, .reduced = 2}},
    {"short wide columns", false, {.rank = 2, .shape = {9, 8000}, .reduced = 1}},
    {"wide columns", false, {.rank = 2, .shape = {256, 320}, .reduced = 1}},
    {"odd columns", false, {.rank = 2, .shape = {401, 201}, .reduced = 1, .margin = 1}},
    {"channels", false, {.rank = 4, .shape = {16, 12, 16, 16}, .reduced = 13}},
    {"pooled", false, {.rank = 5, .shape = {9, 2, 64, 2, 4}, .reduced = 10}},
    {"outer and short inner axes", true, {.rank = 3, .shape = {5500, 3, 9}, .reduced = 5}},
    {"middle axis", false, {.rank = 3, .shape = {7, 300, 40}, .reduced = 2}},
};

size_t large_layout_count(void) { return COUNT(large_layouts); }

LargeLayout large_layout(size_t index, size_t position_bytes) {
    Layout layout = large_layouts[index].layout;
    int32_t longest = 0;
    for (int32_t axis = 1; axis < layout.rank; axis++)
        if (layout.shape[axis] > layout.shape[longest])
            longest = axis;
    if (large_layouts[index].is_split)
        layout.shape[longest] = layout.shape[longest] * 4 / (int64_t)position_bytes;
    if (layout.strides[0] == 0)
        layout_make_compact(&layout);
    return (LargeLayout){large_layouts[index].name, large_layouts[index].is_split, layout};
}
