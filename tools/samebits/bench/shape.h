/* The named shapes that `bench` times. */
#ifndef SAMEBITS_TOOL_BENCH_SHAPE_H
#define SAMEBITS_TOOL_BENCH_SHAPE_H

#include <stdint.h>

enum { BENCH_MAX_RANK = 4 };

typedef struct BenchInput {
    int64_t extents[BENCH_MAX_RANK];
    int64_t strides[BENCH_MAX_RANK];
    int64_t elements;
} BenchInput;

/* The inputs of one call. One after the other, their elements fill one block of memory, which
 * starts `offset` elements into the buffer. */
typedef struct BenchShape {
    int32_t rank;
    BenchInput first, later; /* `later` is each input after the first */
    int32_t axis_count;
    int64_t axes[BENCH_MAX_RANK];
    int64_t offset;
    int64_t elements; /* of all the inputs */
} BenchShape;

/* NULL past the end. */
const char *bench_shape_name_at(int32_t index);

/* The shape with as many of `elements` as that many inputs can use. Some have a fixed size, and
 * none is empty, so it may have more. */
BenchShape bench_shape_at(int32_t index, int64_t elements, int32_t input_count);

#endif
