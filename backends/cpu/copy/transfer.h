/* The arguments of a CpuCopy, as its loops pass them on. */
#ifndef SAMEBITS_BACKENDS_CPU_COPY_TRANSFER_H
#define SAMEBITS_BACKENDS_CPU_COPY_TRANSFER_H

#include "runtime/inline.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct Transfer {
    char *to;
    const char *from;
    int64_t to_stride, row_stride, column_stride; /* the last two are those of `from` */
    int64_t rows, width;
    bool is_outward; /* `from` is in the cache, and `to` may not be; else the reverse */
} Transfer;

/* Moves both pointers to that element, and leaves the extents as they are. */
INLINE Transfer transfer_from(Transfer piece, int64_t row, int64_t column, int bytes) {
    piece.to += row * piece.to_stride + column * bytes;
    piece.from += row * piece.row_stride + column * piece.column_stride;
    return piece;
}

#endif
