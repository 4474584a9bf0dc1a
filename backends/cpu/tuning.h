/* The numbers that tune the CPU's loops. They change speed, never a result.
 *
 * They were chosen with `samebits bench`, on the Xeon (AVX-512) of docs/performance.md and on an
 * AMD EPYC (AVX2). Each comment names the shapes to measure after a change, and what limits it. */
#ifndef SAMEBITS_BACKENDS_CPU_TUNING_H
#define SAMEBITS_BACKENDS_CPU_TUNING_H

#include <stdint.h>

// clang-format off
enum {
    /* ---- Threads ---- */
    THREAD_BYTES = 256 << 10, /* mid-sized tensors: the input that repays waking one more thread */
    TILES_PER_THREAD = 8,     /* few long rows: with fewer, tiles are narrowed or threads share each */
    LONG_ROW_PART = 2048,     /* the same: elements for each thread that repay merging a shared tile */
    LONG_COLUMN_PART = 512,   /* and for few long columns */
    FUNCTION_COST = 4,        /* mid-sized functions: a byte takes this many times a reduction's */

    /* ---- Tiles ---- */
    SMALL_BYTES = 64 << 10,     /* tiny calls: up to here, the scratch is on the stack */
    SMALL_CAPACITY = 128,       /* lanes of that scratch: at least any group_lanes */
    SHORT_ROW = 32,             /* short rows: below this, transposing beats merging lane by lane */
    ALONG_TILE_ROWS = 32,       /* rows: the slices that are finished together */
    GATHERED_TILE_BYTES = 1024, /* strided views: a gathered tile and its totals stay in L1 */
    COLUMN_TILE_BYTES = 16384,  /* columns: of each row, whole pages, which prefetch well */
    COLUMN_TILE_LANES = 4096,   /* the same for narrow types: their Lanes must stay in L2 */
    COLUMN_TILE_UNIT = 128,     /* lanes: a multiple of any group_lanes */

    LEAST_COLUMNS = 4,          /* few columns: with fewer, vectors run along the longest axis */
    SHORT_STRETCH = 8,          /* several reduced axes: below this, a longer one goes first */
    THIN_ROUNDS = 8,            /* thin matrices: rows side by side must repay merging their copies */

    /* ---- Loops ---- */
    CHAINED_STEPS = 64,          /* rows: a shorter one does not repay merging its chains */
    PASS_ROWS = 8,               /* columns: more distant rows than this evict each other */
    PREFETCH_BYTES = 2048,       /* rows from memory: how far ahead */
    COLUMN_PREFETCH_BYTES = 768, /* columns from memory: of each row in a pass */
    GATHER_PREFETCH_BYTES = 4096, /* short rows from memory */
    MAP_PIECE_BYTES = 2048,      /* strided maps: the copies of all operands stay in L1 */
    SHORT_MAP_AXIS = 16,         /* maps over short rows: below this, a longer axis goes first */

    /* ---- The exact path and states ---- */
    TRANSPOSED_BYTES = 32 << 10,   /* hard columns: their transposed copy stays in L1 */
    SHARED_LINE_BYTES = 8192,      /* the same, untransposed: of each turn, if that is more than */
    SHARED_LINE_ROWS = 8,          /* this many rows; neighbours take turns while their lines are hot */
    TILE_STATES_BYTES = 384 << 10, /* `partial`: enough for SMALL_CAPACITY of the largest states */
    ROW_PIECE = 32 << 10,          /* `partial`: a longer piece costs less to start, */
    COLUMN_PIECE = 4 << 10         /* and is rounded more often */
};
// clang-format on

/* How many threads repay their start on that much input. */
static inline int threads_for(int64_t bytes, int most) {
    int64_t wanted = bytes / THREAD_BYTES;
    return wanted < 1 ? 1 : wanted < most ? (int)wanted : most;
}

#endif
