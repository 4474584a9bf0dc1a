/* Copies a piece whose columns are adjacent in memory into rows, a tile at a time. The last tile
 * along each axis overlaps the one before it, so nothing outside the piece is touched. */
#ifndef SAMEBITS_BACKENDS_CPU_COPY_TRANSPOSE_H
#define SAMEBITS_BACKENDS_CPU_COPY_TRANSPOSE_H

#include "backends/cpu/copy/shuffles.h"
#include "backends/cpu/copy/transfer.h"
#include "backends/cpu/prefetch.h"
#include "backends/cpu/tuning.h"

/* Take one sector of each of `count` vectors as one list of elements. A round of zips rotates the
 * bits of each element's position in that list by one. So a list of `columns` columns, one after
 * another, turns into a list of rows. Both numbers are powers of two. */
INLINE void zip_columns(Bytes *vectors, int count, int columns, int bytes) {
    Bytes zipped[SECTOR_BYTES];
#pragma GCC unroll 4
    for (int round = 0; round < __builtin_ctz((unsigned)columns); round++) {
#pragma GCC unroll 8
        for (int64_t i = 0; i < count / 2; i++)
            zip(vectors[i], vectors[i + count / 2], bytes, &zipped[2 * i]);
#pragma GCC unroll 16
        for (int i = 0; i < count; i++)
            vectors[i] = zipped[i];
    }
}

/* ---- Pieces that are a vector wide or more: each sector comes from other columns ---- */

/* `rows` is a power of two, and at most a sector's worth. */
INLINE void wide_tile(Transfer tile, int rows, int bytes) {
    const int side = SECTOR_BYTES / bytes;
    Bytes vectors[SECTOR_BYTES];
#pragma GCC unroll 16
    for (int i = 0; i < side; i++)
        vectors[i] = load_sectors(tile.from + i * tile.column_stride, side * tile.column_stride,
                                  rows * bytes);
    zip_columns(vectors, side, side, bytes);
#pragma GCC unroll 16
    for (int i = 0; i < rows; i++)
        store_vector(tile.to + i * tile.to_stride, vectors[i]);
}

/* For columns of 2, 3, 4 or 8 elements with nothing between them. */
INLINE void packed_wide_tile(Transfer tile, int rows, int bytes) {
    Bytes vectors[SECTOR_BYTES];
#pragma GCC unroll 8
    for (int64_t i = 0; i < rows; i++)
        vectors[i] =
            load_sectors(tile.from + i * SECTOR_BYTES, (int64_t)rows * SECTOR_BYTES, SECTOR_BYTES);
    if (rows != 3)
        zip_columns(vectors, rows, SECTOR_BYTES / bytes, bytes);
    const Bytes within = byte_places() & (uint8_t)(bytes - 1);
#pragma GCC unroll 8
    for (int i = 0; i < rows; i++) {
        Bytes places = (byte_places() - within) * 3 + within + (uint8_t)(i * bytes);
        store_vector(tile.to + i * tile.to_stride, rows != 3 ? vectors[i]
                                                             : pick(vectors[0], places) |
                                                                   pick(vectors[1], places - 16) |
                                                                   pick(vectors[2], places - 32));
    }
}

/* Short columns that follow each other closely are one stream, which the caller will go on with. */
INLINE void prefetch_stream(const char *at, int64_t offset, int length) {
#pragma GCC unroll 16
    for (int done = 0; done < length; done += CACHE_LINE_BYTES)
        prefetch(at, GATHER_PREFETCH_BYTES + offset + done);
}

INLINE void prefetch_rows(Transfer tile, int first, int count, int64_t ahead) {
#pragma GCC unroll 16
    for (int row = first; row < first + count; row++)
        prefetch(tile.to, row * tile.to_stride + ahead);
}

INLINE void transpose_packed_wide(Transfer piece, int rows, int bytes) {
    const int lanes = VECTOR_BYTES / bytes;
    piece.column_stride = (int64_t)rows * bytes;
    for (int64_t next = 0; next < piece.width; next += lanes) {
        Transfer tile = transfer_from(piece, 0, smaller(next, piece.width - lanes), bytes);
        if (piece.is_outward)
            prefetch_rows(tile, 0, rows, COLUMN_PREFETCH_BYTES);
        else
            prefetch_stream(tile.from, 0, rows * VECTOR_BYTES);
        packed_wide_tile(tile, rows, bytes);
    }
}

/* It writes a few cache lines of each row before it moves down. Rows that lie a power of two apart
 * would evict each other if it wrote one vector of them all. */
INLINE void transpose_wide_outward(Transfer piece, int rows, int bytes) {
    const int lanes = VECTOR_BYTES / bytes;
    for (int64_t first = 0; first < piece.width; first += OUTWARD_COLUMNS)
        for (int64_t row = 0; row < piece.rows; row += rows) {
            Transfer left = transfer_from(piece, smaller(row, piece.rows - rows), 0, bytes);
            for (int64_t next = first; next < smaller(first + OUTWARD_COLUMNS, piece.width);
                 next += lanes) {
                Transfer tile = transfer_from(left, 0, smaller(next, piece.width - lanes), bytes);
                if (next * bytes % CACHE_LINE_BYTES == 0)
                    prefetch_rows(tile, COPY_ROWS_AHEAD, rows, CACHE_LINE_BYTES - 1);
                wide_tile(tile, rows, bytes);
            }
        }
}

/* Tiles have `rows` rows, which the piece has too. Only the last may be lower. */
INLINE void transpose_wide(Transfer piece, int rows, int bytes) {
    const int lanes = VECTOR_BYTES / bytes;
    const bool is_stream = piece.column_stride < GATHER_PREFETCH_BYTES / 4;
    const int64_t left = piece.rows % rows, whole = piece.rows - (left <= rows / 2 ? left : 0);
    for (int64_t next = 0; next < piece.width; next += lanes) {
        Transfer top = transfer_from(piece, 0, smaller(next, piece.width - lanes), bytes);
        for (int64_t row = 0; row < whole; row += rows) {
            if (is_stream)
                prefetch_stream(top.from, row * VECTOR_BYTES, rows * VECTOR_BYTES);
            wide_tile(transfer_from(top, smaller(row, piece.rows - rows), 0, bytes), rows, bytes);
        }
        if (whole < piece.rows)
            wide_tile(transfer_from(top, piece.rows - rows / 2, 0, bytes), rows / 2, bytes);
    }
}

/* ---- Narrower pieces: each sector comes from other rows ---- */

/* `columns` is a power of two, and at most a sector's worth. The tile has `sectors` sectors of
 * each: a whole vector, or just one. */
INLINE void tall_tile(Transfer tile, int columns, int64_t sectors, int bytes) {
    const int side = SECTOR_BYTES / bytes;
    Bytes vectors[SECTOR_BYTES];
#pragma GCC unroll 16
    for (int i = 0; i < side; i++) {
        const char *at = tile.from + i % columns * tile.column_stride;
        vectors[i] = sectors == SECTORS ? load_vector(at) : load_sectors(at, 0, SECTOR_BYTES);
    }
    zip_columns(vectors, side, side, bytes);
#pragma GCC unroll 16
    for (int i = 0; i < side; i++)
        store_sectors(tile.to + i * tile.to_stride, sectors == SECTORS ? side * tile.to_stride : 0,
                      vectors[i], columns * bytes);
}

INLINE void transpose_tall(Transfer piece, int columns, int bytes) {
    const int64_t sectors = piece.rows * bytes >= VECTOR_BYTES ? SECTORS : 1;
    const int64_t rows = sectors * SECTOR_BYTES / bytes;
    for (int64_t row = 0; row < piece.rows; row += rows)
        for (int64_t column = 0; column < piece.width; column += columns) {
            Transfer tile = transfer_from(piece, smaller(row, piece.rows - rows),
                                          smaller(column, piece.width - columns), bytes);
            if (piece.is_outward)
                prefetch_stream(tile.to, column * VECTOR_BYTES, columns * VECTOR_BYTES);
            tall_tile(tile, columns, sectors, bytes);
        }
}

/* Sector `number` of the interleaved elements of three sectors. */
INLINE Bytes interleaved_three(const Bytes *vectors, int number, int bytes) {
    const Bytes position = byte_places() + (uint8_t)(number * SECTOR_BYTES);
    const Bytes element = position / (uint8_t)bytes, column = element % 3;
    const Bytes places = element / 3 * (uint8_t)bytes + position % (uint8_t)bytes;
    return pick(vectors[0], places | (Bytes)(column != 0)) |
           pick(vectors[1], places | (Bytes)(column != 1)) |
           pick(vectors[2], places | (Bytes)(column != 2));
}

/* Into rows of 2, 3, 4 or 8 elements with nothing between them. */
INLINE void transpose_packed_tall(Transfer piece, int columns, int bytes) {
    const int lanes = VECTOR_BYTES / bytes;
    for (int64_t row = 0; row < piece.rows; row += lanes) {
        Transfer tile = transfer_from(piece, smaller(row, piece.rows - lanes), 0, bytes);
        if (piece.is_outward)
            prefetch_stream(tile.to, 0, columns * VECTOR_BYTES);
        Bytes vectors[SECTOR_BYTES];
#pragma GCC unroll 8
        for (int i = 0; i < columns; i++)
            vectors[i] = load_vector(tile.from + i * tile.column_stride);
        if (columns != 3)
            zip_columns(vectors, columns, columns, bytes);
#pragma GCC unroll 8
        for (int i = 0; i < columns; i++)
            store_sectors(tile.to + (int64_t)i * SECTOR_BYTES, (int64_t)columns * SECTOR_BYTES,
                          columns == 3 ? interleaved_three(vectors, i, bytes) : vectors[i],
                          SECTOR_BYTES);
    }
}

/* ---- The choice ---- */

/* Whether `count` elements, `stride` bytes from the next such run, suit the packed loops. */
INLINE bool is_packed(int64_t count, int64_t stride, int bytes) {
    return stride == count * bytes &&
           (count == 3 || (stride < SECTOR_BYTES && (count & (count - 1)) == 0));
}

/* Calls `loop` with a constant for the largest power of two up to `count` that fits a sector. */
#define WITH_POWER_OF_TWO(loop, piece, count, bytes)                                               \
    ((count) * (bytes) >= SECTOR_BYTES ? loop(piece, SECTOR_BYTES / (bytes), bytes)                \
     : (bytes) == 1 && (count) >= 8    ? loop(piece, 8, bytes)                                     \
     : (bytes) <= 2 && (count) >= 4    ? loop(piece, 4, bytes)                                     \
                                       : loop(piece, 2, bytes))

/* The piece has two rows and two columns or more. Returns false if it is too small for any tile. */
INLINE bool transpose(Transfer piece, int bytes) {
    piece.row_stride = bytes;
    if (piece.width * bytes >= VECTOR_BYTES) {
        if (piece.is_outward && piece.rows > SECTOR_BYTES)
            transpose_wide_outward(piece, SECTOR_BYTES / bytes, bytes);
        else if (!is_packed(piece.rows, piece.column_stride, bytes))
            WITH_POWER_OF_TWO(transpose_wide, piece, piece.rows, bytes);
        else if (piece.rows == 3)
            transpose_packed_wide(piece, 3, bytes);
        else
            WITH_POWER_OF_TWO(transpose_packed_wide, piece, piece.rows, bytes);
    } else if (piece.rows * bytes < SECTOR_BYTES) {
        return false;
    } else if (piece.rows * bytes < VECTOR_BYTES ||
               !is_packed(piece.width, piece.to_stride, bytes)) {
        WITH_POWER_OF_TWO(transpose_tall, piece, piece.width, bytes);
    } else if (piece.width == 3) {
        transpose_packed_tall(piece, 3, bytes);
    } else {
        WITH_POWER_OF_TWO(transpose_packed_tall, piece, piece.width, bytes);
    }
    return true;
}

#endif
