#include "backends/cpu/gather.h"

#include "backends/cpu/isa.h"

void gather(const CpuIsa *isa, char *to, int64_t padded, Strided from, int64_t rows,
            int64_t width) {
    static const uint64_t zero = 0;
    isa->copy_into_rows(to, padded * from.bytes, from, rows, width);
    if (padded > width)
        isa->copy_into_rows(to + width * from.bytes, padded * from.bytes,
                            (Strided){(const char *)&zero, 0, 0, from.bytes}, rows, padded - width);
}

INLINE void scatter_sized(Strided to, const char *from, int64_t from_stride, int64_t rows,
                          int64_t width, int bytes) {
    for (int64_t row = 0; row < rows; row++)
        for (int64_t column = 0; column < width; column++)
            store_bits((char *)to.data + row * to.row_stride + column * to.column_stride, bytes,
                       load_bits(from + row * from_stride + column * bytes, bytes));
}

void scatter(const CpuIsa *isa, Strided to, const char *from, int64_t from_stride, int64_t rows,
             int64_t width) {
    int bytes = to.bytes;
    if (to.row_stride == -bytes && rows > 1) { /* the same rows, from the last */
        to.data += (rows - 1) * to.row_stride;
        to.row_stride = bytes;
        from += (rows - 1) * from_stride;
        from_stride = -from_stride;
    }
    if (to.column_stride == bytes)
        isa->copy_out((char *)to.data, to.row_stride, (Strided){from, from_stride, bytes, bytes},
                      rows, width);
    else if (to.row_stride == bytes && rows > 1)
        // NOLINTNEXTLINE(readability-suspicious-call-argument): columns are copied as rows
        isa->copy_out((char *)to.data, to.column_stride, (Strided){from, bytes, from_stride, bytes},
                      width, rows);
    else if (bytes == 4)
        scatter_sized(to, from, from_stride, rows, width, 4);
    else if (bytes == 2)
        scatter_sized(to, from, from_stride, rows, width, 2);
    else
        scatter_sized(to, from, from_stride, rows, width, bytes);
}
