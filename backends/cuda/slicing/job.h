/* The one argument of every kernel of groups, running totals and windows. Plain C, shared by the
 * launch plan and the kernels. */
#ifndef SAMEBITS_BACKENDS_CUDA_SLICING_JOB_H
#define SAMEBITS_BACKENDS_CUDA_SLICING_JOB_H

#include "backends/cuda/block.h"
#include "ops/reduction/slicing/doubts.h"
#include "ops/reduction/slicing/tree.h"

enum {
    LABELS_A_THREAD = 8,       /* in the sort */
    WALKER_ARENA_WORDS = 5120, /* a block's shared memory for the exact path */
    WINDOW_SPAN_BITS = 4       /* a window with less reach than a span is folded for each result */
};

/* A thread takes one item of one line: a span of places, a node, a group or a result. */
typedef struct Seating {
    int64_t item_count;
    int line_bits;         /* a block has 2^line_bits lines, and of each the items that then fit */
    bool lines_first;      /* neighbouring threads and blocks have neighbouring lines, not items */
    uint32_t first_blocks; /* how many it takes to cover whichever comes first */
    int64_t blocks;
} Seating;

typedef struct GpuSlicingJob {
    /* These differ from one launch to the next. */
    Seating seating;
    int level; /* of the tree that grows */
    bool is_followed;

    /* A team is 2^team_bits neighbouring spans of a line, which make one leaf of `totals`. */
    int span_bits, team_bits;
    bool has_sketches;
    Tree totals, states;
    Doubts doubts;
    bool *failures; /* NULL, or for each block whether its Sketches left a result undecided */
    uint32_t *places_taken; /* by the groups that have been given theirs */
    char *cleared;          /* the part of the workspace that must start as zeros */
    int64_t cleared_bytes;  /* a multiple of 16 */
    Lines lines;
} GpuSlicingJob;

/* A walker's words are an odd number, so that those of a warp lie in different banks. */
INLINE int walker_words(const Rule *rule) { return (rule->state_words + rule->exact_words) | 1; }

INLINE int walkers_in_block(const Rule *rule) {
    return (int)smaller(WALKER_ARENA_WORDS / walker_words(rule), BLOCK_THREADS);
}

#endif
