/* Copies between a small piece of a strided tensor and rows of adjacent elements. */
#ifndef SAMEBITS_BACKENDS_CPU_GATHER_H
#define SAMEBITS_BACKENDS_CPU_GATHER_H

#include <stdint.h>

struct CpuIsa;

typedef struct Strided {
    const char *data;
    int64_t row_stride, column_stride;
    int bytes; /* of an element */
} Strided;

/* Copies into rows of adjacent elements. They lie `to_stride` bytes apart, which may be negative.
 */
typedef void CpuCopy(char *to, int64_t to_stride, Strided from, int64_t rows, int64_t width);

/* Each row of `to` has `padded` elements: `width` copied ones, then zeros. */
void gather(const struct CpuIsa *isa, char *to, int64_t padded, Strided from, int64_t rows,
            int64_t width);

/* The other way: `from` has rows of adjacent elements, `from_stride` bytes apart. */
void scatter(const struct CpuIsa *isa, Strided to, const char *from, int64_t from_stride,
             int64_t rows, int64_t width);

#endif
