/* Reaches the elements of a block on the host, by line and position. Lines are numbered in C order.
 * A loop over positions, around one over the lines of a strip, suits both rows and columns. */
#ifndef SAMEBITS_TOOL_RUN_SLICING_STRIP_H
#define SAMEBITS_TOOL_RUN_SLICING_STRIP_H

#include "job.h"

enum { STRIP_LINES = 64 };

/* Some neighbouring lines of an array. */
typedef struct Strip {
    int count;
    int64_t step; /* in bytes, from one position to the next */
    unsigned char *lines[STRIP_LINES];
} Strip;

/* The lines from `first` on, of an array that is broadcast to the current tile. NULL stands for a
 * mask that is all true. */
Strip strip_of(const Job *job, const Array *array, int64_t first);

static inline unsigned char *strip_element(const Strip *strip, int line, int64_t position) {
    return strip->lines[line] + position * strip->step;
}

#endif
