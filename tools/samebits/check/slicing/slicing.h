/* Groups, running totals and windows: what the files of this folder share.
 *
 * A case's layout reduces one axis, and a line is the elements along it. The results of a call are
 * held to the plain op on their slices: all of them, or a sample where that would take too long.
 * The others must be those of the scalar back end on one thread. */
#ifndef SAMEBITS_TOOL_CHECK_SLICING_SLICING_H
#define SAMEBITS_TOOL_CHECK_SLICING_SLICING_H

#include "../kind.h"

typedef enum Labelling {
    LABELS_FEW,
    LABELS_MANY,
    LABELS_MOSTLY_EMPTY,
    LABELS_SORTED,
    LABELS_ONE_HUGE,
    LABELLING_COUNT
} Labelling;

/* A line is filled in pieces, so that short slices are hard too. */
typedef enum Pieces {
    PIECES_NORMAL,
    PIECES_CANCELLING, /* huge values that cancel and leave a tie, so later results are in doubt */
    PIECES_RARELY_HARD,
    PIECES_HARD,
    PIECES_MIXED,
    PIECES_WHOLE_NUMBERS,
    PIECES_FAR_FROM_ZERO, /* above 2^40 if the type allows, and close together */
    PIECES_LARGE_MEAN,    /* the same, but of thousands of values in the wide types */
    PIECES_COUNT
} Pieces;

const char *pieces_name(Pieces pieces);

/* The `details` of a case. */
typedef struct SlicingCase {
    SamebitsSlicingKind kind;
    Labelling labelling;
    int64_t count, window;
    Pieces pieces;
} SlicingCase;

/* The labels' place in an input's `stored`. */
enum { STORED_LABELS = 1 };

/* An input's `facts`: the lines, arranged so that any slice is a compact vector. Positions are in
 * their own order, or for groups in that of their labels; a place is an index into that order. */
typedef struct Lines {
    int32_t *order;        /* the position at each place */
    int32_t *group_firsts; /* the first place of each group, and then the end of the last */
    /* Each of these has `slice_length + 1` entries a line. */
    int32_t *kept_before;    /* for each place, the earlier ones that the mask keeps */
    int32_t *numbers_before; /* and that are not NaN */
    int32_t *positions;      /* of the kept elements */
    unsigned char *elements; /* the kept ones */
} Lines;

static inline int32_t slicing_axis(const Case *source) {
    return __builtin_ctz(source->layout.reduced);
}

extern const Kind slicing_kind;

void slicing_fill_input(Input *input, Random *random);

/* Appends to the suite of the kind "reduction". */
void slicing_add_cases(Suite *suite);

#endif
