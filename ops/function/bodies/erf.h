/* erf x, as x times a ratio of polynomials in x^2. It rounds to 1 at the limits here. */
#include "ops/math/arguments.h"
#include "ops/math/pair.h"
#include "ops/math/polynomial.h"

INLINE Real approximate(Real x) {
    x = real_between(x, -3.921875f, 3.921875f);
    Real square = x * x;
    return x * REAL_RATIO(real_erf_slope, square);
}

INLINE Pair precisely(Real x) {
    return pair_multiply(pair_of(x), PAIR_RATIO(pair_erf_slope, pair_of(x * x)));
}

#include "ops/math/second_evaluation.h"

#define ESTIMATE_ERROR 0x1.4p-21f

INLINE Single estimate(Single x) {
    x = single_between(x, -2.625f, 2.625f);
    Single square = zero_if_tiny(x) * zero_if_tiny(x);
    return single_product_of_small(x, SINGLE_RATIO(single_erf_slope, square));
}
