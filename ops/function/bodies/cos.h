/* The cosine. */
#include "ops/math/sine.h"

OUT_OF_LINE Real precisely(Real x) { return precise_sine(x, true); }

INLINE Real evaluate(Real x) { return decided(real_sine(x, true), precisely, x); }

#define ESTIMATE_ERROR 0x1p-21f

INLINE Single estimate(Single x) { return single_sine(x, true); }
