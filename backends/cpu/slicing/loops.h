/* A fold's loops for groups, running totals and windows, on one instruction set. */
#ifndef SAMEBITS_BACKENDS_CPU_SLICING_LOOPS_H
#define SAMEBITS_BACKENDS_CPU_SLICING_LOOPS_H

#include "ops/reduction/slicing/lines.h"

/* Rows of adjacent elements, in which each lane is a track: a line, or a stretch of one. */
typedef struct Scan {
    const char *data;
    const uint8_t *mask; /* NULL, or a byte an element */
    int64_t rows, lanes; /* the lanes are a multiple of the fold's key_lanes */
    bool is_backwards;   /* from the last row to the first */
    /* An element's index is first_index + row * row_step + lane * lane_step. If `positions` is not
     * NULL, its entry stands in the place of `row`. */
    int64_t first_index, row_step, lane_step;
    const Position *positions;
    void *carried;  /* each lane's Total, which takes in the elements */
    int64_t period; /* if not 0, `carried` is emptied before each run of so many rows */
    /* NULL, or a Total for each element. It is set to `carried` as that element left it; or with
     * `joins`, merged with that. */
    void *each;
    bool joins;
} Scan;

/* As in a Scan. */
typedef struct SketchRows {
    const char *data;
    const uint8_t *mask;
} SketchRows;

/* A chunk of float32 running totals or windows, from their elements to Ratios at once. */
typedef struct SketchScan {
    SketchRows heads;
    SketchRows tails; /* for windows, the rows a reach before those: a multiple of the period */
    int64_t rows, lanes;
    int64_t period; /* if not 0, the length of a block, and there are no Totals */
    /* For each lane, the Totals of its block's earlier chunks, and for windows of all else that is
     * not in these tails. `next_carried` gets the first, with this chunk's heads. */
    const void *carried, *later;
    void *next_carried;
    void *room;   /* for a Total a row */
    void *ratios; /* one for each element, in the room of an Enclosure */
} SketchScan;

/* Loops on one lane, for a line of groups. They write Totals as the vector loops store them, with
 * `wide_lanes` side by side. */
typedef struct GroupLoops {
    int pile_bytes;
    /* Empties a Pile for each group, then puts in them the elements at those positions. `spills`
     * has room for a Total a group, and is touched only where a Pile overflows. */
    void (*fill_piles)(const Lines *lines, const Offsets *line, Places positions, void *piles,
                       void *spills);
    /* Sets the Totals of those groups from their Piles; or unless `fresh`, merges those in. */
    void (*total_piles)(const Rule *rule, const void *piles, const void *spills, Places groups,
                        bool fresh, int64_t *totals, int wide_lanes);
    /* Sets the Totals of those groups, which must be sorted, from their elements. */
    void (*fold_members)(const Lines *lines, const Offsets *line, Places groups, int64_t *totals,
                         int wide_lanes);
} GroupLoops;

#endif
