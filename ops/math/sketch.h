/* A first try at float32 sums and variances, where there are many results for few elements:
 * for slicings, and for short slices.
 *
 * A Sketch has plain float64 bounds where a Total has pairs, so it merges in a few additions. It
 * decides nearly all results of ordinary data. Where it does not, the back end tries again with
 * Totals: after sums that cancel, or for a variance that is tiny beside the data's trend.
 *
 * A variance's elements are measured from an origin, which Sketches must share to be merged. Each
 * distance is rounded, by under 2^-52 of itself, and whatever reads a Sketch allows for that.
 *
 * A fold that includes this first defines SKETCH_HAS_SQUARES as 0 or 1, and then provides:
 *
 *   sketch_of_total, total_of_sketch
 *   sketch_of_lanes  for a short slice, of which the Lanes took `count` numbers
 *   sketch_ratio     the result, but for its division and its square root */
#ifndef SAMEBITS_OPS_MATH_SKETCH_H
#define SAMEBITS_OPS_MATH_SKETCH_H

#include "ops/math/enclosure.h"

#define HAS_SKETCH

typedef struct Sketch {
    Running sum;
#if SKETCH_HAS_SQUARES
    Running squares;
#endif
    Real count;
} Sketch;

INLINE Sketch sketch_empty(void) {
    Sketch sketch;
    memset(&sketch, 0, sizeof sketch);
    return sketch;
}

enum { ORIGIN_SAMPLES = 4 };

/* One of a few neighbouring elements, if they are close together, and else 0. A sum needs none. */
INLINE Real sketch_origin(const Real *samples) {
    Real highest = real_of(-REAL_INFINITY), lowest = real_of(REAL_INFINITY);
    for (int i = 0; i < ORIGIN_SAMPLES; i++) {
        highest = real_max(samples[i], highest);
        lowest = real_min(samples[i], lowest);
    }
    Mask are_close = subtract_up(highest, lowest) < multiply_up(real_abs(highest), real_of(0.25));
    return SKETCH_HAS_SQUARES ? real_select(are_close & is_finite(highest), highest, real_of(0))
                              : real_of(0);
}

/* Leaves out the lanes that are `skipped`. */
INLINE Sketch sketch_add(Sketch sketch, Real x, Real origin, Mask skipped) {
    Real one = real_select(skipped, real_of(0), real_of(1));
    x = real_select(skipped, real_of(0), SKETCH_HAS_SQUARES ? subtract_up(x, origin) : x);
    sketch.sum = running_add(sketch.sum, x);
#if SKETCH_HAS_SQUARES
    sketch.squares = running_add_square(sketch.squares, x);
#endif
    sketch.count = add_up(sketch.count, one);
    return sketch;
}

INLINE Running running_merge(Running a, Running b) {
    return (Running){add_up(a.upper, b.upper), add_up(a.negated_lower, b.negated_lower)};
}

INLINE Running running_of(Enclosure e) { return (Running){upper_bound(e), negated_lower_bound(e)}; }

INLINE Sketch sketch_merge(Sketch a, Sketch b) {
    a.sum = running_merge(a.sum, b.sum);
#if SKETCH_HAS_SQUARES
    a.squares = running_merge(a.squares, b.squares);
#endif
    a.count = add_up(a.count, b.count);
    return a;
}

/* The result is NaN if the upper bound or the divisor is. */
typedef struct Ratio {
    Running numerator;
    Real divisor;
} Ratio;

/* Where the result rounds to float32 as both of these do, that is the answer. */
typedef struct Ends {
    Real upper, lower;
} Ends;

/* Within 2^-52, when rounding to nearest. NVIDIA documents one ulp. */
INLINE Real reciprocal_root(Real x) {
#ifdef __CUDACC__
    return rsqrt(x);
#else
    return real_of(1) / sqrt_up(x);
#endif
}

INLINE Real nearest_root(Real x) {
#ifdef __CUDACC__
    return sqrt(x);
#else
    return sqrt_up(x);
#endif
}

/* Unlike the folds, this rounds to nearest, as ops/math/round.h does.
 *
 * A float64 over a whole number below SKETCH_LONGEST_MEAN is either a tie of float32, or further
 * from one than half its last place. So a mean may be rounded twice. A root may not. */
#if !SKETCH_HAS_SQUARES
INLINE Ends root_ends(Ends squares) {
    Real root = nearest_root(squares.upper), lower = root * real_of(1 - 0x1p-40);
    if (any_lane(squares.lower < squares.upper * real_of(1 - 0x1p-40)))
        lower = real_of(0);
    return (Ends){root * real_of(1 + 0x1p-51), lower};
}

INLINE Ends ratio_ends(Ratio ratio, int flags) {
    Ends ends = {ratio.numerator.upper, real_of(0) - ratio.numerator.negated_lower};
    if (!(flags & (AVERAGE | COUNTED | ROOT)))
        return ends;
    if (flags & ROOT) /* only norm, which divides by nothing and has no min_count here */
        return root_ends(ends);
    Real upper = ends.upper / ratio.divisor;
    return (Ends){upper, any_lane(ends.upper > ends.lower) ? ends.lower / ratio.divisor : upper};
}
#else
/* A variance may not, and its divisor d was rounded too, so its ends are moved apart by more than
 * all those errors. One root serves both: sqrt(u / d) is u / sqrt(u * d), and the same factor times
 * a lower numerator is below that one's root. The tiny term only keeps the factor finite for 0. */
INLINE Ends ratio_ends(Ratio ratio, int flags) {
    Real upper = ratio.numerator.upper, lower = real_of(0) - ratio.numerator.negated_lower;
    Real factor = flags & ROOT ? reciprocal_root(upper * ratio.divisor + real_of(0x1p-900))
                               : real_of(1) / ratio.divisor;
    return (Ends){upper * factor * real_of(1 + 0x1p-49), lower * factor * real_of(1 - 0x1p-49)};
}
#endif

#endif
