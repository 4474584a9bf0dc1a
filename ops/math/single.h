/* The lane vocabulary's words for float32 arithmetic, and for rounding to nearest, on one lane.
 * backends/cpu/singles.h has the same words for vectors.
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

INLINE Real real_sqrt(Real x) { return sqrt(x); }
/* Rounded to float32, and widened again. */
INLINE Real real_as_single(Real x) { return (Single)x; }
/* Either of them, if one is NaN or both are zeros. */
INLINE Single single_max(Single a, Single b) { return fmaxf(a, b); }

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

INLINE Single single_abs(Single x) { return fabsf(x); }
INLINE SingleBits top_half(SingleBits bits) { return bits >> 16; }
INLINE SingleMask single_is_nan(Single x) { return isnan(x); }
INLINE SingleBits single_bits_select(SingleMask mask, SingleBits yes, SingleBits no) {
    return mask ? yes : no;
}

/* a / b, for a of +0 or more and b from 1 to 2^100. On a GPU, `/` branches to a subroutine for
 * other divisors. Newton's steps and one correction give the same quotient without that branch. */
#ifdef __CUDACC__
INLINE Real real_divide(Real a, Real b) {
    Real inverse;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(b));
    Real error = fma(-b, inverse, 1.0);
    inverse = fma(fma(error, error, error), inverse, inverse);
    inverse = fma(fma(-b, inverse, 1.0), inverse, inverse);
    Real quotient = a * inverse;
    return fma(fma(-b, quotient, a), inverse, quotient);
}

INLINE Single single_divide(Single a, Single b) {
    Single inverse;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(b));
    inverse = fmaf(fmaf(-b, inverse, 1), inverse, inverse);
    Single quotient = a * inverse;
    return fmaf(fmaf(-b, quotient, a), inverse, quotient);
}
#else
INLINE Real real_divide(Real a, Real b) { return a / b; }
INLINE Single single_divide(Single a, Single b) { return a / b; }
#endif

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
/* Rounds to float16. For NaN, the bits mean nothing. */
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

#include "ops/math/function_words.h"

#endif
