/* The tiles of a map with a transposed operand. Plain C.
 *
 * A block takes one tile: a rectangle on the plan's first two axes, whose sides are powers of two.
 * It reads each input in the order in which that lies in memory, and lays it out in shared memory
 * in rows along axis 0, which is the longer side. The results go back in the output's order. */
#ifndef SAMEBITS_BACKENDS_CUDA_MAP_TILES_H
#define SAMEBITS_BACKENDS_CUDA_MAP_TILES_H

#include "backends/cuda/block.h"
#include "ops/map.h"

enum {
    MAP_TILE_BYTES = 2 * BLOCK_THREADS * LOAD_BYTES, /* of an operand's elements, at most */
    /* With the gaps after its rows, which spread a column over the banks of shared memory. */
    PADDED_MAP_TILE_BYTES = MAP_TILE_BYTES + 256,
    /* A quad is four adjacent 1-byte elements, aligned, which one load or store can move. */
    QUAD_BITS = 2,
    QUAD_BYTES = 1 << QUAD_BITS
};

/* How many elements or quads of a tile each thread reads or writes. */
#define TILE_STEPS(bytes) (MAP_TILE_BYTES / BLOCK_THREADS / (bytes))

/* How the threads of a block go over one operand's tile. Together they cover one side of it, and a
 * stretch of the other. Each step moves them on by that stretch. */
typedef struct Sweep {
    int fast_axis, fast_bits; /* so many low bits of a thread's number count along this axis */
    int step_axis, step_bits; /* a step is 2^step_bits elements along this one */
    bool has_quads;           /* then a thread takes a quad along the fast axis at each step */
} Sweep;

typedef struct MapTiles {
    int side_bits[2];
    unsigned counts[2]; /* of tiles along each axis */
    int pitch;          /* in bytes, from row to row in shared memory */
    Sweep sweeps[MAP_OPERANDS];
} MapTiles;

typedef struct MapTile {
    Offsets at;
    int width, rows; /* less than the sides at the far edges of the tensor */
} MapTile;

INLINE MapTile map_tile_at(const Plan *plan, const MapTiles *tiles, unsigned number) {
    int64_t column = (int64_t)(number % tiles->counts[0]) << tiles->side_bits[0];
    number /= tiles->counts[0];
    int64_t row = (int64_t)(number % tiles->counts[1]) << tiles->side_bits[1];
    MapTile tile = {locate(plan->axes + 2, plan->kept_rank - 2, number / tiles->counts[1]),
                    (int)smaller(plan->axes[0].extent - column, 1 << tiles->side_bits[0]),
                    (int)smaller(plan->axes[1].extent - row, 1 << tiles->side_bits[1])};
    for (int operand = 0; operand < MAP_OPERANDS; operand++)
        tile.at.of[operand] +=
            column * plan->axes[0].stride.of[operand] + row * plan->axes[1].stride.of[operand];
    return tile;
}

/* One thread's elements of one operand, in bytes. Of its TILE_STEPS, the first `count` exist. */
typedef struct ThreadSteps {
    int64_t offset, step;  /* in the operand */
    int place, place_step; /* in shared memory */
    int count;
    int quad_step; /* in shared memory, from one element of a quad to the next */
} ThreadSteps;

INLINE ThreadSteps thread_steps(const Plan *plan, const MapTiles *tiles, const MapTile *tile,
                                int operand, int thread, int bytes) {
    const Sweep *sweep = &tiles->sweeps[operand];
    int fast = thread & ((1 << sweep->fast_bits) - 1), slow = thread >> sweep->fast_bits;
    if (bytes == 1 && sweep->has_quads)
        fast *= QUAD_BYTES;
    int column = sweep->fast_axis ? slow : fast, row = sweep->fast_axis ? fast : slow;
    int64_t across = plan->axes[0].stride.of[operand], down = plan->axes[1].stride.of[operand];
    int left = sweep->step_axis ? tile->rows - row : tile->width - column;
    ThreadSteps steps = {
        tile->at.of[operand] + column * across + row * down,
        (sweep->step_axis ? down : across) * (1 << sweep->step_bits),
        column * bytes + row * tiles->pitch,
        (sweep->step_axis ? tiles->pitch : bytes) << sweep->step_bits,
        column < tile->width && row < tile->rows ? ((left - 1) >> sweep->step_bits) + 1 : 0,
        sweep->fast_axis ? tiles->pitch : 1};
    return steps;
}

/* How many packets of shared memory hold the tile's elements, and the gaps between them. */
INLINE int tile_packets(const MapTiles *tiles, const MapTile *tile, int bytes) {
    return ((tile->rows - 1) * tiles->pitch + tile->width * bytes + LOAD_BYTES - 1) / LOAD_BYTES;
}

#ifndef __CUDACC__
/* Returns the number of tiles, and puts their axes first, in a plan of three axes or more. If tiles
 * would not pay, it returns 0 and changes nothing. */
int64_t map_tiles_plan(Map *map, MapTiles *tiles);
#endif

#endif
