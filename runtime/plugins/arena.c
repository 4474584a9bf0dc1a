#include "runtime/plugins/arena.h"

#include <stdlib.h>
#include <string.h>

typedef struct Block {
    struct Block *next;
    max_align_t data[];
} Block;

void *arena_copy(Arena *arena, const void *source, size_t bytes) {
    Block *block = malloc(sizeof *block + bytes);
    if (!block) {
        arena->has_failed = true;
        return NULL;
    }
    block->next = arena->blocks;
    arena->blocks = block;
    return memcpy(block->data, source, bytes);
}

const char *arena_copy_text(Arena *arena, const char *text) {
    return arena_copy(arena, text, strlen(text) + 1);
}

void arena_free(Arena *arena) {
    while (arena->blocks) {
        Block *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
}
