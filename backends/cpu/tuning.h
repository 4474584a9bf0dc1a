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
    MANY_THIN_ROUNDS = 128,     /* the same, where reading on into the next row wastes few lanes */
    JOINED_STRETCH = 256,       /* narrow views: up to here, copying stretches beats starting each */
    LEAST_JOINED_BYTES = 16,    /* the same: a shorter piece is slow to copy */

    /* ---- Brief slices ---- */
    BRIEF_LENGTH = 127,     /* the most that a lane of bytes can count */
    BRIEF_ROW = 64,         /* rows of 33 to 127: transposing a longer one costs more than it saves, */
    BRIEF_ROW_BYTES = 256,  /* unless it has no more bytes than this */
    BRIEF_COLUMN = 32,      /* few long rows: more streams of memory prefetch worse */
    BRIEF_TILE_LANES = 512, /* their bounds and outputs stay in L1 */

    /* ---- Loops ---- */
    HANDFUL_CHAINS = 2,          /* 16-bit rows: enough to hide latency, few enough for registers */
    HANDFUL_ROW = 256,           /* the same: a shorter row does not repay merging their Lanes */
    LEAST_HANDFUL_STEPS = 4,     /* the same: fewer do not repay giving a handful to its Lanes */
    LEAST_HANDFUL_ROWS = 6,      /* short columns: likewise */
    HANDFUL_PASS_ROWS = 8,       /* 16-bit and float64 columns: as PASS_ROWS */
    BUFFERED_PASS_BYTES = 8192,  /* masked columns: rows this near each other are one pass */
    CHAINED_STEPS = 64,          /* rows: a shorter one does not repay merging its chains */
    EARLY_ANSWER_ROW = 1 << 15,  /* rows: a shorter one is read whole, even by `any` */
    EARLY_ANSWER_PIECE = 512,    /* what is read of a longer one before the first look */
    PASS_ROWS = 8,               /* columns: more distant rows than this evict each other */
    WEIGHTED_PASS_ROWS = 6,      /* vector-matrix: the same, where one element serves each row */
    PREFETCH_BYTES = 2048,       /* rows from memory: how far ahead */
    COLUMN_PREFETCH_BYTES = 768, /* columns from memory: of each row in a pass */
    GATHER_PREFETCH_BYTES = 4096, /* short rows from memory */
    OUTWARD_COLUMNS = 128,       /* transposed outputs: a cache line of each stays in L1 */
    COPY_ROWS_AHEAD = 16,        /* the same, and narrow views: how far down it prefetches */
    SHORT_COPY_BYTES = 512,      /* narrow views: a longer row repays a call of memcpy */

    /* ---- The exact path and states ---- */
    LEAST_SIFTED = 24,             /* short hard rows: fewer elements are added faster one by one */
    /* Accumulating: once an element needs the second level, this many use it without a test. Such
     * elements come in crowds, among which the test is mispredicted. */
    BOTH_LEVELS_RUN = 128,
    LEAST_BROADCAST_SLICE = 16, /* a shorter one is reduced again as fast as its result is copied */
    WIDEST_SIFTED = 760,           /* wide data: elements that span more binades are added one by one */
    LONGEST_SKIP = 63,             /* hard data: tiles or pieces between tries of the fast path */
    TRANSPOSED_BYTES = 132 << 10,  /* hard columns: their transposed copy stays in L2 */
    COLUMN_BACKLOG_BYTES = 32 << 10, /* the same: room for 16 of the largest states, */
    BACKLOG_ROW_BYTES = 256,       /* and for runs of 512 elements */
    SIFTED_LINE_ROWS = 256,        /* the same, untransposed: rows that repay a turn of the Sieve */
    SHARED_LINE_BYTES = 8192,      /* likewise without it: of each turn, if that is more than */
    SHARED_LINE_ROWS = 8,          /* this many rows; neighbours take turns while their lines are hot */
    TILE_STATES_BYTES = 384 << 10, /* `partial`: enough for a group_lanes of the largest states */
    ROW_PIECE = 32 << 10,          /* `partial`: a longer piece costs less to start, */
    COLUMN_PIECE = 4 << 10         /* and is rounded more often */
};

/* Maps, on an AMD EPYC (Zen 3). */
enum {
    MAP_PIECE_BYTES = 2048,        /* strided rows: the copies of all operands stay in L1 */
    MAP_TILE_BYTES = 8192,         /* broadcasts over short rows, channels-last: likewise */
    SHORT_MAP_ROW_BYTES = 2048,    /* broadcasts: a longer row is not worth joining to others */
    ALIGNED_MAP_ROW_BYTES = 16384, /* long rows: these repay a piece that aligns the output */
    SMALL_MAP_TILE_BYTES = 1024,   /* many short axes: below this, a longer one goes third */
    SMALL_MAP_LAYER_BYTES = 256,   /* batches of matrices: below this, copies run across them */

    /* ---- Large tiles, for Fortran arrays ---- */
    LARGE_MAP_BYTES = 16 << 10,       /* an output above this repays allocating their buffers */
    NARROW_MAP_ROW_BYTES = 128,       /* up to here, a small tile has enough whole rows */
    LARGE_MAP_TILE_BYTES = 512 << 10, /* all of a tile's copies stay in L2 */
    SHARED_MAP_TILE_BYTES = 64 << 10, /* they shrink down to this, for TILES_PER_THREAD */
    LARGE_MAP_ROW_BYTES = 8192,       /* a longer row gains nothing */
    LARGE_MAP_RUN_BYTES = 512,        /* of adjacent elements of a transposed operand, */
    LARGE_MAP_ROWS = 128,             /* if that is no more elements than this */
    LONG_MAP_ROW_BYTES = 768,         /* such a row repays a call of the loop */
    CROWDED_BYTES = 32 << 10          /* rows times the power of two in their pitch: L1's size */
};

/* Products, on two AMD EPYCs: Zen 4 with AVX-512, and Zen 3 with AVX2. */
enum {
    /* ---- The choice of method ---- */
    FEW_ROWS = 8,          /* 1 to 16 rows by a large weight: with more, packing it is faster */
    SHORT_INNER_AXIS = 32, /* below this, vectors do not run along the lines */
    TINY_RESULTS = 100,    /* batches of small matrices: with more results, each fills vectors */
    LEAST_BATCHES = 8,     /* the same: fewer leave too many lanes empty */

    /* ---- Threads. A cost is the time that a reduction takes for an eighth of a byte. ---- */
    PACKED_COST = 4,        /* of a term, by each method */
    PACKED_PAIR_COST = 8,
    TALLY_COST = 16,
    TALLY_PAIR_COST = 64,
    RESULT_TERMS = 16,      /* rounding and storing a result take as long as this many terms */
    LINE_COST = 16,         /* packing a line takes as long as its terms with this many others */
    PATCH_BYTES = 64 << 10, /* small batches: a patch has as many as take this long */

    /* ---- Packed ---- */
    PACKED_DEPTH = 256,       /* 2048^3: a panel's rows stay in L1; a longer stretch widens the bound */
    BAND_COLUMNS = 192,       /* the same: a band stays in L2. A multiple of any tile's columns. */
    NARROW_BAND_COLUMNS = 96, /* in its place without AVX-512, where L2 may have only 512 KiB */
    PACKED_PATCH_SIDE = 768,  /* likewise a multiple. In pairs, a workspace then has 12 MiB. */
    GATHERED_LINES = 16,      /* lines of adjacent elements are transposed this many at a time */
    PLAIN_STRETCHES = 128,    /* long lines: with more, exact sums of stretches repay their cost */

    /* ---- Streamed and batched ---- */
    STREAMED_LINES = 4,           /* one row: columns that are read side by side */
    STREAMED_DEPTH = 4096,        /* the same: whole pages of each column, and the row stays in cache */
    ALONG_PATCH_COLUMNS = 256,    /* the same: these repay converting the row */
    ACROSS_PATCH_RESULTS = 16384, /* one row by a row-major weight: long runs, and Tallies in L2 */
    ACROSS_PREFETCH_BYTES = 256,  /* the same: how far ahead in each run */
    FEW_COLUMNS = 16,             /* with fewer, vectors run along them. A multiple of any lanes. */
    CONVERTED_LENGTH = 256,       /* strided columns and float8: the copy stays in L1. Likewise. */
    PATCH_BATCHES = 32,           /* tiny matrices: their copies and Tallies stay in L2. Likewise. */

    /* ---- Settling ---- */
    PRODUCT_BACKLOG = 1024,      /* cancelling data: results whose Tallies stay in L2 */
    SETTLING_DEPTH = 1024,       /* two lines as float64s stay in L1 */
    STRIDED_SETTLING_DEPTH = 128 /* outliers: the cache lines of a strided stretch stay in L2 */
};

/* Normalisations, on an AMD EPYC (Zen 5). Measure with `tools/dev bench --part normalisations`. */
enum {
    NORM_COST = 8,                /* threads: an element takes as long as this many bytes of a reduction */
    NORM_PATCH_FLOATS = 4096,     /* rows: a patch stays in L1 from one loop to the next */
    NORM_KEPT_FLOATS = 208 << 10, /* long slices: what is kept between passes stays in L2 */
    SHORT_NORM_ROW = 24,          /* short rows: below this, transposing beats merging lanes */
    FEW_NORM_COLUMNS = 8,         /* few columns: with fewer, vectors run along them */
    LEAST_NORM_COLUMNS = 128,     /* long columns: a narrower tile reads too little of each page */
    SETTLED_TOGETHER = 32         /* hard data: slices whose exact sums are on the stack at once */
};

/* Groups, running totals and windows, on an AMD EPYC. Measure with `--part slicings`. */
enum {
    SCAN_COST = 16,            /* threads: an element takes as long as this many bytes of a reduction */
    SCAN_TOTAL_BYTES = 20 << 10, /* the Totals of a chunk stay in L1 */
    MOST_SCAN_ELEMENTS = 1024, /* and so do its other copies */
    LEAST_TRACKS = 8,          /* rows: more streams of memory prefetch worse */
    MOST_TRACKS = 256,         /* columns: long runs of each row */
    LEAST_ROLLING_ROWS = 16,   /* of a chunk; a window keeps one Total for each chunk */
    LEAST_SEGMENT = 64,        /* short lines: segments of fewer positions do not repay their Totals */
    LONGEST_SKETCH_PAUSE = 32, /* a variance beside a steep trend: chunks between Sketches that fail */
    LEAST_GROUPED_LINES = 8,   /* with fewer, groups are folded on one lane */
    SHORT_GROUPED_LINE = 256,  /* below this too, even if the lines are not adjacent */
    TABLE_BYTES_A_POSITION = 15, /* where a Pile for each group would take more, they are sorted */
    CACHED_PILE_BYTES = 256 << 10, /* many groups: beyond this, Piles are prefetched */
    HUGE_PAGES_BYTES = 8 << 20, /* the same: from here on, scattered writes wait on page tables */
    PILES_AHEAD = 32,          /* by this many positions */
    SETTLED_PIECE_BITS = 9,    /* hard data: a piece repays the state that it starts from */
    SETTLED_LINES = 16         /* hard columns: neighbours take turns while their cache lines are hot */
};
// clang-format on

/* How many threads repay their start on that much input. */
static inline int threads_for(int64_t bytes, int most) {
    int64_t wanted = bytes / THREAD_BYTES;
    return wanted < 1 ? 1 : wanted < most ? (int)wanted : most;
}

#endif
