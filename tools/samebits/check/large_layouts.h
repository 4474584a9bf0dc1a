/* The layouts that reach each loop of a reduction, and each way to share it out. */
#ifndef SAMEBITS_TOOL_CHECK_LARGE_LAYOUTS_H
#define SAMEBITS_TOOL_CHECK_LARGE_LAYOUTS_H

#include "layout.h"

typedef struct LargeLayout {
    const char *name;
    bool is_split; /* a GPU splits its slices over blocks */
    Layout layout;
} LargeLayout;

size_t large_layout_count(void);

/* `position_bytes` is the size of one element of each input, together. */
LargeLayout large_layout(size_t index, size_t position_bytes);

#endif
