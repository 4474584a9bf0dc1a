/* How a normalisation is cut up. A tile is some slices that are neighbours on the first kept axis.
 * Its pieces each have a stretch of the first reduced axis, and fit in a Patch. */
#ifndef SAMEBITS_BACKENDS_CPU_NORMALISATION_TILING_H
#define SAMEBITS_BACKENDS_CPU_NORMALISATION_TILING_H

#include "backends/cpu/isa.h"
#include "backends/cpu/normalisation/loops.h"

typedef struct Tiling {
    const Normalisation *call;
    const CpuIsa *isa;
    const NormLoops *loops;
    bool is_across;            /* as a Patch's */
    int64_t slices, positions; /* the most in a tile, and in a piece */
    int64_t tile_count, piece_count;
    int64_t patch_floats;
    /* So many pieces of a tile stay in the scratch from one pass to the next. The others are read
     * again in each. */
    int64_t kept_pieces;
} Tiling;

typedef struct Tile {
    Offsets at;
    int64_t slices;
} Tile;

/* Where a piece is in each operand, and the shape of its patch, which has no values yet. */
typedef struct Piece {
    Offsets at;
    Patch patch;
} Piece;

/* It may put the plan's axes in another order. */
void tiling_choose(Normalisation *call, const CpuIsa *isa, int threads, Tiling *tiling);

INLINE int64_t padded_floats(int64_t floats) { return (floats + PATCH_UNIT - 1) & -PATCH_UNIT; }

/* Finds a stretch of a loop nest whose first axis is cut into stretches of `most`. Returns its
 * length. */
INLINE int64_t locate_stretch(const Axis *axes, int rank, int64_t most, int64_t number,
                              Offsets *at) {
    if (number == 0) {
        *at = (Offsets){{0}};
        return smaller(most, axes->extent);
    }
    int64_t start = number * most, run = 0;
    if (rank > 1) {
        int64_t per_run = divide_up(axes->extent, most);
        start = number % per_run * most;
        run = number / per_run;
    }
    *at = locate(axes, rank, run * axes->extent + start);
    return smaller(most, axes->extent - start);
}

INLINE Tile tile_at(const Tiling *tiling, int64_t number) {
    const Plan *plan = &tiling->call->plan;
    Tile tile;
    tile.slices =
        locate_stretch(kept_axes(plan), plan->kept_rank, tiling->slices, number, &tile.at);
    return tile;
}

INLINE Piece piece_at(const Tiling *tiling, const Tile *tile, int64_t number) {
    const Plan *plan = &tiling->call->plan;
    Piece piece;
    int64_t positions =
        locate_stretch(plan->axes, plan->reduced_rank, tiling->positions, number, &piece.at);
    for (int operand = 0; operand < NORM_OPERANDS; operand++)
        piece.at.of[operand] += tile->at.of[operand];
    bool is_across = tiling->is_across;
    int64_t width = is_across ? tile->slices : positions;
    piece.patch =
        (Patch){NULL, is_across ? positions : tile->slices, width, padded_floats(width), is_across};
    return piece;
}

/* These two copy between a piece of an operand and the values of its patch. `staging` has room for
 * a patch too. */
void piece_read(const Tiling *tiling, const Piece *piece, int operand, char *staging);
void piece_write(const Tiling *tiling, const Piece *piece, char *staging);

/* In bytes, from one of a patch's lines to the next, and from one element of a line to the next. */
static inline int64_t line_stride(const Tiling *tiling, int operand) {
    const Plan *plan = &tiling->call->plan;
    return (tiling->is_across ? plan->axes : kept_axes(plan))->stride.of[operand];
}

static inline int64_t element_stride(const Tiling *tiling, int operand) {
    const Plan *plan = &tiling->call->plan;
    return (tiling->is_across ? kept_axes(plan) : plan->axes)->stride.of[operand];
}

#endif
