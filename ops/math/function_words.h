/* The lane vocabulary's words that make the functions fast, on one lane. single.h includes this.
 * backends/cpu/function_words.h has the same words for vectors. */
#ifndef SAMEBITS_OPS_MATH_FUNCTION_WORDS_H
#define SAMEBITS_OPS_MATH_FUNCTION_WORDS_H

/* These start the definition of an array. All lanes read the same coefficient, and each its own
 * entry of a table. A GPU's instructions have room for a float32, but not for a float64. */
#ifdef __CUDACC__
#define SINGLE_COEFFICIENTS static __device__ __attribute__((unused)) const float
#define REAL_COEFFICIENTS static __constant__ __attribute__((unused)) double
#define REAL_TABLE static __device__ __align__(128) __attribute__((unused)) const double
#else
#define SINGLE_COEFFICIENTS static const float
#define REAL_COEFFICIENTS static const double
#define REAL_TABLE static const double
#endif

/* From a table of 16. Only the low four bits of the index are read. */
INLINE Real real_lookup(const double *table, Wide index) { return table[index & 15]; }

/* For an x that is a float32, and x itself if it is NaN. A GPU compares float32s faster, and its
 * compiler drops the conversions. */
#ifdef __CUDACC__
INLINE Real real_magnitude(Real x) { return single_abs((Single)x); }
INLINE Real real_at_least(Real x, float least) { return single_at_least((Single)x, least); }
INLINE Real real_at_most(Real x, float most) { return single_at_most((Single)x, most); }
#else
INLINE Real real_magnitude(Real x) { return real_abs(x); }
INLINE Real real_at_least(Real x, float least) { return real_max(least, x); }
INLINE Real real_at_most(Real x, float most) { return real_min(most, x); }
#endif

/* a * b + c, for an estimate. Some x86 processors take 150 cycles to multiply a subnormal or to
 * make one. This word does not, if b is 2^-60 or more, or as large as a. */
#if defined(__x86_64__) && !defined(__CUDACC__)
INLINE Single single_fma_of_small(Single a, Single b, Single c) {
    return (Single)((Real)a * b + c);
}
#else
INLINE Single single_fma_of_small(Single a, Single b, Single c) { return single_fma(a, b, c); }
#endif

/* The function of each lane, rounded to float32, for a rare branch. Were it inlined, a GPU would
 * spend time on its instructions even where the branch is not taken. */
OUT_OF_LINE Single single_through_reals(Real (*function)(Real), Single x) {
    return (Single)function(x);
}
INLINE bool any_single_lane(SingleMask mask) { return mask; }

/* The words from here on may give other bits on other hardware, within these relative errors:
 *
 *   real_quotient          2^-51    a / b, for b from 2^-900 to 2^900
 *   single_quotient        2^-22    a / b, for b from 2^-120 to 2^120
 *   real_inverse_root      2^-52    1 / sqrt(x), for an x that is a float32
 *   single_inverse_root    2^-22    1 / sqrt(x)
 *
 * A GPU's follow from the bounds that the PTX manual gives for every GPU. The exception is the
 * first guess of real_quotient, which has 20 bits and no stated bound. It needs 18 of them to be
 * right. */
#ifdef __CUDACC__
INLINE Real real_quotient(Real a, Real b) {
    Real inverse;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(b));
    Real error = fma(-b, inverse, 1.0);
    return a * fma(fma(error, error, error), inverse, inverse);
}

INLINE Single single_quotient(Single a, Single b) {
    Single inverse;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(b));
    return a * inverse;
}

INLINE Single single_inverse_root(Single x) {
    asm("rsqrt.approx.f32 %0, %0;" : "+f"(x));
    return x;
}

/* x * guess is exact. For 0 and for infinity, the guess is the result. */
INLINE Real real_inverse_root(Real x) {
    Real guess = single_inverse_root((Single)x), error = fma(-(x * guess), guess, 1.0);
    return isnan(error) ? guess : fma(guess * error, fma(error, 0.375, 0.5), guess);
}

/* Only a GPU has these. single_exp2 is within 2^-22, and 0 in place of a subnormal. single_log2 is
 * within 2^-22, which is an absolute error for x from 0.5 to 2. */
#define HAS_SINGLE_EXP2_AND_LOG2
INLINE Single single_exp2(Single x) {
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

INLINE Single single_log2(Single x) {
    asm("lg2.approx.f32 %0, %0;" : "+f"(x));
    return x;
}

/* a + b, rounded towards zero. Without this word, pair.h works it out. */
#define HAS_TRUNCATED_SUM
INLINE Real real_truncated_sum(Real a, Real b) { return __dadd_rz(a, b); }
#else
INLINE Real real_quotient(Real a, Real b) { return a / b; }
INLINE Single single_quotient(Single a, Single b) { return a / b; }
INLINE Real real_inverse_root(Real x) { return 1 / sqrt(x); }
INLINE Single single_inverse_root(Single x) { return (Single)real_inverse_root(x); }
#endif

#endif
