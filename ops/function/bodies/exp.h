/* e^x. */
#include "ops/math/exponential.h"

INLINE Real evaluate(Real x) { return real_exp(x); }

#define ESTIMATE_ERROR 0x1p-20f

/* One power of two would not reach the subnormals, so this is the square of e^(x / 2). */
INLINE Single estimate(Single x) {
    Single root = single_scaled_exp(zero_if_tiny(single_between(x, -176, 90)) * single_of(0.5f), 0);
    return single_product_of_small(root, root);
}
