/* The elements of an array that get printed. They may arrive a box at a time. */
#ifndef SAMEBITS_TOOL_RUN_PREVIEW_H
#define SAMEBITS_TOOL_RUN_PREVIEW_H

#include "../box.h"

enum { PREVIEW_CAPACITY = 1000 };

typedef struct Preview {
    uint64_t values[PREVIEW_CAPACITY];
} Preview;

/* In these, `array` gives the type and shape, and needs no data. */

bool preview_shows(const Array *array, const Box *box);

/* `elements` are the box's, in C order. */
void preview_take(Preview *preview, const Array *array, const Box *box, const void *elements);

/* Prints nested lists to stdout. A large array is shortened, and a last line says so. */
void preview_print(const Preview *preview, const Array *array);

#endif
