/* The loops of the normalisations, which are compiled for each instruction set.
 *
 * They work on patches: small copies, as float32, of part of a tile of slices. So they know no
 * strides, and only the first and the last know an element type. */
#ifndef SAMEBITS_BACKENDS_CPU_NORMALISATION_LOOPS_H
#define SAMEBITS_BACKENDS_CPU_NORMALISATION_LOOPS_H

#include "ops/normalisation/normalisation.h"

enum {
    PATCH_UNIT = 16, /* floats: the widest vector */
    MAX_TILE_SLICES = 256
};

typedef struct Patch {
    float *values;
    int64_t lines, width;
    int64_t
        pitch; /* floats from a line to the next: the width, padded to a multiple of PATCH_UNIT */
    /* A line has one position of each of the tile's slices; otherwise it is part of one slice. */
    bool is_across;
} Patch;

/* What is known of each slice of a tile. See ops/normalisation/steps.h. */
typedef struct TileFacts {
    _Alignas(4 * PATCH_UNIT) float origin[MAX_TILE_SLICES]; /* for the softmaxes, the maximum */
    double upper[MAX_TILE_SLICES], negated_lower[MAX_TILE_SLICES], squares[MAX_TILE_SLICES];
    float level[MAX_TILE_SLICES], r[MAX_TILE_SLICES];
    int64_t open[MAX_TILE_SLICES]; /* of LEVEL_IS_OPEN and R_IS_OPEN */
} TileFacts;

/* Memory that a later patch will need, to be fetched while this one is computed. */
typedef struct Upcoming {
    const char *data;
    int64_t line_stride, bytes; /* of each of the patch's lines and elements */
} Upcoming;

/* Only add_sums needs rounding upwards; the others need rounding to nearest. */
typedef struct NormLoops {
    /* From lines of adjacent elements. It pads each line as the op needs. */
    void (*widen)(NormId op, const Patch *patch, const char *from, int64_t line_stride,
                  Dtype dtype);
    void (*raise_maxima)(const Patch *patch, TileFacts *facts);
    void (*subtract_maxima)(const Patch *patch, const TileFacts *facts);
    /* `terms` may be the patch's values. */
    void (*exponentiate)(const Patch *patch, float *terms, Upcoming upcoming);
    void (*add_sums)(NormId op, const Patch *terms, TileFacts *facts, Upcoming upcoming);
    /* From the sums. Returns whether it may have left any open. */
    bool (*find_statistics)(const Normalisation *call, int64_t slices, int64_t depth,
                            TileFacts *facts);
    void (*prepare_levels)(NormId op, int64_t slices, TileFacts *facts);
    /* A weight or a bias that is absent has no values. One with a single line serves every line. */
    void (*normalise)(NormId op, const Patch *patch, const TileFacts *facts, const Patch *weight,
                      const Patch *bias, Upcoming upcoming);
    void (*narrow)(const Patch *patch, char *to, int64_t line_stride, Dtype dtype);
} NormLoops;

#endif
