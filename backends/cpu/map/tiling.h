/* How a map is cut into tiles. A tile is a box on the plan's first three axes: it has rows along
 * axis 0, one for each step along axis 1, and a layer of those for each step along axis 2. */
#ifndef SAMEBITS_BACKENDS_CPU_MAP_TILING_H
#define SAMEBITS_BACKENDS_CPU_MAP_TILING_H

#include "ops/map.h"

enum { TILE_WIDTH, TILE_ROWS, TILE_LAYERS, TILE_RANK };

typedef struct MapTile {
    Offsets at;
    int64_t extents[TILE_RANK];
} MapTile;

typedef struct MapTiling {
    /* Of a whole tile. With a width of 0 there are no tiles, and each piece is a part of a row. */
    int64_t extents[TILE_RANK];
    int64_t count;
    /* If not 0, a tile has one layer, whose rows the loop takes one at a time. In a buffer they lie
     * this many bytes apart. */
    int64_t pitch;
    /* Bit k: operand k needs a buffer for the whole tile. MAP_TILE_BYTES do for any other. */
    unsigned large_buffers;
} MapTiling;

/* It may put the plan's axes in another order. If there are tiles, it leaves TILE_RANK axes or
 * more. Large buffers hold about `large_bytes` in all; with 0 there are none. */
MapTiling map_tiling_choose(Map *map, int64_t large_bytes);

/* In place of a chosen tiling whose large buffers cannot be had. It is slower. */
MapTiling map_tiling_without_large_buffers(const Map *map);

typedef struct TileCursor {
    MapTile tile;
    int64_t number;
    int64_t first[TILE_RANK]; /* the tile's first position on each axis */
} TileCursor;

TileCursor map_tile_at(const Plan *plan, const MapTiling *tiling, int64_t number);

/* The same for the next number, mostly without dividing. */
void map_tile_advance(const Plan *plan, const MapTiling *tiling, TileCursor *cursor);

/* Whether the operand's elements along axis 0 are adjacent, or are all the same one. */
static inline bool map_is_adjacent(const Map *map, int operand) {
    int64_t stride = map->plan.axes[0].stride.of[operand];
    return stride == map->rule.input.bytes || stride == 0;
}

#endif
