/* A handful is up to HANDFUL_STEPS elements of one lane, folded in a cheaper way than by
 * lanes_step, and then given to the Lanes together. 16-bit elements are folded in float32, which
 * is twice as wide on a CPU, and up to 64 times as fast on a GPU.
 *
 * The Lanes still enclose the exact result, but less tightly. So only calls that make no state take
 * handfuls, and of 16-bit elements only those with 16-bit results.
 *
 * A fold that has them defines VARIANT_TAKES_HANDFULS(variant), and HANDFUL_HEADER. A back end that
 * wants them includes its words for Singles, then this file. That header provides a Handful, and
 * these, in the order in which the back end calls them:
 *
 *   handful_start
 *   handful_look        sees each element, unless the constant HANDFUL_LOOKS is false
 *   handful_aim         may change the Lanes, but not what they stand for. `taken` is their steps
 *   handful_add         sees each element again
 *   handful_is_sound
 *   lanes_take_handful
 *
 * If handful_aim or handful_is_sound returns false, the elements must go by lanes_step instead.
 *
 * The constant HANDFUL_IS_LIGHT says that it needs few registers, and that only the last of these
 * uses the Lanes. Several at once may then be meant for the same ones.
 *
 * Where 16-bit elements are a whole slice, handful_bounds gives its result without any Lanes. Its
 * bounds hold for up to 128 elements. If both are NaN, so is the result. */
#ifndef SAMEBITS_OPS_REDUCTION_HANDFULS_HANDFUL_H
#define SAMEBITS_OPS_REDUCTION_HANDFULS_HANDFUL_H

enum { HANDFUL_STEPS = 32 };

/* A Morsel is an element in each lane. It belongs to MORSEL_PARTS neighbouring Lanes. */
#if FOLD_PAIR
typedef Real Morsel;
enum { MORSEL_PARTS = 1 };
#include "ops/reduction/handfuls/anchored.h"
#else
typedef Single Morsel;
enum { MORSEL_PARTS = 2 * sizeof(Single) / sizeof(Real) };
#include "ops/reduction/handfuls/single_bounds.h"
#endif

#include HANDFUL_HEADER

#endif
