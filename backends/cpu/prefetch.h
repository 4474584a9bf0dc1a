#ifndef SAMEBITS_BACKENDS_CPU_PREFETCH_H
#define SAMEBITS_BACKENDS_CPU_PREFETCH_H

#include "runtime/inline.h"

#include <stdint.h>

enum { CACHE_LINE_BYTES = 64 };

/* The address may be outside any object, so it is not formed as a pointer. */
INLINE void prefetch(const char *at, int64_t ahead) {
    __builtin_prefetch((const void *)((uintptr_t)at + (uintptr_t)ahead)); // NOLINT(*-int-to-ptr)
}

/* The same, but only as far as L2. */
INLINE void prefetch_for_later(const char *at, int64_t ahead) {
    // NOLINTNEXTLINE(*-int-to-ptr)
    __builtin_prefetch((const void *)((uintptr_t)at + (uintptr_t)ahead), 0, 2);
}

#endif
