/* The words of ops/function/power_words.h for vectors. */
#ifndef SAMEBITS_BACKENDS_CPU_FUNCTION_POWER_WORDS_H
#define SAMEBITS_BACKENDS_CPU_FUNCTION_POWER_WORDS_H

#include "backends/cpu/singles.h"

#define FIXED_COEFFICIENTS static const uint64_t

#ifdef __aarch64__
INLINE Single native_sqrt(Single x) { return vsqrtq_f32(x); }
#else
/* Intel's processors take many times as long over a subnormal, which a Real does not make. */
INLINE Single native_sqrt(Single x) {
    if (__builtin_expect(any_small_lane(x, 0x1p-126f), 0))
        return joined(real_sqrt(lower_reals(x)), real_sqrt(upper_reals(x)));
    return X86(sqrt_ps)(x);
}
#endif

INLINE Single single_cubed(Single x) {
    typedef double TwoReals __attribute__((vector_size(2 * VECTOR_BYTES)));
    TwoReals wide = __builtin_convertvector(x, TwoReals);
    return __builtin_convertvector(wide * wide * wide, Single);
}

INLINE Mask differ_as_singles(Real a, Real b) {
    return real_abs(real_as_single(a) - real_as_single(b)) > real_of(0);
}

#endif
