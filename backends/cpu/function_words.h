/* The words of ops/math/function_words.h for vectors. singles.h includes this. */
#ifndef SAMEBITS_BACKENDS_CPU_FUNCTION_WORDS_H
#define SAMEBITS_BACKENDS_CPU_FUNCTION_WORDS_H

#define SINGLE_COEFFICIENTS static const float
#define REAL_COEFFICIENTS static const double
#define REAL_TABLE static const double

INLINE Real real_magnitude(Real x) { return real_abs(x); }
INLINE Real real_at_least(Real x, float least) { return real_max(real_of(least), x); }
INLINE Real real_at_most(Real x, float most) { return real_min(real_of(most), x); }
INLINE Real real_quotient(Real a, Real b) { return a / b; }
INLINE Single single_quotient(Single a, Single b) { return a / b; }

/* A Single has the lanes of two Reals. */
#ifdef __aarch64__
INLINE Real lower_reals(Single x) { return vcvt_f64_f32(vget_low_f32(x)); }
INLINE Real upper_reals(Single x) { return vcvt_high_f64_f32(x); }
INLINE Single joined(Real lower, Real upper) { return vcvt_high_f32_f64(narrowed(lower), upper); }
#elif VECTOR_BYTES == 64
INLINE Real lower_reals(Single x) { return _mm512_cvtps_pd(_mm512_castps512_ps256(x)); }
INLINE Real upper_reals(Single x) { return _mm512_cvtps_pd(_mm512_extractf32x8_ps(x, 1)); }
INLINE Single joined(Real lower, Real upper) {
    return _mm512_insertf32x8(_mm512_castps256_ps512(narrowed(lower)), narrowed(upper), 1);
}
#else
INLINE Real lower_reals(Single x) { return _mm256_cvtps_pd(_mm256_castps256_ps128(x)); }
INLINE Real upper_reals(Single x) { return _mm256_cvtps_pd(_mm256_extractf128_ps(x, 1)); }
INLINE Single joined(Real lower, Real upper) {
    return _mm256_set_m128(narrowed(upper), narrowed(lower));
}
#endif

INLINE Single single_through_reals(Real (*function)(Real), Single x) {
    return joined(function(lower_reals(x)), function(upper_reals(x)));
}

#ifdef __aarch64__
INLINE Single single_fma_of_small(Single a, Single b, Single c) { return single_fma(a, b, c); }
INLINE Single single_inverse_root(Single x) { return single_of(1) / vsqrtq_f32(x); }
#else
/* Whether a lane is not 0, and smaller in magnitude than the limit. */
INLINE bool any_small_lane(Single x, float limit) {
    SingleBits lessened = single_bits(x) + single_bits(x) - 1;
    SingleBits least = single_bits(single_of(limit)) * 2 - 1;
#if VECTOR_BYTES == 64
    return _mm512_cmplt_epu32_mask((Native)lessened, (Native)least) != 0;
#else
    return any_single_lane(lessened < least);
#endif
}

INLINE Single single_fma_of_small(Single a, Single b, Single c) {
    if (__builtin_expect(!any_small_lane(a, 0x1p-60f), 1))
        return single_fma(a, b, c);
    return joined(real_fma(lower_reals(a), lower_reals(b), lower_reals(c)),
                  real_fma(upper_reals(a), upper_reals(b), upper_reals(c)));
}

INLINE Single single_inverse_root(Single x) {
    Single scale = single_of(1);
    if (__builtin_expect(any_small_lane(x, 0x1p-126f), 0)) {
        SingleMask is_subnormal = single_bits(x) << 1 < 1U << 24;
        SingleBits factor =
            single_bits_select(is_subnormal, single_bits(single_of(0x1p16f)), single_bits(scale));
        scale = single_with_bits(factor);
        x = single_fma_of_small(x, scale * scale, single_of(-0.0f));
    }
    return scale / X86(sqrt_ps)(x);
}
#endif

#if VECTOR_BYTES == 64
INLINE Real real_lookup(const double *table, Wide index) {
    return _mm512_permutex2var_pd(_mm512_loadu_pd(table), (Native)index,
                                  _mm512_loadu_pd(table + 8));
}

/* The first guess has 14 correct bits. A root and a division would take four times as long. */
INLINE Real real_inverse_root(Real x) {
    Real guess = real_with_bits(bits_of(_mm512_rsqrt14_pd(x)) & -(INT64_C(1) << 32));
    Real error = _mm512_fnmadd_pd(x * guess, guess, real_of(1));
    Real series = real_fma(error, real_of(35.0 / 128), real_of(0.3125));
    series = real_fma(error, real_fma(error, series, real_of(0.375)), real_of(0.5));
    return _mm512_mask3_fmadd_pd(guess * error, series, guess,
                                 _mm512_cmp_pd_mask(error, error, _CMP_ORD_Q));
}

#define HAS_TRUNCATED_SUM
INLINE Real real_truncated_sum(Real a, Real b) {
    return _mm512_add_round_pd(a, b, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
}
#else
/* AVX2's gather is slower than these loads on many processors. */
INLINE Real real_lookup(const double *table, Wide index) {
    index &= 15;
#ifdef __aarch64__
    return (Real){table[index[0]], table[index[1]]};
#else
    return (Real){table[index[0]], table[index[1]], table[index[2]], table[index[3]]};
#endif
}

INLINE Real real_inverse_root(Real x) { return real_of(1) / real_sqrt(x); }
#endif

#endif
