/* The function being compiled. A back end includes its lane vocabulary, with Singles, and then this
 * file. The build compiles each header in bodies/ once for each back end, as FUNCTION_HEADER. That
 * header provides:
 *
 *   evaluate   the function of a Real that is a float32. Rounded to float32, bfloat16 or float16,
 * it must be the nearest to the true value estimate   the same in Singles, for the 16-bit types,
 * within ESTIMATE_ULPS. Where that leaves the rounding open, evaluate decides
 *
 * Both give NaN for NaN. Their arithmetic is IEEE's, rounded to nearest, so every back end has the
 * same bits at each step. No error bound is proved: `tools/dev test-functions` tries every input.
 */
#ifndef SAMEBITS_OPS_FUNCTION_FUNCTION_H
#define SAMEBITS_OPS_FUNCTION_FUNCTION_H

#include "ops/math/round.h"

#include FUNCTION_HEADER

enum { ESTIMATE_ULPS = 4 };

/* The estimate, rounded to a 16-bit type. Adds to `unsure` the lanes where the true value might
 * round to another. */
INLINE SingleBits rounded_estimate(Single x, Dtype dtype, SingleMask *unsure) {
    Single y = estimate(x);
    SingleMask nan = single_is_nan(y);
    SingleBits high, low;
    if (dtype == DTYPE_BFLOAT16) { /* the top half of a float32 */
        high = top_half(single_bits(y) + (0x8000U + ESTIMATE_ULPS));
        low = top_half(single_bits(y) + (0x8000U - ESTIMATE_ULPS));
    } else {
        high = float16_bits(y * single_of(1 + ESTIMATE_ULPS * 0x1p-24f));
        low = float16_bits(y * single_of(1 - ESTIMATE_ULPS * 0x1p-24f));
    }
    *unsure |= high != low;
    return single_bits_select(nan, single_bits_of((uint32_t)format_of(dtype).nan), high);
}

/* The result's bits, for any of the three types. */
INLINE Wide rounded_value(Real x, Dtype dtype) {
    Format format = format_of(dtype);
    Real y = evaluate(x);
    return wide_select(is_nan(y), wide_of(format.nan), round_narrow(y, &format));
}

#endif
