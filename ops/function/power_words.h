/* The words that only sqrt and pow need, on one lane. backends/cpu/function/power_words.h has the
 * same for vectors. */
#ifndef SAMEBITS_OPS_FUNCTION_POWER_WORDS_H
#define SAMEBITS_OPS_FUNCTION_POWER_WORDS_H

#include "ops/math/single.h"

/* Starts the definition of an array of integers, as REAL_COEFFICIENTS does one of float64s. */
#ifdef __CUDACC__
#define FIXED_COEFFICIENTS static __constant__ uint64_t
#else
#define FIXED_COEFFICIENTS static const uint64_t
#endif

/* IEEE's square root, for every argument. */
INLINE Single native_sqrt(Single x) { return sqrtf(x); }

/* Multiplied in float64, and rounded to float32. */
INLINE Single single_cubed(Single x) { return (Single)((Real)x * x * x); }

/* Whether they round to two different numbers. Never if one is NaN. */
INLINE Mask differ_as_singles(Real a, Real b) {
    return (Single)a < (Single)b || (Single)a > (Single)b;
}

#endif
