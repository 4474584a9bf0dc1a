/* The sine. */
#include "ops/math/sine.h"

OUT_OF_LINE Real precisely(Real x) { return precise_sine(x, false); }

INLINE Real evaluate(Real x) { return decided(real_sine(x, false), precisely, x); }

#define ESTIMATE_ERROR 0x1p-21f

INLINE Single estimate(Single x) { return unless_tiny(x, single_sine(x, false), x); }
