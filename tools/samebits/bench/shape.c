#include "shape.h"

#include <stdbool.h>
#include <stddef.h>

/* A first extent of 0 is whatever the size leaves for it. */
static const struct {
    const char *name;
    BenchShape shape;
    bool is_column_major;
} shapes[] = {
    {"all", {.rank = 1, .extents = {0}, .axis_count = 1, .axes = {0}}, false},
    {"rows", {.rank = 2, .extents = {0, 4096}, .axis_count = 1, .axes = {1}}, false},
    {"columns", {.rank = 2, .extents = {0, 4096}, .axis_count = 1, .axes = {0}}, false},
    {"short-rows", {.rank = 2, .extents = {0, 8}, .axis_count = 1, .axes = {1}}, false},
    {"thin-columns", {.rank = 2, .extents = {0, 8}, .axis_count = 1, .axes = {0}}, false},
    {"odd-rows",
     {.rank = 2, .extents = {0, 1001}, .axis_count = 1, .axes = {1}, .offset = 1},
     false},
    {"channels",
     {.rank = 4, .extents = {0, 256, 64, 64}, .axis_count = 3, .axes = {0, 2, 3}},
     false},
    {"transposed", {.rank = 2, .extents = {0, 4096}, .axis_count = 1, .axes = {1}}, true},
    {"logits", {.rank = 2, .extents = {8, 131072}, .axis_count = 1, .axes = {1}}, false},
    {"l2-rows", {.rank = 2, .extents = {32, 2048}, .axis_count = 1, .axes = {1}}, false},
    {"tiny", {.rank = 2, .extents = {4, 8}, .axis_count = 1, .axes = {1}}, false},
};

const char *bench_shape_name_at(int32_t index) {
    return (size_t)index < sizeof shapes / sizeof *shapes ? shapes[index].name : NULL;
}

BenchShape bench_shape_at(int32_t index, int64_t elements) {
    BenchShape shape = shapes[index].shape;
    if (shape.extents[0] == 0) {
        for (int32_t axis = 1; axis < shape.rank; axis++)
            elements /= shape.extents[axis];
        shape.extents[0] = elements > 0 ? elements : 1;
    }
    shape.elements = 1;
    for (int32_t i = 0; i < shape.rank; i++) {
        const int32_t axis = shapes[index].is_column_major ? i : shape.rank - 1 - i;
        shape.strides[axis] = shape.elements;
        shape.elements *= shape.extents[axis];
    }
    return shape;
}
