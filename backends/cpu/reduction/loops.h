/* A fold's loops for one instruction set, as the walk (walk.c) sees them.
 *
 * Totals are stored as arrays of the fold's Total: `wide_lanes` slices each, field by field. */
#ifndef SAMEBITS_BACKENDS_CPU_REDUCTION_LOOPS_H
#define SAMEBITS_BACKENDS_CPU_REDUCTION_LOOPS_H

#include "backends/cpu/slicing/loops.h"
#include "ops/reduction/build.h"

/* One lane of an Enclosure. They are stored as Totals are, and the head is the first field. */
enum { ENCLOSURE_BYTES = 24 };

/* Rows of adjacent elements, in each input. */
typedef struct Block {
    const char *data[MAX_FOLD_INPUTS];
    int64_t row_strides[MAX_FOLD_INPUTS];
    /* A row of the second input is all one element, and `data` has only one step's worth of it. */
    bool second_repeats;
    const uint8_t *mask; /* NULL, or a byte an element, with zeros after each row's end */
    int64_t mask_stride;
    bool masks_rows; /* for `down`: the mask has only one byte a row */
    int64_t rows, width;
    /* The index of the first element folded, and the change from one to the next. */
    int64_t first_index, index_stride;
    const int64_t *column_index; /* NULL, or what each column adds to its indices */
    bool fresh;                  /* the totals hold nothing yet, and are to be overwritten */
    bool may_stop_early;         /* only the answers are wanted, and not the Totals as states */
    bool takes_handfuls;         /* the Totals may be as loose as those make them */
} Block;

/* What fold_briefly wrote for each slice. */
typedef enum BriefForm {
    BRIEF_NOTHING, /* it has no loop for this rule */
    BRIEF_OUTPUTS, /* the output itself, in `outputs`; the next two go to `room` */
    BRIEF_ANSWERS, /* what `finish` would write */
    BRIEF_BOUNDS   /* what round_briefly takes */
} BriefForm;

/* The number of a state to which terms go: its first word, and the weight of that. */
typedef struct BinnedPlace {
    int word, lowest;
} BinnedPlace;

enum { MOST_BINNED_TERMS = 4 };

typedef struct CpuFold {
    int key_lanes;    /* the elements of one step */
    int group_lanes;  /* the columns that `down` reads together */
    int column_bytes; /* the scratch that `down` needs for each column */

    /* Folds row r into every lane of the r-th Total. With a mask, a row must be readable up to a
     * multiple of key_lanes. */
    void (*along)(const Rule *rule, const Block *block, void *totals);
    /* After `along`: leaves row r in lane r. */
    void (*collapse)(const Rule *rule, void *totals, int64_t rows);
    /* Folds column c into lane c. Rows must be readable up to a multiple of group_lanes. */
    void (*down)(const Rule *rule, const Block *block, void *totals, void *scratch);

    void (*clear)(void *totals, int64_t lanes);
    void (*merge)(const Rule *rule, void *into, const void *from, int64_t lanes);
    /* Writes the bits of each result as an int64, or for a fold that rounds, its Enclosure. `old`
     * has the outputs' bits if the rule accumulates, and may be `results`. */
    void (*finish)(const Rule *rule, const void *totals, int64_t lanes, const int64_t *old,
                   int output, void *results);

    /* NULL unless the fold has early answers. Whether the elements after those of one row's
     * collapsed Total cannot change its answer. */
    bool (*is_final)(const Rule *rule, const void *total);

    /* NULL unless the fold has one input, and vectors. Each column of the block is a whole slice of
     * up to BRIEF_LENGTH elements, and has no mask or term. */
    BriefForm (*fold_briefly)(const Rule *rule, const Block *block, void *room, void *outputs);
    /* Needs rounding to nearest. Writes outputs, with all bits set in those that are undecided, and
     * returns whether there are none such. */
    bool (*round_briefly)(const Rule *rule, const void *bounds, int64_t count, void *results);

    /* NULL unless the fold has HAS_BINNED_TERMS, and vectors. Writes `count` terms of each kind,
     * one kind after another. Returns how many kinds are not all 0, or 0 if `largest` is too large
     * for it. */
    int (*bin_terms)(const double *reals, int64_t count, double largest, double *terms,
                     BinnedPlace *places);

    void (*scan)(const Rule *rule, const Scan *scan); /* NULL unless the fold is sliced */
    /* NULL unless it has Sketches too. The second needs rounding to nearest, and returns whether
     * it decided all of its float32 results. */
    void (*sketch)(const Rule *rule, const SketchScan *scan);
    bool (*round_ratios)(const Rule *rule, const void *ratios, int64_t count, void *results);
} CpuFold;

#endif
