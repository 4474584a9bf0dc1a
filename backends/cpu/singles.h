/* The words of ops/math/single.h for vectors, and their loads and stores. */
#ifndef SAMEBITS_BACKENDS_CPU_SINGLES_H
#define SAMEBITS_BACKENDS_CPU_SINGLES_H

#include "backends/cpu/vector.h"

#define SINGLE_LANES (VECTOR_BYTES / 4)

typedef float Single VECTOR;
typedef uint32_t SingleBits VECTOR;
typedef int32_t SingleMask VECTOR;

/* A 16-bit element for each lane of a Single, and a float32 for each of a Real. */
typedef uint16_t Halves __attribute__((vector_size(VECTOR_BYTES / 2)));
typedef float Narrowed __attribute__((vector_size(VECTOR_BYTES / 2)));

INLINE SingleBits single_bits(Single single) { return (SingleBits)single; }
INLINE Single single_with_bits(SingleBits bits) { return (Single)bits; }
INLINE SingleBits single_bits_of(uint32_t value) { return (SingleBits){0} + value; }
INLINE Single single_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (Single)single_bits_of(bits);
}

INLINE Single single_abs(Single x) { return (Single)((SingleBits)x & 0x7fffffffU); }
INLINE SingleBits top_half(SingleBits bits) { return bits >> 16; }
// NOLINTNEXTLINE(misc-redundant-expression)
INLINE SingleMask single_is_nan(Single x) { return x != x; }
INLINE SingleBits single_bits_select(SingleMask mask, SingleBits yes, SingleBits no) {
    return ((SingleBits)mask & yes) | (~(SingleBits)mask & no);
}

/* The same instructions: the thread's mode decides how they round. */
INLINE Real real_fma(Real a, Real b, Real c) { return fma_up(a, b, c); }
INLINE Real real_sqrt(Real x) { return sqrt_up(x); }

INLINE Real real_divide(Real a, Real b) { return a / b; }
INLINE Single single_divide(Single a, Single b) { return a / b; }

#ifdef __aarch64__
INLINE Single single_fma(Single a, Single b, Single c) { return vfmaq_f32(c, a, b); }
INLINE Single single_at_least(Single x, float least) { return vmaxq_f32(x, single_of(least)); }
INLINE Single single_at_most(Single x, float most) { return vminq_f32(x, single_of(most)); }
INLINE bool any_single_lane(SingleMask mask) { return any_lane((Mask)mask); }
INLINE SingleBits widened(Halves halves) { return vmovl_u16(halves); }
INLINE Halves packed(SingleBits bits) { return vmovn_u32(bits); }
INLINE Single from_float16(Halves halves) { return vcvt_f32_f16((float16x4_t)halves); }
INLINE Halves to_float16(Single x) { return (Halves)vcvt_f16_f32(x); }
INLINE Narrowed narrowed(Real x) { return vcvt_f32_f64(x); }
INLINE Real real_as_single(Real x) { return vcvt_f64_f32(narrowed(x)); }
INLINE Single single_max(Single a, Single b) { return vmaxq_f32(a, b); }
INLINE Single single_sqrt(Single x) { return vsqrtq_f32(x); }
#else
INLINE Single single_fma(Single a, Single b, Single c) { return X86(fmadd_ps)(a, b, c); }
INLINE Single single_at_least(Single x, float least) { return X86(max_ps)(single_of(least), x); }
INLINE Single single_at_most(Single x, float most) { return X86(min_ps)(single_of(most), x); }
INLINE Halves to_float16(Single x) { return (Halves)X86(cvtps_ph)(x, _MM_FROUND_TO_NEAREST_INT); }
INLINE Narrowed narrowed(Real x) { return X86(cvtpd_ps)(x); }
INLINE Real real_as_single(Real x) { return X86(cvtps_pd)(narrowed(x)); }
INLINE Single single_max(Single a, Single b) { return X86(max_ps)(a, b); }
INLINE Single single_sqrt(Single x) { return X86(sqrt_ps)(x); }
#if VECTOR_BYTES == 64
typedef __m256i NativeHalf;
INLINE bool any_single_lane(SingleMask mask) { return _mm512_movepi32_mask((Native)mask) != 0; }
INLINE Halves packed(SingleBits bits) { return (Halves)_mm512_cvtepi32_epi16((Native)bits); }
#else
typedef __m128i NativeHalf;
INLINE bool any_single_lane(SingleMask mask) { return _mm256_movemask_ps((Single)mask) != 0; }
INLINE Halves packed(SingleBits bits) {
    return (Halves)_mm_packus_epi32(_mm256_castsi256_si128((Native)bits),
                                    _mm256_extracti128_si256((Native)bits, 1));
}
#endif
INLINE SingleBits widened(Halves halves) {
    return (SingleBits)X86(cvtepu16_epi32)((NativeHalf)halves);
}
INLINE Single from_float16(Halves halves) { return X86(cvtph_ps)((NativeHalf)halves); }
#endif

INLINE SingleBits float16_bits(Single x) { return widened(to_float16(x)); }

/* SINGLE_LANES elements of a 16-bit type. */
INLINE Single load_singles(const void *at, Dtype dtype) {
    Halves halves;
    memcpy(&halves, at, sizeof halves);
    return dtype == DTYPE_FLOAT16 ? from_float16(halves) : (Single)(widened(halves) << 16);
}

INLINE void store_halves(void *at, SingleBits bits) {
    Halves halves = packed(bits);
    memcpy(at, &halves, sizeof halves);
}

/* Rounds to float32, and makes any NaN the canonical one. */
INLINE void store_as_float32(void *at, Real x) {
    typedef int32_t Bits __attribute__((vector_size(sizeof(Narrowed))));
    Narrowed rounded = narrowed(x);
    Bits nan = rounded != rounded; // NOLINT(misc-redundant-expression)
    Bits bits = (~nan & (Bits)rounded) | (nan & (int32_t)format_of(DTYPE_FLOAT32).nan);
    memcpy(at, &bits, sizeof bits);
}

#include "backends/cpu/function_words.h"

#endif
