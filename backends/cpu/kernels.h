/* What is compiled once for each instruction set, as the walk (walk.c) sees it.
 *
 * Totals are stored as arrays of the fold's Total: `wide_lanes` slices each, field by field. */
#ifndef SAMEBITS_BACKENDS_CPU_KERNELS_H
#define SAMEBITS_BACKENDS_CPU_KERNELS_H

#include "ops/build.h"

/* One lane of an Enclosure. They are stored as Totals are, and the head is the first field. */
enum { ENCLOSURE_BYTES = 24 };

/* Rows of adjacent elements. */
typedef struct Block {
    const char *data;
    const uint8_t *mask; /* NULL, or a byte an element, with zeros after each row's end */
    int64_t row_step, mask_step;
    int64_t rows, width;
    /* The index of the first element folded, and the change from one to the next. */
    int64_t first_index, index_step;
    const int64_t *column_index; /* NULL, or what each column adds to its indices */
    bool fresh;                  /* the totals hold nothing yet, and are to be overwritten */
} Block;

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
} CpuFold;

/* The most bytes that one step of a CpuMap reads or writes. */
enum { MAP_STEP_BYTES = 64 };

/* An elementwise op on `bytes` of adjacent outputs, a multiple of MAP_STEP_BYTES. Input i is either
 * adjacent too, or if moves[i] is false, one step's worth of the same element. */
typedef void CpuMap(const Rule *rule, char *output, const char *const *inputs, const bool *moves,
                    int input_count, int64_t bytes);

typedef struct CpuIsa {
    int wide_lanes;
    const CpuFold *folds[BUILD_COUNT];
    CpuMap *maps[4]; /* for elements of 1, 2, 4 and 8 bytes */
    /* Needs rounding to nearest. Returns whether any of the bits may be UNDECIDED. */
    bool (*round)(const void *enclosures, int64_t lanes, const Format *format, int64_t *bits);
    void (*store)(char *output, int64_t step, int bytes, const int64_t *bits, int64_t count);
} CpuIsa;

#endif
