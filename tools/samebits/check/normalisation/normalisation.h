/* What the files of the kind "normalisation" share.
 *
 * Each case is made for one op, since the data that is hard for one is easy for the others. Every
 * result is worked out, so no back end is held to another. */
#ifndef SAMEBITS_TOOL_CHECK_NORMALISATION_H
#define SAMEBITS_TOOL_CHECK_NORMALISATION_H

#include "../kind.h"
#include "steps.h"

/* What a slice holds. */
typedef enum SliceData {
    /* No sum in float64 can tell how these round. */
    SLICE_TIE,
    SLICE_BROKEN_TIE,
    SLICE_WIDE_RANGE,
    HARD_SLICE_DATA_COUNT,

    SLICE_NORMAL = HARD_SLICE_DATA_COUNT,
    SLICE_FAR_APART,
    SLICE_RISING,
    SLICE_LARGE_MEAN,
    SLICE_OUTLIER_FIRST,
    SLICE_CONSTANT,
    SLICE_NEARLY_CONSTANT,
    SLICE_HUGE,
    SLICE_HUGE_POWERS,
    SLICE_TINY,
    SLICE_SUBNORMALS,
    SLICE_ANY_FINITE,
    SLICE_ZEROS,
    SLICE_HALF_MINUS_INFINITY,
    SLICE_ONLY_MINUS_INFINITY,
    SLICE_INFINITIES,
    SLICE_ONE_NAN,
    SLICE_ONLY_NAN,

    /* The slices take turns with those above; or a few are hard, and their neighbours normal. */
    SLICE_MIXED,
    SLICE_RARELY_HARD,
    SLICE_DATA_COUNT
} SliceData;

/* How a weight or a bias is broadcast. */
typedef enum Spread {
    SPREAD_ABSENT,
    SPREAD_PER_POSITION,
    SPREAD_PER_POSITION_STRIDED,
    SPREAD_PER_SLICE,
    SPREAD_PER_ELEMENT,
    SPREAD_SCALAR,
    SPREAD_RANDOM, /* along any axes, with any strides */
    SPREAD_COUNT
} Spread;

typedef enum OutputPlace {
    OUTPUT_LIKE_INPUT, /* or compact, if the input's elements overlap */
    OUTPUT_COMPACT,
    OUTPUT_SCRAMBLED
} OutputPlace;

/* The tensors of a call. An input stores those that are not absent, in this order. */
typedef enum Role { ROLE_X, ROLE_WEIGHT, ROLE_BIAS, ROLE_COUNT } Role;

/* A case's `details`. */
typedef struct Task {
    const Steps *steps; /* which the data is made for */
    SliceData data;
    Spread spreads[ROLE_COUNT];
    Encoding types[ROLE_COUNT];
    Encoding output;
    OutputPlace output_place;
    bool in_place; /* then `overwritten` has the output's type and shape, and lies on it */
    Role overwritten;
    /* eps is chosen to put r at or near a tie, for one slice and for copies of it. */
    bool has_tied_scale;
    bool has_eps; /* otherwise it is left to its default */
    double eps;
} Task;

/* An input's `facts`. */
typedef struct TaskFacts {
    double eps;
    int32_t indices[ROLE_COUNT]; /* in the input's `stored`, or -1 */
    SliceData slice_data[];
} TaskFacts;

const char *slice_data_name(SliceData data);

/* Makes one slice of at least one element. `data` comes before SLICE_MIXED. */
void slice_data_fill(SliceData data, const Steps *steps, const Encoding *type, uint64_t *elements,
                     int64_t length, Random *random);

/* An element of a weight or a bias. With `may_be_special`, a few are zeros, NaN and the like. */
uint64_t slice_data_draw_factor(const Encoding *type, const Specials *specials, bool may_be_special,
                                Random *random);

void shuffle_elements(uint64_t *elements, int64_t length, Random *random);

void normalisation_add_cases(Suite *suite);
void normalisation_fill_input(Input *input, Random *random);

#endif
