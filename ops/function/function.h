/* The function being compiled. A back end includes its lane vocabulary, with Singles, and then this
 * file. The build compiles each header in bodies/ once for each back end, as FUNCTION_HEADER. That
 * header provides:
 *
 * - `evaluate`: the function of a Real that is a float32. Rounded to float32, bfloat16 or float16,
 *   it must be the nearest to the true value.
 * - `estimate`: the same in Singles, for the 16-bit types, within ESTIMATE_ERROR. Where that leaves
 *   the rounding open, evaluate decides.
 *
 * Both give NaN for NaN. Their arithmetic is IEEE's, rounded to nearest, so every back end has the
 * same bits at each step. No error bound is proved: `tools/dev test-functions` tries every input.
 */
#ifndef SAMEBITS_OPS_FUNCTION_FUNCTION_H
#define SAMEBITS_OPS_FUNCTION_FUNCTION_H

#include "ops/math/round.h"

#include FUNCTION_HEADER

/* A body may define its own. It is relative: this is two to four of a float32's last places. */
#ifndef ESTIMATE_ERROR
#define ESTIMATE_ERROR 0x1p-22f
#endif

/* The true value lies between these. */
typedef struct Bracket {
    Single outer, inner;
} Bracket;

INLINE Bracket bracket_of(Single x) {
    Single y = estimate(x);
    return (Bracket){y * single_of(1 + ESTIMATE_ERROR), y * single_of(1 - ESTIMATE_ERROR)};
}

/* A bfloat16 is the top half of a float32. An end of a bracket may round either way at a tie. */
INLINE SingleBits rounded_end(Single end, Dtype dtype) {
    return dtype == DTYPE_BFLOAT16 ? top_half(single_bits(end) + 0x8000U) : float16_bits(end);
}

/* The estimate, rounded to a 16-bit type. Adds to `unsure` the lanes where the true value might
 * round to another. */
INLINE SingleBits rounded_estimate(Single x, Dtype dtype, SingleMask *unsure) {
    Bracket y = bracket_of(x);
    SingleBits outer = rounded_end(y.outer, dtype);
    *unsure |= outer != rounded_end(y.inner, dtype);
    return single_bits_select(single_is_nan(y.outer),
                              single_bits_of((uint32_t)format_of(dtype).nan), outer);
}

/* The result's bits, for any of the three types. */
INLINE Wide rounded_value(Real x, Dtype dtype) {
    Format format = format_of(dtype);
    Real y = evaluate(x);
    return wide_select(is_nan(y), wide_of(format.nan), round_narrow(y, &format));
}

#endif
