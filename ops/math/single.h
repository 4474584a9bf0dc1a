/* The lane vocabulary's words for float32 arithmetic, and for rounding to nearest, on one lane.
 * backends/cpu/function/singles.h has the same words for vectors.
 *
 *   Single  a float32      SingleBits  a uint32      SingleMask  a comparison of either
 *
 * C's + - * / on Singles and Reals round to nearest, as do the two multiply-adds here. On the CPU
 * the back end sets that rounding mode. */
#ifndef SAMEBITS_OPS_MATH_SINGLE_H
#define SAMEBITS_OPS_MATH_SINGLE_H

#include "ops/math/lane.h"

typedef float Single;
typedef uint32_t SingleBits;
typedef bool SingleMask;

INLINE Real real_fma(Real a, Real b, Real c) { return fma(a, b, c); }
INLINE Single single_fma(Single a, Single b, Single c) { return fmaf(a, b, c); }

INLINE Single single_of(float value) { return value; }
INLINE SingleBits single_bits_of(uint32_t value) { return value; }

INLINE SingleBits single_bits(Single single) {
    SingleBits bits;
    memcpy(&bits, &single, sizeof bits);
    return bits;
}

INLINE Single single_with_bits(SingleBits bits) {
    Single single;
    memcpy(&single, &bits, sizeof single);
    return single;
}

INLINE SingleBits top_half(SingleBits bits) { return bits >> 16; }
INLINE SingleMask single_is_nan(Single x) { return isnan(x); }
INLINE Single single_select(SingleMask mask, Single yes, Single no) { return mask ? yes : no; }
INLINE SingleBits single_bits_select(SingleMask mask, SingleBits yes, SingleBits no) {
    return mask ? yes : no;
}

/* x itself if it is NaN. */
#if __CUDA_ARCH__ >= 800
INLINE Single single_at_least(Single x, float least) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(least));
    return x;
}
INLINE Single single_at_most(Single x, float most) {
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(most));
    return x;
}
#else
INLINE Single single_at_least(Single x, float least) { return x < least ? least : x; }
INLINE Single single_at_most(Single x, float most) { return x > most ? most : x; }
#endif

#ifdef __CUDACC__
/* Rounds a number, not NaN, to float16. */
INLINE SingleBits float16_bits(Single x) {
    uint16_t half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(x));
    return half;
}
#else
#include "ops/math/round.h"

INLINE SingleBits float16_bits(Single x) {
    Format format = format_of(DTYPE_FLOAT16);
    return (SingleBits)round_narrow(x, &format);
}
#endif

/* A float16 or bfloat16 element, from its zero-extended bits. */
INLINE Single single_element(uint32_t bits, Dtype dtype) {
    if (dtype == DTYPE_BFLOAT16)
        return single_with_bits(bits << 16);
#ifdef __CUDACC__
    Single single;
    asm("cvt.f32.f16 %0, %1;" : "=f"(single) : "h"((uint16_t)bits));
    return single;
#else
    Format format = format_of(DTYPE_FLOAT16);
    return (Single)real_from_bits(bits, &format);
#endif
}

#endif
