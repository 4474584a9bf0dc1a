/* The numbers that tune the GPU's kernels and their launches. They change speed, never a result.
 *
 * They were chosen with `samebits bench --device cuda`, on the H200 and H100 of
 * docs/performance.md. Each comment names the shapes to measure after a change, and what limits it.
 */
#ifndef SAMEBITS_BACKENDS_CUDA_TUNING_H
#define SAMEBITS_BACKENDS_CUDA_TUNING_H

// clang-format off
enum {
    /* ---- Kernels ---- */
    LOADS_IN_FLIGHT = 4, /* rows, columns: of 16 bytes, by each thread; more would spill */
    SUM_LOADS = 8,       /* the same in sums, which have few threads but small Lanes */
    PAIR_SUM_LOADS = 6,  /* and in sums of float64 */
    MASKED_LOADS = 3,    /* columns with a mask: rows in flight; more would spill */
    SIFTED_BATCHES = 4,  /* hard data: a thread's in flight; more would spill */
    LEAST_SIFTED_STEPS = 4,    /* the same: a thread's elements that repay emptying its Sieves */
    SECOND_TRY_SHARE = 4, /* 16-bit log-probabilities: one undecided in this many repays it */
    MAP_LOADS = 4,       /* elementwise ops: of each input, by each thread, all at once */
    STAGED_MAP_LOADS = 2,  /* the same, where they are staged: the most; three inputs must fit */
    STAGED_MAP_BLOCKS = 5, /* the same: on a multiprocessor at once */
    FUNCTION_LOADS = 4,  /* functions: the most of each input, by each thread, all at once */
    FUNCTION_BLOCKS = 5, /* the same: on a multiprocessor at once; more would spill */
    POWER_BLOCKS = 3,    /* pow: likewise */
    ACCUMULATED_A_THREAD = 4, /* samebits_accumulate: the elements that a thread loads at once */
    EMPTIEST_MAP_TILE = 4, /* transposed maps: tiles are used if 1 in this many of their places is */

    /* ---- Teams ---- */
    SHORT_ROW_BYTES = 128, /* short rows: up to here a thread takes a whole one */
    SHORT_COLUMN = 32,     /* a middle axis: the same, for columns of that many elements */
    LOADS_PER_THREAD = 32, /* rows: enough to repay merging its Total */
    MOST_LOADS = 64,       /* rows, columns: beyond this a team grows, so that the last wave is short */
    BUSY_BLOCKS = 1024,    /* mid-sized tensors: enough to fill a large GPU twice */

    IDLE_LOADS = 4,        /* the same: while the GPU has idle room, a team grows down to these */
    JOINED_STRETCH_BYTES = 768, /* narrow views: up to here, single loads beat starting each stretch */
    SHORT_STRETCH = 8,     /* several reduced axes: below this, a longer one goes first */

    /* ---- Splitting slices ---- */
    LEAST_PART_LENGTH = 64,    /* columns: the elements of a slice that repay a Total in memory */
    PART_BYTES = 32 << 10,     /* whole tensors: the least that a block of a split slice reads */
    UNSPLIT_BYTES = 512 << 10, /* the same: a block reads this much in the time that splitting costs */
    MIN_SPLIT_LENGTH = 512,    /* many short columns: a shorter slice is never split */
    MOST_WAVES = 6,            /* few long slices: of blocks, among which to look for an even fill */
    BUSY_PERCENT = 92,         /* the same: a fill that ends that search */
    FEW_SLICES = 1 << 15,      /* `partial`: at a thread each, too few to fill a large GPU */
    EXACT_SHARE = 32 << 10,    /* hard data: elements for a block of the exact path */

    /* ---- The workspace's size ---- */
    POOL_KEPT_BYTES = 32 << 20, /* what the memory pool keeps for later calls, once it is idle */
    MAX_PARTS = 2048,           /* of one slice */
    MAX_TOTALS = 1 << 17,       /* parts of all slices together */
    MAX_TOTAL_BYTES = 15 << 20, /* and their Totals */
    MAX_STATE_BYTES = 16 << 20  /* exact states of all split slices together */
};

/* Products. Measure with `tools/dev bench --part products --device cuda`. */
enum {
    /* ---- Kernels ---- */
    FEW_THREADS = 128,     /* few lines: of a block */
    FEW_BLOCKS = 4,        /* the same: on a multiprocessor at once; more would spill */
    FEW_STAGES = 3,        /* the same: packets in flight for each of a thread's columns */
    TILE_BLOCKS = 3,       /* tiles: on a multiprocessor at once; more would spill */
    PAIR_BLOCKS = 2,       /* pairs: the same */
    REBUILD_BLOCKS = 3,    /* residues: the same */
    BAND_SLABS = 16,       /* the same: of rows, which stay in L2 while the columns pass */
    SETTLE_TOGETHER_LENGTH = 1024, /* open results: from here on a whole block takes one */

    /* ---- Choosing a method ---- */
    SMALL_RESULTS = 256,          /* small: the most in one matrix */
    SMALL_LENGTH = 64,            /* the same: of a line */
    MOST_FEW_LINES = 32,          /* few lines: beyond this, tiles are faster */
    LEAST_RESIDUE_LENGTH = 512,   /* residues: of a line, to repay rebuilding a result */
    LEAST_RESIDUE_REUSE = 400,    /* the same: results for each line, to repay splitting it */
    LEAST_RESIDUE_TERMS = 1 << 29, /* the same: in all, to repay four launches */

    /* ---- Pieces ---- */
    BUSY_MULTIPROCESSORS = 132,   /* few results: the inner axis is split to fill this many */
    LEAST_PRODUCT_PART = 512,     /* the same: positions that repay a result in memory */
    LONG_PRODUCT_PART = 1 << 16,  /* long lines: a longer part leaves too many results open */
    WIDE_PANEL_LINES = 4096,      /* residues: a panel loses lines down to here, then positions */
    LEAST_PANEL_SIDE = 1024,      /* the same: in a workspace too small for this, tiles are faster */
    MAX_PRODUCT_BYTES = 768 << 20 /* the workspace's size */
};

/* Normalisations. Measure with `tools/dev bench --part normalisations --device cuda`. */
enum {
    NORM_BLOCKS = 4,            /* on a multiprocessor at once; more would spill */
    NORM_QUADS = 16,            /* rows: for each thread, to repay working out the statistics */
    NORM_FLOAT32_QUADS = 8,     /* the same: in the norms of float32, which wait on memory */
    NORM_PACKED_BITS = 2,       /* short rows: a team has at least 2^this, or it wastes sectors */
    NORM_BUSY_THREADS = 512,    /* few slices: teams grow until a multiprocessor has this many */
    NORM_SPLIT_QUADS = 8,       /* the same: a thread with fewer is done before a cluster would be */
    NORM_ROUND_BYTES = 40 << 10 /* slices too long for the chip: of a block's slots */
};

/* Groups, running totals and windows. Measure with `tools/dev bench --part slicings --device cuda`. */
enum {
    LEAF_SPAN_BITS = 2,     /* long lines: in spans, what repays a thread's merging of a leaf */
    RETRY_BLOCKS = 1024,    /* the same: more would take longer to find that no Sketch failed */
    GROUP_LEAF_BITS = 6,    /* large groups: a thread folds up to two leaves' worth at their ends */
    LEAST_GROUP_ROW = 16,   /* groups of rows: from this width on, a thread takes four columns */
    MOST_GROUPS_IN_ONE_ROUND = 1 << 17, /* many groups: a cache line of each stays in L2, */
    LEAST_MEMBERS_IN_TWO_ROUNDS = 32,   /* as all the places do, for that many groups of these */
    COARSE_ROUND_BITS = 10, /* the same: in both rounds, a block's members then share bins */
    MOST_SPACED_COUNTERS = 1 << 14, /* fewer groups: up to here their counters lie apart, */
    COUNTER_GAP_BITS = 5,   /* a cache line each */
    GPU_PIECE_BITS = 6,     /* hard data: a piece repays the state that it starts from, */
    BUSY_WALKERS = 1 << 19, /* unless there would then be fewer than this */
    WALKER_BLOCKS = 528     /* the same: as many as a large GPU holds, so that they end at once */
};
// clang-format on

/* The blocks that a multiprocessor holds at once; more would spill. */
#define SKETCH_BLOCKS(is_running_sum) ((is_running_sum) ? 4 : 3)
#define GROUP_ROW_BLOCKS(pile_bytes) ((pile_bytes) > 32 ? 2 : 3)
#define RUNNING_BLOCKS(is_lean) ((is_lean) ? 3 : 2)
#define WINDOW_BLOCKS(is_lean, rounds) ((is_lean) ? 3 : (rounds) ? 1 : 2)
#define RESULT_BLOCKS(is_lean, is_heavy) ((is_lean) ? 4 : (is_heavy) ? 2 : 3)

/* The blocks of a fold that a multiprocessor holds at once. Fewer get more registers. */
#define RESIDENT_BLOCKS(rounds, is_heavy, total_bytes)                                             \
    (IS_LARGE_TOTAL(total_bytes) ? 1 : (rounds) || (is_heavy) ? 2 : 4)
#define BRIEF_RESIDENT_BLOCKS(rounds, is_heavy_pair, total_bytes)                                  \
    (RESIDENT_BLOCKS(rounds, false, total_bytes) +                                                 \
     ((rounds) && !(is_heavy_pair) && !IS_LARGE_TOTAL(total_bytes)))

/* Merging two of these would spill, unless a thread has all the registers that it can. */
#define IS_LARGE_TOTAL(bytes) ((bytes) > 128)

/* In the column and short-row kernels: as many as the registers hold. */
#define SLICES_PER_THREAD(rounds, lane_bytes, running_bytes)                                       \
    (((rounds) ? (running_bytes) > 24 : (lane_bytes) == 8) ? 2 : 4)

/* What a thread reads at once for its columns' handfuls; more would spill. */
#define HANDFUL_COLUMN_BYTES(handful_bytes) ((handful_bytes) > 64 ? 96 : 128)

/* A 16-bit slice that is one handful needs few registers, and reads few bytes. */
#define BRIEF_SLICES_PER_THREAD(slices, rounds, inputs, is_pair)                                   \
    ((rounds) && (inputs) == 1 && !(is_pair) ? 4 : (slices))

#endif
