/* The natural logarithm. */
#include "ops/math/logarithm.h"

INLINE Real evaluate(Real x) { return real_log(x); }

#define ESTIMATE_ERROR 0x1p-20f

INLINE Single estimate(Single x) { return single_log(x, x - single_of(1)); }
