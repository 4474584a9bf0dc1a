/* Reads labels of any integer type on the host. */
#ifndef SAMEBITS_TOOL_RUN_SLICING_LABELS_H
#define SAMEBITS_TOOL_RUN_SLICING_LABELS_H

#include "../../encoding.h"
#include "../../npy_file.h"

typedef struct Labels {
    Encoding type;
    const unsigned char *data;
    int64_t step; /* in bytes */
} Labels;

Labels labels_in(const Array *vector);

/* The group at that position, or -1 if the label is not one of 0 to count - 1. */
static inline int64_t labels_group_at(const Labels *labels, int64_t position, int64_t count) {
    const uint64_t bits = encoding_load(&labels->type, labels->data + position * labels->step);
    return bits & labels->type.sign || bits >= (uint64_t)count ? -1 : (int64_t)bits;
}

/* Sets `count` to the highest label plus one, or to 0 if that is less. It reads about `memory`
 * bytes at a time, and reports a failure. */
bool labels_find_count(NpyFile *file, size_t memory, int64_t *count);

#endif
