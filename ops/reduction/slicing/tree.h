/* Totals or exact states of stretches of each line, from which those of any long range follow.
 *
 * A leaf covers `leaf_length` places, and each higher node TREE_RADIX nodes of the level below. The
 * places at the end of a line that do not fill a node have none. */
#ifndef SAMEBITS_OPS_REDUCTION_SLICING_TREE_H
#define SAMEBITS_OPS_REDUCTION_SLICING_TREE_H

#include "ops/reduction/slicing/lines.h"

enum {
    TREE_RADIX_BITS = 4,
    TREE_RADIX = 1 << TREE_RADIX_BITS,
    LEAST_LEAVES = 4 /* slices of no more than this many are folded from their elements */
};

typedef struct Tree {
    int leaf_bits; /* of the leaf_length */
    int levels;    /* 0 if there is no tree */
    int node_words;
    int64_t leaf_count, line_count;
    int64_t *words; /* [level][node][line][word] */
} Tree;

INLINE int64_t level_size(const Tree *tree, int level) {
    return tree->leaf_count >> TREE_RADIX_BITS * level;
}

/* The nodes of a line below that level. */
INLINE int64_t level_start(const Tree *tree, int level) {
    int64_t start = 0;
    SHORT_LOOP
    for (int below = 0; below < level; below++)
        start += level_size(tree, below);
    return start;
}

/* `node` counts through all the levels. */
INLINE int64_t *node_at(const Tree *tree, int64_t node, int64_t line) {
    return tree->words + (node * tree->line_count + line) * tree->node_words;
}

INLINE Places places_of_node(const Tree *tree, int level, int64_t number) {
    int bits = tree->leaf_bits + TREE_RADIX_BITS * level;
    return (Places){number << bits, (number + 1) << bits};
}

/* All but its memory, which is tree_bytes. */
INLINE Tree tree_for(const Lines *lines, int leaf_bits, int node_words, int64_t line_count) {
    Tree tree = {leaf_bits, 0, node_words, lines->length >> leaf_bits, line_count, 0};
    int64_t nodes = (longest_slice(lines) - 1) >> leaf_bits;
    for (tree.levels = nodes >= LEAST_LEAVES; nodes > (int64_t)2 * TREE_RADIX; tree.levels++)
        nodes >>= TREE_RADIX_BITS;
    return tree;
}

INLINE int64_t tree_bytes(const Tree *tree) {
    return level_start(tree, tree->levels) * tree->line_count * tree->node_words * 8;
}

/* The longest range of whole leaves within `places`; if there is none, an empty one at their end.
 */
INLINE Places whole_leaves(const Tree *tree, Places places) {
    int64_t rest = (INT64_C(1) << tree->leaf_bits) - 1;
    Places whole = {(places.begin + rest) & ~rest, places.end & ~rest};
    return tree->levels && whole.begin < whole.end ? whole : (Places){places.end, places.end};
}

/* The fewest nodes that cover some whole leaves, a level at a time. */
typedef struct Cover {
    int64_t begin, end; /* what is left to cover, in nodes of `level` */
    int level;
    int64_t start; /* of that level */
    /* The level just taken has `count` of the nodes: `left_count` from `left` on, and the rest
     * after a gap. */
    int64_t left, gap;
    int left_count, count;
} Cover;

INLINE Cover cover_of(const Tree *tree, Places leaves) {
    return (Cover){
        leaves.begin >> tree->leaf_bits, leaves.end >> tree->leaf_bits, 0, 0, 0, 0, 0, 0};
}

/* Takes the next level. False if nothing was left. */
INLINE bool cover_next(const Tree *tree, Cover *cover) {
    int64_t begin = cover->begin, end = cover->end, rest = TREE_RADIX - 1;
    if (begin >= end)
        return false;
    int64_t up = cover->level + 1 < tree->levels ? smaller((begin + rest) & ~rest, end) : end;
    int64_t down = larger(end & ~rest, up);
    cover->left = cover->start + begin;
    cover->gap = down - up;
    cover->left_count = (int)(up - begin);
    cover->count = (int)(end - begin - cover->gap);
    cover->begin = up >> TREE_RADIX_BITS;
    cover->end = down >> TREE_RADIX_BITS;
    cover->start += level_size(tree, cover->level++);
    return true;
}

/* The i-th of that level's. */
INLINE int64_t cover_node(const Cover *cover, int i) {
    return cover->left + i + (i < cover->left_count ? 0 : cover->gap);
}

#endif
