/* The one argument of every kernel of groups, running totals and windows. Plain C, shared by the
 * launch plan and the kernels. */
#ifndef SAMEBITS_BACKENDS_CUDA_SLICING_JOB_H
#define SAMEBITS_BACKENDS_CUDA_SLICING_JOB_H

#include "backends/cuda/block.h"
#include "ops/reduction/slicing/doubts.h"
#include "ops/reduction/slicing/tree.h"

enum {
    QUAD = 4,
    SPAN_BITS = 4,
    SPAN = 1 << SPAN_BITS,
    LABELS_A_THREAD = 8,      /* in the sort */
    WALKER_ARENA_WORDS = 5120 /* a block's shared memory for the exact path */
};

/* A thread takes one item of one line: a span of places, a node or a group. */
typedef struct Seating {
    int64_t line_count, item_count;
    int line_bits;         /* a block has 2^line_bits lines, and of each the items that then fit */
    bool lines_first;      /* neighbouring threads and blocks have neighbouring lines, not items */
    uint32_t first_blocks; /* how many it takes to cover whichever comes first */
    int64_t blocks;
} Seating;

/* One round of the sort. It puts the positions into bins of 2^bin_bits neighbouring groups. */
typedef struct SortRound {
    int bin_bits;
    int64_t bin_count; /* 0 if there is no such round */
    /* Each bin's size, and then its next free place. They lie 2^gap_bits apart, since additions to
     * one cache line wait for each other. */
    uint32_t *counters;
    int gap_bits;
    uint32_t *taken; /* the places that have been given to bins */
} SortRound;

/* The fine round has a bin for each group. A coarse one may come before it. */
enum { FINE_ROUND, COARSE_ROUND, SORT_ROUNDS };

/* What a coarse round leaves for the fine one. */
typedef struct __attribute__((aligned(8))) Member {
    uint32_t position;
    uint32_t group;
} Member;

typedef struct GpuSlicingJob {
    /* These differ from one launch to the next. */
    Seating seating;
    int level;     /* of the tree that grows */
    int round;     /* of the sort */
    int team_bits; /* a team has 2^team_bits neighbouring items of a line */
    bool is_followed;

    Tree totals, states;
    Doubts doubts;
    int64_t failure_count;
    bool *failures; /* NULL, or for each block whether its Sketches left a result undecided */
    SortRound rounds[SORT_ROUNDS];
    Member *members;
    char *cleared;         /* the part of the workspace that must start as zeros */
    int64_t cleared_bytes; /* a multiple of 16 */
    Lines lines;
} GpuSlicingJob;

/* A walker's words are an odd number, so that those of a warp lie in different banks. */
INLINE int walker_words(const Rule *rule) { return (rule->state_words + rule->exact_words) | 1; }

INLINE int walkers_in_block(const Rule *rule) {
    return (int)smaller(WALKER_ARENA_WORDS / walker_words(rule), BLOCK_THREADS);
}

#endif
