/* The loops of a call, in memory order, for every kind and back end.
 *
 * Axes of extent 1 are dropped, reversed ones are walked forwards, and neighbours that continue
 * each other are joined. So a transposed or reversed view runs as the tensor it was made from. */
#ifndef SAMEBITS_RUNTIME_PLAN_H
#define SAMEBITS_RUNTIME_PLAN_H

#include "runtime/numbers/format.h"

/* 42 axes of extent 2 reach SAMEBITS_MAX_ELEMENTS. A loop nest with none gets one of extent 1. */
enum { MAX_PLAN_AXES = 44 };

/* An operand is a tensor that the loops move through. Each kind says which has which place, and
 * the axes are sorted by the first. Raise this if a kind needs more. */
enum { MAX_OPERANDS = 6 };

/* In bytes, for each operand. */
typedef struct Offsets {
    int64_t of[MAX_OPERANDS];
} Offsets;

typedef struct Axis {
    int64_t extent;
    Offsets stride;
} Axis;

typedef struct Plan {
    char *data[MAX_OPERANDS]; /* NULL for one that is absent, empty or a constant */
    int64_t first_index;      /* in its slice, of the first element of the loops */
    int64_t slice_count, slice_length;
    /* Each is at least 1, but a kind without slices has no reduced axes. */
    int reduced_rank, kept_rank;
    /* The reduced axes, then the kept ones. In each group the first operand's smallest stride comes
     * first. */
    Axis axes[MAX_PLAN_AXES];
} Plan;

INLINE const Axis *kept_axes(const Plan *plan) { return plan->axes + plan->reduced_rank; }

/* Where the `number`th point of a loop nest is, counting with axes[0] fastest. */
INLINE Offsets locate(const Axis *axes, int rank, int64_t number) {
    Offsets at = {{0}};
    SHORT_LOOP
    for (; rank > 1; rank--, axes++) {
        int64_t position = number % axes->extent;
        number /= axes->extent;
        for (int operand = 0; operand < MAX_OPERANDS; operand++)
            at.of[operand] += position * axes->stride.of[operand];
    }
    for (int operand = 0; operand < MAX_OPERANDS; operand++)
        at.of[operand] += number * axes->stride.of[operand];
    return at;
}

#ifndef __CUDACC__
typedef struct PlanRequest {
    const struct Tensor *operands[MAX_OPERANDS]; /* each is broadcast, or NULL */
    /* Bit k: operand k has an element for each slice, and no reduced axis moves it. */
    unsigned results;
    /* If not 0, the place of such an operand. On the reduced axes, its strides then count positions
     * in the slice. That keeps more axes from being joined. */
    int index_place;
    /* The reduced axes are neither sorted nor reversed, so a slice is walked in its own order. */
    bool keeps_order;
} PlanRequest;

struct Call;

void plan_make(const struct Call *call, const PlanRequest *request, Plan *plan);

/* Whether a step along `outer` moves every operand by the whole length of `inner`. */
bool axis_continues(const Axis *inner, const Axis *outer);

/* Makes one axis of neighbours that continue each other. Returns the new rank, at least 1. */
int plan_join(Axis *axes, int rank);

/* For a loop nest whose nearest axis is too short to make a loop worth starting. */
void plan_put_longest_first(Axis *axes, int rank);
#endif

#endif
