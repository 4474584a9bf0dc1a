/* Allocations that are freed together. */
#ifndef SAMEBITS_RUNTIME_PLUGINS_ARENA_H
#define SAMEBITS_RUNTIME_PLUGINS_ARENA_H

#include <stdbool.h>
#include <stddef.h>

/* All zeros is an empty one. */
typedef struct Arena {
    struct Block *blocks;
    bool has_failed; /* an allocation gave NULL */
} Arena;

/* NULL without memory. */
void *arena_copy(Arena *arena, const void *source, size_t bytes);
const char *arena_copy_text(Arena *arena, const char *text);

void arena_free(Arena *arena);

#endif
