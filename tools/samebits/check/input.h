/* The tensors that the calls of a case read, with the facts of each slice. */
#ifndef SAMEBITS_TOOL_CHECK_INPUT_H
#define SAMEBITS_TOOL_CHECK_INPUT_H

#include "rule.h"
#include "suite.h"

typedef struct Stored {
    Layout layout;
    Encoding type;
    /* Ends where its allocation does, so that a sanitizer sees a read past it. Elements that are
     * not the tensor's have values that would show in a result. */
    unsigned char *storage;
    unsigned char *origin; /* the element at index 0 */
    size_t bytes;
    size_t skew; /* bytes by which the storage is off its alignment */
} Stored;

/* The element at `offset` from the one at index 0. */
static inline uint64_t stored_element(const Stored *stored, int64_t offset) {
    return encoding_load(&stored->type, stored->origin + (offset * (int64_t)stored->type.size));
}

enum { INPUT_VALUES, INPUT_MASK };

typedef struct Input {
    const Case *source;
    /* The values and perhaps the mask, or else operands enough for any elementwise op. */
    int32_t stored_count;
    Stored stored[RULE_MAX_INPUTS];

    /* For reductions. */
    int64_t slice_count;
    int64_t slice_length;
    Facts *facts;    /* for each slice, in the output's row-major order */
    DataKind *kinds; /* likewise */
} Input;

void input_create(Input *input, const Case *source, const Encoding *type);
void input_free(Input *input);

/* Uninitialised room for `count` items, never NULL: without memory the tool reports and exits. */
void *check_allocate(int64_t count, size_t size);

#endif
