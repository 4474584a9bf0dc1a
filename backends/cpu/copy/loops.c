/* Compiled once for each instruction set: its two CpuCopy, COPY_IN_SYMBOL and COPY_OUT_SYMBOL. */
#include "backends/cpu/copy/transfer.h"
#include "backends/cpu/isa.h"

#include <string.h>

INLINE void copy_elements(Transfer piece, int bytes) {
    for (int64_t row = 0; row < piece.rows; row++) {
        Transfer line = transfer_from(piece, row, 0, bytes);
#pragma GCC unroll 4
        for (int64_t column = 0; column < piece.width; column++)
            store_bits(line.to + column * bytes, bytes,
                       load_bits(line.from + column * piece.column_stride, bytes));
    }
}

#if CPU_VECTORS
#include "backends/cpu/copy/transpose.h"

/* Writes each row in chunks, of which the last overlaps the one before it. Unless a chunk is a
 * whole vector, two of them cover a row. */
INLINE void copy_chunks(Transfer piece, int chunk, bool repeats, int bytes) {
    const int64_t last = piece.width * bytes - chunk;
    const int64_t ahead = COPY_ROWS_AHEAD * (piece.is_outward ? piece.to_stride : piece.row_stride);
    for (int64_t row = 0; row < piece.rows; row++) {
        char *to = piece.to + row * piece.to_stride;
        const char *from = piece.from + row * piece.row_stride;
        const Bytes copies = repeats ? repeated(from, bytes) : (Bytes){0};
        for (int64_t done = 0; done < last; done += chunk) {
            if (!repeats && chunk == VECTOR_BYTES)
                prefetch(piece.is_outward ? to : from, ahead + done);
            memcpy(to + done, repeats ? (const char *)&copies : from + done, (size_t)chunk);
            if (chunk < VECTOR_BYTES)
                break;
        }
        if (!repeats && chunk == VECTOR_BYTES)
            prefetch(piece.is_outward ? to : from, ahead + last + chunk - 1);
        memcpy(to + last, repeats ? (const char *)&copies : from + last, (size_t)chunk);
    }
}

/* For rows whose elements are adjacent, or that repeat one element. */
INLINE void copy_runs(Transfer piece, bool repeats, int bytes) {
    const int64_t length = piece.width * bytes;
    if (length >= VECTOR_BYTES)
        copy_chunks(piece, VECTOR_BYTES, repeats, bytes);
    else if (length >= VECTOR_BYTES / 2)
        copy_chunks(piece, VECTOR_BYTES / 2, repeats, bytes);
    else if (length >= 16)
        copy_chunks(piece, 16, repeats, bytes);
    else if (length >= 8)
        copy_chunks(piece, 8, repeats, bytes);
    else if (length >= 4)
        copy_chunks(piece, 4, repeats, bytes);
    else if (length >= 2)
        copy_chunks(piece, 2, repeats, bytes);
    else
        copy_chunks(piece, 1, repeats, bytes);
}

/* For rows, a vector wide or more, that take every `step`th element; -1 goes backwards. It reads
 * what lies between a row's elements, and nothing beyond its ends. */
INLINE void copy_spaced(Transfer piece, int step, int bytes) {
    const int lanes = VECTOR_BYTES / bytes;
    /* A sector's elements lie in `span` bytes, which begin `lowest` bytes from its first. */
    const int lowest = step < 0 ? bytes - SECTOR_BYTES : 0;
    const int span = step < 0 ? SECTOR_BYTES : (SECTOR_BYTES - bytes) * step + bytes;
    const Bytes within = byte_places() & (uint8_t)(bytes - 1);
    const Bytes places = (byte_places() - within) * (uint8_t)step + within - (uint8_t)lowest;
    piece.column_stride = (int64_t)step * bytes;
    for (int64_t row = 0; row < piece.rows; row++)
        for (int64_t next = 0; next < piece.width; next += lanes) {
            Transfer part = transfer_from(piece, row, smaller(next, piece.width - lanes), bytes);
            prefetch(part.from, step < 0 ? -PREFETCH_BYTES : PREFETCH_BYTES);
            Bytes picked = {0};
#pragma GCC unroll 4
            for (int done = 0; done < span; done += SECTOR_BYTES) {
                int64_t start = smaller(done, span - SECTOR_BYTES);
                picked |= pick(load_sectors(part.from + lowest + start,
                                            (int64_t)step * SECTOR_BYTES, SECTOR_BYTES),
                               places - (uint8_t)start);
            }
            store_vector(part.to, picked);
        }
}

INLINE void copy_sized(Transfer piece, int bytes) {
    const int64_t stride = piece.column_stride, length = piece.width * bytes;
    const int64_t step = length >= VECTOR_BYTES && stride % bytes == 0 ? stride / bytes : 0;
    if (stride == 0)
        copy_runs(piece, true, bytes);
    else if (piece.row_stride == bytes && piece.rows > 1 && transpose(piece, bytes))
        return;
    else if (step == -1)
        copy_spaced(piece, -1, bytes);
    else if (step == 2)
        copy_spaced(piece, 2, bytes);
    else if (step == 3 && bytes <= 4)
        copy_spaced(piece, 3, bytes);
    else if (step == 4 && bytes <= 2)
        copy_spaced(piece, 4, bytes);
    else
        copy_elements(piece, bytes);
}

/* Here the size of an element does not matter. */
static void copy_adjacent(Transfer piece, int bytes) {
    piece.width *= bytes;
    if (piece.row_stride == piece.width && piece.to_stride == piece.width) {
        piece.width *= piece.rows;
        piece.rows = 1;
    }
    if (piece.width <= SHORT_COPY_BYTES)
        copy_runs(piece, false, 1);
    else
        for (int64_t row = 0; row < piece.rows; row++)
            memcpy(piece.to + row * piece.to_stride, piece.from + row * piece.row_stride,
                   (size_t)piece.width);
}
#else
INLINE void copy_sized(Transfer piece, int bytes) { copy_elements(piece, bytes); }

static void copy_adjacent(Transfer piece, int bytes) {
    for (int64_t row = 0; row < piece.rows; row++)
        memcpy(piece.to + row * piece.to_stride, piece.from + row * piece.row_stride,
               (size_t)(piece.width * bytes));
}
#endif

// NOLINTNEXTLINE(readability-non-const-parameter): it is written through the Transfer
static void copy(char *to, int64_t to_stride, Strided from, int64_t rows, int64_t width,
                 bool is_outward) {
    Transfer piece = {to,   from.data, to_stride, from.row_stride, from.column_stride,
                      rows, width,     is_outward};
    if (rows <= 0 || width <= 0)
        return;
    if (from.column_stride == from.bytes || width == 1)
        copy_adjacent(piece, from.bytes);
    else if (from.bytes == 1)
        copy_sized(piece, 1);
    else if (from.bytes == 2)
        copy_sized(piece, 2);
    else if (from.bytes == 4)
        copy_sized(piece, 4);
    else
        copy_sized(piece, 8);
}

CpuCopy COPY_IN_SYMBOL, COPY_OUT_SYMBOL;

void COPY_IN_SYMBOL(char *to, int64_t to_stride, Strided from, int64_t rows, int64_t width) {
    copy(to, to_stride, from, rows, width, false);
}

void COPY_OUT_SYMBOL(char *to, int64_t to_stride, Strided from, int64_t rows, int64_t width) {
    copy(to, to_stride, from, rows, width, true);
}
