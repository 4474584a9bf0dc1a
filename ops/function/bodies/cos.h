/* The cosine. */
#include "ops/math/sine.h"

INLINE Real approximate(Real x) { return real_sine(x, true); }

INLINE Pair precisely(Real x) { return precise_sine(x, true); }

#include "ops/math/second_evaluation.h"

#define ESTIMATE_ERROR 0x1p-21f

INLINE Single estimate(Single x) { return single_sine(x, true); }
