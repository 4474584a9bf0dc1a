/* Groups, running totals and windows: other ways to choose the slices of a reduction.
 *
 * Give a SamebitsSlicing as the `axis` of any reduction of one input that has a state (state.h).
 * Each result then has the bits of that op on its slice. The outputs have the input's shape, but
 * with `count` results along the axis if they are groups. samebits_query works as usual, and
 * samebits_partial gives the states of groups. `keepdims` and `accumulate` must be off.
 *
 * A slice with nothing in it gives the op's result for an empty slice. Where that is an error, an
 * index is -1 and a float extreme is NaN; an integer extreme needs `initial` with groups or
 * `where`. Since ABI version 3. */
#ifndef SAMEBITS_SLICING_H
#define SAMEBITS_SLICING_H

#include "samebits/state.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Which positions along the axis make slice i. */
typedef enum SamebitsSlicingKind {
    SAMEBITS_GROUPED = 1, /* those whose label is i */
    SAMEBITS_RUNNING = 2, /* 0 to i; with `reverse`, i to the end */
    SAMEBITS_ROLLING = 3  /* i - window + 1 to i, so the first slices are shorter */
} SamebitsSlicingKind;

/* Fields that belong to another kind must be 0. */
typedef struct SamebitsSlicing {
    size_t size;
    int32_t kind;    /* a SamebitsSlicingKind */
    int32_t reverse; /* running */
    int64_t axis;    /* negative counts from the end */

    /* Grouped: a vector of any integer type on the input's device, with a label for each position.
     * A label outside 0 to count - 1 belongs to no group. On a GPU there may be 2^31 positions. */
    const DLTensor *labels;
    int64_t count;

    int64_t window; /* rolling: 1 or more */

    /* Running: NULL, or a state whose elements are in every slice too, such as that of the chunks
     * before this one. It has the input's device and types, and its shape without the axis. */
    const SamebitsState *start;

    /* The index of the input's first position, for the index ops. samebits_partial has an offset
     * of its own, and wants 0 here. */
    int64_t offset;

    /* For float results: NaN where fewer elements than this are neither masked nor NaN. A state
     * does not hold that count, so this must be 0 with `start` and in samebits_partial. */
    int64_t min_count;
} SamebitsSlicing;

#ifdef __cplusplus
}
#endif

#endif
