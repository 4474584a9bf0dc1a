/* Where the results of `run` go, a box at a time: to .npy files, or else to stdout. A function that
 * fails has reported why. */
#ifndef SAMEBITS_TOOL_RUN_OUTPUTS_H
#define SAMEBITS_TOOL_RUN_OUTPUTS_H

#include "preview.h"
#include "replace_file.h"

enum { MAX_OUTPUTS = MAX_NEW_FILES };

/* Starts as zeros, and needs outputs_close. */
typedef struct Outputs {
    Array array; /* the type and shape of each, in C order and without data */
    int32_t count;
    Replacement replacement;
    size_t header_bytes;
    Preview previews[MAX_OUTPUTS];
} Outputs;

/* With NULL for `paths`, they are printed. */
bool outputs_open(Outputs *outputs, const Array *array, int32_t count, const char *const *paths);

/* False for a box that is left out in printing. */
bool outputs_need(const Outputs *outputs, const Box *box);

/* `elements` are the box's, in C order. */
bool outputs_put(Outputs *outputs, int32_t index, const Box *box, const void *elements);

/* Nothing is printed or replaced before this. */
bool outputs_deliver(Outputs *outputs);

void outputs_close(Outputs *outputs);

#endif
