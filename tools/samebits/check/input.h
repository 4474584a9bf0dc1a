/* The tensors that the calls of a case read. */
#ifndef SAMEBITS_TOOL_CHECK_INPUT_H
#define SAMEBITS_TOOL_CHECK_INPUT_H

#include "promise.h"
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

typedef struct Input {
    const Case *source;
    Encoding type; /* the one under test, unless input_mix_types has changed it */
    /* Inputs enough for any op of the kind, and then the mask if the case has one. */
    int32_t stored_count;
    Stored stored[PROMISE_MAX_INPUTS];

    /* Where the shape rule is "reduce" or "slices". */
    int64_t slice_count;
    int64_t slice_length;
    Pattern *patterns; /* for each slice, in the output's row-major order; or NULL */
    void *facts;       /* what the kind has worked out for all of its ops, or NULL */
} Input;

/* Its place in `stored`, or -1. */
static inline int32_t input_mask_index(const Input *input) {
    return input->source->is_masked ? input->stored_count - 1 : -1;
}

/* For a kind's fill_input: one more tensor, whose elements are not yet set. */
Stored *input_add(Input *input, Layout layout, const Encoding *type, Random *random);

/* For an op whose two inputs may differ in type. Sets `type` to the one that the pair counts as,
 * from which the row's `output_type` gives the result's. */
void input_mix_types(Input *input, const Encoding *a, const Encoding *b);

void input_create(Input *input, const Case *source, const Encoding *type);
void input_free(Input *input);

/* Uninitialised room for `count` items, never NULL: without memory the tool reports and exits. */
void *check_allocate(int64_t count, size_t size);

#endif
