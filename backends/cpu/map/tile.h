/* Computes one tile of a map. Operands whose elements the loop cannot take where they lie go
 * through buffers. */
#ifndef SAMEBITS_BACKENDS_CPU_MAP_TILE_H
#define SAMEBITS_BACKENDS_CPU_MAP_TILE_H

#include "backends/cpu/isa.h"
#include "backends/cpu/map/tiling.h"

/* An operand's part of a tile. The stride along an extent of 1 is 0. */
typedef struct MapView {
    char *data;
    int64_t strides[TILE_RANK], extents[TILE_RANK];
} MapView;

/* What one thread keeps from tile to tile. */
typedef struct MapWorker {
    const Map *map;
    const CpuIsa *isa;
    CpuMap *loop;
    int64_t pitch;      /* the tiling's */
    int64_t rows_ahead; /* with a pitch: how far down to prefetch */
    char *buffers[MAP_OPERANDS];
    /* What each input's buffer has a copy of. A broadcast input often needs the same again. */
    MapView held[MAP_OPERANDS];
} MapWorker;

/* The tile fits the buffers, unless it is one row along which every operand is adjacent. */
void map_tile(MapWorker *worker, const MapTile *tile);

#endif
