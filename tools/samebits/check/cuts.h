/* A random way to make one reduction in chunks: where to cut, and how to merge. */
#ifndef SAMEBITS_TOOL_CHECK_CUTS_H
#define SAMEBITS_TOOL_CHECK_CUTS_H

#include "layout.h"

enum { CUTS_MAX_CHUNKS = 4 };

typedef struct Chunk {
    int64_t start[LAYOUT_MAX_RANK];
    int64_t shape[LAYOUT_MAX_RANK];
} Chunk;

/* States have the numbers of their chunks. `target` is `a`, `b`, or a number not yet in use. */
typedef struct Merge {
    int32_t a, b, target;
} Merge;

typedef struct Cuts {
    int32_t count; /* of chunks, which may be empty. There is one merge fewer */
    Chunk chunks[CUTS_MAX_CHUNKS];
    Merge merges[CUTS_MAX_CHUNKS - 1];
    int32_t final_state;
    bool gives_shape; /* it is left out only where it may be */
} Cuts;

Cuts cuts_draw(const Layout *layout, Random *random);

/* Lines that start with a newline: the chunks as Python slices, and the merges. */
void cuts_print(const Cuts *cuts, int32_t rank, FILE *file);

#endif
