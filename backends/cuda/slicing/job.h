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
    int64_t bin_count;
    uint32_t *firsts, *ends; /* of each bin. Only the groups keep their firsts */
    uint32_t *taken;         /* by the bins that have been given their places */
} SortRound;

/* What a first round leaves for the second. */
typedef struct __attribute__((aligned(8))) Member {
    uint32_t position;
    uint32_t group;
} Member;

typedef struct GpuSlicingJob {
    /* These differ from one launch to the next. */
    Seating seating;
    int level;     /* of the tree that grows, or the round of the sort */
    int team_bits; /* a team has 2^team_bits neighbouring items of a line */
    bool is_followed;

    Tree totals, states;
    Doubts doubts;
    int64_t failure_count;
    bool *failures;      /* NULL, or for each block whether its Sketches left a result undecided */
    SortRound rounds[2]; /* the last comes first, if it has bins */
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
