/* Small integer helpers, for C and CUDA alike. */
#ifndef SAMEBITS_RUNTIME_NUMBERS_INTEGERS_H
#define SAMEBITS_RUNTIME_NUMBERS_INTEGERS_H

#include "runtime/inline.h"

#include <stdint.h>

INLINE int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
INLINE int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }
INLINE int64_t divide_up(int64_t count, int64_t unit) { return (count + unit - 1) / unit; }

/* Of a value that is not 0. */
INLINE int bit_length(uint64_t value) {
#ifdef __CUDACC__
    return 64 - __clzll((long long)value);
#else
    return 64 - __builtin_clzll(value);
#endif
}

/* The least b with count <= 2^b. */
INLINE int bits_to_reach(int64_t count) { return count > 1 ? bit_length((uint64_t)count - 1) : 0; }

#endif
