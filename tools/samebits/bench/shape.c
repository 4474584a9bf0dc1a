#include "shape.h"

#include <stdbool.h>
#include <stddef.h>

typedef enum Variant {
    PLAIN,
    COLUMN_MAJOR,
    WITH_VECTORS /* each later input is a vector along the reduced axis */
} Variant;

/* A first extent of 0 is whatever the size leaves for it. */
static const struct {
    const char *name;
    BenchShape shape;
    Variant variant;
} shapes[] = {
    {"all", {.rank = 1, .first.extents = {0}, .axis_count = 1, .axes = {0}}, PLAIN},
    {"rows", {.rank = 2, .first.extents = {0, 4096}, .axis_count = 1, .axes = {1}}, PLAIN},
    {"columns", {.rank = 2, .first.extents = {0, 4096}, .axis_count = 1, .axes = {0}}, PLAIN},
    {"short-rows", {.rank = 2, .first.extents = {0, 8}, .axis_count = 1, .axes = {1}}, PLAIN},
    {"thin-columns", {.rank = 2, .first.extents = {0, 8}, .axis_count = 1, .axes = {0}}, PLAIN},
    {"odd-rows",
     {.rank = 2, .first.extents = {0, 1001}, .axis_count = 1, .axes = {1}, .offset = 1},
     PLAIN},
    {"channels",
     {.rank = 4, .first.extents = {0, 256, 64, 64}, .axis_count = 3, .axes = {0, 2, 3}},
     PLAIN},
    {"transposed",
     {.rank = 2, .first.extents = {0, 4096}, .axis_count = 1, .axes = {1}},
     COLUMN_MAJOR},
    {"logits", {.rank = 2, .first.extents = {8, 131072}, .axis_count = 1, .axes = {1}}, PLAIN},
    {"l2-rows", {.rank = 2, .first.extents = {32, 2048}, .axis_count = 1, .axes = {1}}, PLAIN},
    {"tiny", {.rank = 2, .first.extents = {4, 8}, .axis_count = 1, .axes = {1}}, PLAIN},
    {"matrix-vector",
     {.rank = 2, .first.extents = {0, 4096}, .axis_count = 1, .axes = {1}},
     WITH_VECTORS},
    {"vector-matrix",
     {.rank = 2, .first.extents = {0, 4096}, .axis_count = 1, .axes = {0}},
     WITH_VECTORS},
};

const char *bench_shape_name_at(int32_t index) {
    return (size_t)index < sizeof shapes / sizeof *shapes ? shapes[index].name : NULL;
}

static void lay_out(BenchInput *input, int32_t rank, bool is_column_major) {
    input->elements = 1;
    for (int32_t i = 0; i < rank; i++) {
        const int32_t axis = is_column_major ? i : rank - 1 - i;
        input->strides[axis] = input->elements;
        input->elements *= input->extents[axis];
    }
}

BenchShape bench_shape_at(int32_t index, int64_t elements, int32_t input_count) {
    BenchShape shape = shapes[index].shape;
    const Variant variant = shapes[index].variant;
    if (shape.first.extents[0] == 0) {
        /* Whole cache lines, so that each input starts as well aligned as the first. */
        if (variant != WITH_VECTORS)
            elements = elements / input_count / 64 * 64;
        for (int32_t axis = 1; axis < shape.rank; axis++)
            elements /= shape.first.extents[axis];
        shape.first.extents[0] = elements > 0 ? elements : 1;
    }
    shape.later = shape.first;
    if (variant == WITH_VECTORS)
        shape.later.extents[1 - shape.axes[0]] = 1;
    lay_out(&shape.first, shape.rank, variant == COLUMN_MAJOR);
    lay_out(&shape.later, shape.rank, variant == COLUMN_MAJOR);
    shape.elements = shape.first.elements + ((input_count - 1) * shape.later.elements);
    return shape;
}
