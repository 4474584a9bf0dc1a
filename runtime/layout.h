/* Cutting one allocation into arrays. The same code first measures, without the memory. */
#ifndef SAMEBITS_RUNTIME_LAYOUT_H
#define SAMEBITS_RUNTIME_LAYOUT_H

#include "runtime/numbers/integers.h"

#include <stddef.h>

typedef struct Layout {
    char *memory; /* NULL to measure */
    int64_t used; /* a multiple of 64 */
} Layout;

/* NULL while measuring, and for no bytes. */
static inline void *layout_take(Layout *layout, int64_t bytes) {
    char *taken = layout->memory && bytes ? layout->memory + layout->used : NULL;
    layout->used += divide_up(bytes, 64) * 64;
    return taken;
}

#endif
