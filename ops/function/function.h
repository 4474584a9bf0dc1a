/* The function being compiled. A back end includes its lane vocabulary, with Singles and the words
 * of power_words.h, and then this file. The build compiles each header in bodies/ once for each
 * back end, as FUNCTION_HEADER. For a function of one input, that header provides:
 *
 * - `evaluate`: the function of a Real that is a float32. Rounded to float32, bfloat16 or float16,
 *   it must be the nearest to the true value.
 * - `estimate`: the same in Singles, for the 16-bit types, within ESTIMATE_ERROR. Where that leaves
 *   the rounding open, evaluate decides.
 *
 * Both give NaN for NaN. Their arithmetic rounds to nearest. No error bound is proved:
 * `tools/dev test-functions` tries every input on every back end.
 *
 * If IEEE has the function as an instruction, the header sets FUNCTION_IS_NATIVE. Then evaluate
 * serves float64, and estimate is the shortcut (see below) for the other types.
 *
 * Two float32 inputs are too many to try. A header that sets FUNCTION_INPUTS to 2 provides:
 *
 * - `estimate`: a Bracket, for the 16-bit types.
 * - `approximate`: a RealBracket, for float32.
 * - `evaluate`: for where those leave the rounding open. It is told the result's type.
 * - `has_shortcut` and `shortcut`: for some values of a second input that is the same throughout, a
 *   quicker way to the nearest float32. For a 16-bit input, rounding that again must be right too.
 */
#ifndef SAMEBITS_OPS_FUNCTION_FUNCTION_H
#define SAMEBITS_OPS_FUNCTION_FUNCTION_H

#include "ops/math/arguments.h"
#include "ops/math/round.h"
#include "ops/math/single_output.h"

/* The true value lies between these. The outer is the farther from zero. */
typedef struct Bracket {
    Single outer, inner;
} Bracket;

typedef struct RealBracket {
    Real outer, inner;
} RealBracket;

#include FUNCTION_HEADER

/* A body may define its own. It is relative: this is two to four of a float32's last places. */
#ifndef ESTIMATE_ERROR
#define ESTIMATE_ERROR 0x1p-22f
#endif
#ifndef FUNCTION_INPUTS
#define FUNCTION_INPUTS 1
#endif
#ifndef FUNCTION_IS_NATIVE
#define FUNCTION_IS_NATIVE 0
#endif

/* ---- Every function as one of two inputs. With one, y is ignored. ---- */

#if FUNCTION_INPUTS == 2
INLINE Bracket bracket_of(Single x, Single y) { return estimate(x, y); }
INLINE Real value_of(Real x, Real y, Dtype dtype) { return evaluate(x, y, dtype); }
#else
INLINE Bracket bracket_of(Single x, Single y) {
    Single middle = estimate(x);
    return (Bracket){single_nudged(middle, ESTIMATE_ERROR), single_nudged(middle, -ESTIMATE_ERROR)};
}

INLINE Real value_of(Real x, Real y, Dtype dtype) { return evaluate(x); }

INLINE bool has_shortcut(float y) { return FUNCTION_IS_NATIVE; }
INLINE Single shortcut(Single x, float y) { return estimate(x); }
#endif

/* ---- Rounding ---- */

/* A Real that rounds to the float32 result, but for the lanes that it puts in `unsure`. */
INLINE Real float32_value(Real x, Real y, Mask *unsure) {
#if FUNCTION_INPUTS == 2
    RealBracket ends = approximate(x, y);
    *unsure = differ_as_singles(ends.outer, ends.inner);
    return ends.outer;
#elif defined(FUNCTION_HAS_SECOND_EVALUATION)
    Real value = approximate(x);
    *unsure = is_near_tie(value);
    return value;
#else
    *unsure = wide_of(0) != 0;
    return evaluate(x);
#endif
}

/* A bfloat16 is the top half of a float32. An end of a bracket may round either way at a tie. */
INLINE SingleBits rounded_end(Single end, Dtype dtype) {
    return dtype == DTYPE_BFLOAT16 ? top_half(single_bits(end) + 0x8000U) : float16_bits(end);
}

/* The estimate, rounded to a 16-bit type. Adds to `unsure` the lanes where the true value might
 * round to another. */
INLINE SingleBits rounded_estimate(Single x, Single y, Dtype dtype, SingleMask *unsure) {
    Bracket ends = bracket_of(x, y);
    SingleBits outer = rounded_end(ends.outer, dtype);
    *unsure |= outer != rounded_end(ends.inner, dtype);
    return with_canonical_nan(ends.outer, outer, dtype);
}

/* The result's bits, for any type but float64. */
INLINE SingleBits rounded_shortcut(Single x, float y, Dtype dtype) {
    return output_bits(shortcut(x, y), dtype);
}

/* The result's bits, for any type that the function takes. */
INLINE Wide rounded_value(Real x, Real y, Dtype dtype) {
    Format format = format_of(dtype);
    Real value = value_of(x, y, dtype);
    return wide_select(is_nan(value), wide_of(format.nan),
                       dtype == DTYPE_FLOAT64 ? bits_of(value) : round_narrow(value, &format));
}

#endif
