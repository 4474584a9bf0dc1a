#include "backends/cpu/gather.h"

#include "backends/cpu/prefetch.h"
#include "backends/cpu/tuning.h"
#include "runtime/numbers/format.h"

#include <string.h>

/* Every supported processor has 16-byte vectors, and their shuffles are the cheapest. */
enum { TILE_BYTES = 16 };
typedef uint8_t Bytes __attribute__((vector_size(TILE_BYTES)));
typedef uint16_t Shorts __attribute__((vector_size(TILE_BYTES)));
typedef uint32_t Words __attribute__((vector_size(TILE_BYTES)));
typedef uint64_t Longs __attribute__((vector_size(TILE_BYTES)));

/* Interleaves the elements of a and b. */
INLINE void zip(Bytes a, Bytes b, int bytes, Bytes *zipped) {
    if (bytes == 1) {
        zipped[0] =
            __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
        zipped[1] = __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14,
                                            30, 15, 31);
    } else if (bytes == 2) {
        zipped[0] = (Bytes)__builtin_shufflevector((Shorts)a, (Shorts)b, 0, 8, 1, 9, 2, 10, 3, 11);
        zipped[1] =
            (Bytes)__builtin_shufflevector((Shorts)a, (Shorts)b, 4, 12, 5, 13, 6, 14, 7, 15);
    } else if (bytes == 4) {
        zipped[0] = (Bytes)__builtin_shufflevector((Words)a, (Words)b, 0, 4, 1, 5);
        zipped[1] = (Bytes)__builtin_shufflevector((Words)a, (Words)b, 2, 6, 3, 7);
    } else {
        zipped[0] = (Bytes)__builtin_shufflevector((Longs)a, (Longs)b, 0, 2);
        zipped[1] = (Bytes)__builtin_shufflevector((Longs)a, (Longs)b, 1, 3);
    }
}

/* `rows` vectors hold a vector's worth of columns, one column after another. Each round of zips
 * rotates an element's position by one bit, until the vectors are the rows. */
INLINE void transpose_tile(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                           int rows, int bytes) {
    Bytes vectors[TILE_BYTES], zipped[TILE_BYTES];
#pragma GCC unroll 16
    for (int i = 0; i < rows; i++)
        memcpy(&vectors[i], from + i * from_stride, TILE_BYTES);
#pragma GCC unroll 4
    for (int round = bytes; round < TILE_BYTES; round *= 2) {
#pragma GCC unroll 8
        for (int64_t i = 0; i < rows / 2; i++)
            zip(vectors[i], vectors[i + rows / 2], bytes, &zipped[2 * i]);
#pragma GCC unroll 16
        for (int i = 0; i < rows; i++)
            vectors[i] = zipped[i];
    }
#pragma GCC unroll 16
    for (int i = 0; i < rows; i++)
        memcpy(to + i * to_stride, &vectors[i], TILE_BYTES);
}

/* For columns whose elements are adjacent. Returns how many it copied. */
INLINE int64_t transpose(char *to, int64_t to_stride, Strided from, int64_t rows, int64_t width,
                         int bytes) {
    int side = TILE_BYTES / bytes;
    bool packed = from.column_stride == rows * bytes && (rows == 2 || rows == 4 || rows == 8);
    if (rows < side && !packed)
        return 0;
    int64_t column = 0,
            ahead = from.column_stride < GATHER_PREFETCH_BYTES / 4 ? GATHER_PREFETCH_BYTES : 0;
    for (char *start = to; column < width && width >= side; column += side) {
        column = smaller(column, width - side); /* the last tile may overlap */
        to = start + column * bytes;
        const char *at = from.data + column * from.column_stride;
        prefetch(at, ahead);
        if (rows >= side) {
            for (int64_t next = 0; next < rows; next += side) {
                int64_t row = smaller(next, rows - side); /* the last tile may overlap */
                prefetch(at, ahead + (ahead ? next * TILE_BYTES : 0));
                transpose_tile(to + row * to_stride, to_stride, at + row * bytes,
                               from.column_stride, side, bytes);
            }
        } else if (rows == 8) {
            transpose_tile(to, to_stride, at, TILE_BYTES, 8, bytes);
        } else if (rows == 4) {
            transpose_tile(to, to_stride, at, TILE_BYTES, 4, bytes);
        } else {
            transpose_tile(to, to_stride, at, TILE_BYTES, 2, bytes);
        }
    }
    return column;
}

INLINE void copy_sized(char *to, int64_t to_stride, Strided from, int64_t rows, int64_t width,
                       int bytes) {
    int64_t done =
        from.row_stride == bytes ? transpose(to, to_stride, from, rows, width, bytes) : 0;
    for (int64_t row = 0; row < rows && done < width; row++) {
        const char *at = from.data + row * from.row_stride;
        if (from.column_stride == bytes)
            memcpy(to + row * to_stride, at, (size_t)(width * bytes));
        else
            for (int64_t column = done; column < width; column++)
                store_bits(to + row * to_stride + column * bytes, bytes,
                           load_bits(at + column * from.column_stride, bytes));
    }
}

void copy_into_rows(char *to, int64_t to_stride, Strided from, int64_t rows, int64_t width) {
    if (from.bytes == 1)
        copy_sized(to, to_stride, from, rows, width, 1);
    else if (from.bytes == 2)
        copy_sized(to, to_stride, from, rows, width, 2);
    else if (from.bytes == 4)
        copy_sized(to, to_stride, from, rows, width, 4);
    else
        copy_sized(to, to_stride, from, rows, width, 8);
}

void gather(char *to, int64_t padded, Strided from, int64_t rows, int64_t width) {
    copy_into_rows(to, padded * from.bytes, from, rows, width);
    for (int64_t row = 0; row < rows && padded > width; row++)
        memset(to + (row * padded + width) * from.bytes, 0,
               (size_t)((padded - width) * from.bytes));
}

INLINE void scatter_sized(Strided to, const char *from, int64_t from_stride, int64_t rows,
                          int64_t width, int bytes) {
    for (int64_t row = 0; row < rows; row++)
        for (int64_t column = 0; column < width; column++)
            store_bits((char *)to.data + row * to.row_stride + column * to.column_stride, bytes,
                       load_bits(from + row * from_stride + column * bytes, bytes));
}

void scatter(Strided to, const char *from, int64_t from_stride, int64_t rows, int64_t width) {
    int bytes = to.bytes;
    if (to.row_stride == -bytes && rows > 1) { /* the same rows, from the last */
        to.data += (rows - 1) * to.row_stride;
        to.row_stride = bytes;
        from += (rows - 1) * from_stride;
        from_stride = -from_stride;
    }
    if (to.column_stride == bytes)
        copy_into_rows((char *)to.data, to.row_stride, (Strided){from, from_stride, bytes, bytes},
                       rows, width);
    else if (to.row_stride == bytes && rows > 1)
        // NOLINTNEXTLINE(readability-suspicious-call-argument): columns are copied as rows
        copy_into_rows((char *)to.data, to.column_stride,
                       (Strided){from, bytes, from_stride, bytes}, width, rows);
    else if (bytes == 4)
        scatter_sized(to, from, from_stride, rows, width, 4);
    else if (bytes == 2)
        scatter_sized(to, from, from_stride, rows, width, 2);
    else
        scatter_sized(to, from, from_stride, rows, width, bytes);
}
