/* x^y, as 2^(y log2 |x|). Nearly every result comes from `estimate` or `approximate`. Of those that
 * they leave open, exact_power decides the ties, and precise_power the rest. */
#define FUNCTION_INPUTS 2

#include "ops/function/power/approximate.h"
#include "ops/function/power/estimate.h"
#include "ops/function/power/exact.h"
#include "ops/function/power/precise.h"

INLINE Real evaluate(Real x, Real y, Dtype dtype) {
    Mask is_exact;
    Real exact = exact_power(x, y, &is_exact);
    if (!any_lane(mask_not(is_exact)))
        return exact;
    Format format = format_of(dtype);
    RealBracket ends = approximate(x, y);
    Mask is_open = mask_not(is_exact | is_nan(ends.outer)) &
                   (round_narrow(ends.outer, &format) != round_narrow(ends.inner, &format));
    Real value = real_select(is_exact, exact, ends.outer);
    return any_lane(is_open) ? made_precise(value, x, y, is_open) : value;
}

INLINE bool has_shortcut(float y) { return y == 2 || y == 3 || y == 0.5f || y == -1; }

/* A cube is rounded twice or three times on its way. That changes none, as test-functions shows by
 * trying them all. Unlike a square root, x^0.5 is +0 at -0, and +inf at -inf. */
INLINE Single shortcut(Single x, float y) {
    if (y == 2)
        return single_product_of_small(x, x);
    if (y == 3)
        return single_cubed(x);
    if (y == -1)
        return single_of(1) / x;
    Single infinity = single_of(SINGLE_INFINITY);
    return native_sqrt(single_select(x == -infinity, infinity, x + single_of(0)));
}
