#include "preview.h"

#include "../dtype.h"
#include "../element.h"

#include <stdio.h>
#include <string.h>

/* Past PREVIEW_CAPACITY elements, an axis shows EDGE_ITEMS at each end, as in NumPy. */
enum { EDGE_ITEMS = 3, LINE_WIDTH = 100 };

static bool is_shortened(const Array *array) {
    return array->bytes / dtype_size(array->dtype) > PREVIEW_CAPACITY;
}

static int64_t shown_extent(const Array *array, int32_t axis) {
    return array->shape[axis] > 2 * EDGE_ITEMS && is_shortened(array) ? 2 * EDGE_ITEMS
                                                                      : array->shape[axis];
}

static int64_t shown_count(const Array *array) {
    int64_t count = 1;
    for (int32_t axis = 0; axis < array->rank; axis++)
        count *= shown_extent(array, axis);
    return count < PREVIEW_CAPACITY ? count : PREVIEW_CAPACITY;
}

/* The place in the box, in C order, of shown element `number`. Negative if it is outside. */
static int64_t find_shown(const Array *array, const Box *box, int64_t number) {
    int64_t place = 0, stride = 1;
    for (int32_t axis = array->rank - 1; axis >= 0; axis--) {
        const int64_t shown = shown_extent(array, axis), item = number % shown;
        const int64_t skipped = item < EDGE_ITEMS ? 0 : array->shape[axis] - shown;
        const int64_t index = item + skipped - box->start[axis];
        if (index < 0 || index >= box->extents[axis])
            return -1;
        place += index * stride;
        stride *= box->extents[axis];
        number /= shown;
    }
    return place;
}

bool preview_shows(const Array *array, const Box *box) {
    for (int64_t i = shown_count(array) - 1; i >= 0; i--)
        if (find_shown(array, box, i) >= 0)
            return true;
    return false;
}

void preview_take(Preview *preview, const Array *array, const Box *box, const void *elements) {
    const size_t size = dtype_size(array->dtype);
    for (int64_t i = shown_count(array) - 1; i >= 0; i--) {
        const int64_t place = find_shown(array, box, i);
        if (place >= 0)
            memcpy(&preview->values[i], (const char *)elements + (size_t)place * size, size);
    }
}

typedef struct Printer {
    const Array *array;
    const uint64_t *values;
    bool shorten;
    int printed; /* elements so far; a high rank can pass PREVIEW_CAPACITY with no long axis */
    int column;
} Printer;

/* Prints what comes before an item of `axis`, and then `text`, the item or its start. */
static void print_item(Printer *printer, int32_t axis, bool first, const char *text) {
    const bool innermost = axis == printer->array->rank - 1;
    if (!first && innermost && printer->column + (int)strlen(text) + 3 <= LINE_WIDTH)
        printer->column += printf(", ");
    else if (!first)
        printer->column = printf(",\n%*s", axis + 1, "") - 2;
    printer->column += printf("%s", text);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the rank
static void print_items(Printer *printer, int32_t axis) {
    const Array *array = printer->array;
    const int64_t extent = array->shape[axis];
    for (int64_t i = 0; i < extent; i++) {
        if (printer->printed == PREVIEW_CAPACITY) {
            print_item(printer, axis, i == 0, "...");
            break;
        }
        if (printer->shorten && i == EDGE_ITEMS && extent - EDGE_ITEMS > i) {
            print_item(printer, axis, false, "...");
            i = extent - EDGE_ITEMS;
        }
        if (axis == array->rank - 1) {
            char text[ELEMENT_TEXT_SIZE];
            const uint64_t *value = &printer->values[printer->printed++];
            print_item(printer, axis, i == 0, element_format(array->dtype, value, text));
        } else {
            print_item(printer, axis, i == 0, "[");
            print_items(printer, axis + 1);
        }
    }
    printer->column += printf("]");
}

void preview_print(const Preview *preview, const Array *array) {
    if (array->rank == 0 || array->bytes == 0) {
        char text[ELEMENT_TEXT_SIZE];
        printf("%s\n", array->bytes ? element_format(array->dtype, preview->values, text) : "[]");
        return;
    }
    Printer printer = {.array = array, .values = preview->values, .shorten = is_shortened(array)};
    print_item(&printer, 0, true, "[");
    print_items(&printer, 0);
    printf("\n");
    if (printer.shorten) {
        char shape[SHAPE_TEXT_SIZE];
        printf("shortened from %s %s; -o FILE.npy writes all of it\n", dtype_name(array->dtype),
               array_format_shape(array, shape));
    }
}
