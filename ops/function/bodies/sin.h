/* The sine. */
#include "ops/math/sine.h"

INLINE Real approximate(Real x) { return real_sine(x, false); }

INLINE Pair precisely(Real x) { return precise_sine(x, false); }

#include "ops/math/second_evaluation.h"

#define ESTIMATE_ERROR 0x1p-21f

INLINE Single estimate(Single x) { return unless_tiny(x, single_sine(x, false), x); }
