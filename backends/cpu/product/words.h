/* What the product's loops add to the lane vocabulary. Part of loops.c. */
#ifndef SAMEBITS_BACKENDS_CPU_PRODUCT_WORDS_H
#define SAMEBITS_BACKENDS_CPU_PRODUCT_WORDS_H

#include "backends/cpu/lanes.h"

/* X(dtype) for the narrow types that get loops of their own. */
#if CPU_VECTORS
#define NARROW_VARIANTS(X) X(DTYPE_FLOAT32) X(DTYPE_BFLOAT16) X(DTYPE_FLOAT16)
#else
#define NARROW_VARIANTS(X) X(DTYPE_FLOAT32) X(DTYPE_BFLOAT16)
#endif

/* In place of a Dtype: the loop is for any format. */
#define ANY_DTYPE DTYPE_COUNT

INLINE Real load_elements(const char *at, Dtype dtype, const Format *format) {
#if CPU_VECTORS
    return load_reals(at, dtype, format);
#else
    return real_element(load_bits(at, dtype == ANY_DTYPE ? format->bytes : DTYPE_BYTES(dtype)),
                        dtype, format);
#endif
}

/* Of the elements that load_elements reads. */
INLINE int64_t loaded_bytes(Dtype dtype, const Format *format) {
    return (int64_t)WIDE_LANES * (dtype == ANY_DTYPE ? format->bytes : DTYPE_BYTES(dtype));
}

/* Where a * b is exact, or a bound allows for its rounding, it need not be fused. For one lane,
 * `fma` may be a call. */
INLINE Real add_exact_product(Real sum, Real a, Real b) {
    return CPU_VECTORS ? fma_up(a, b, sum) : sum + a * b;
}

/* GCC would not fold the negation into the instruction. */
INLINE Real subtract_exact_product(Real sum, Real a, Real b) {
#ifdef X86
    return X86(fnmadd_pd)(a, b, sum);
#else
    return add_exact_product(sum, negate(a), b);
#endif
}

INLINE Real lane_of(const Real *vector, int64_t lane) {
    return real_of(((const double *)vector)[lane]);
}

/* 0 for a finite number. */
INLINE Real nonfinite_part(Real x) { return real_select(is_finite(x), real_of(0), x); }

#endif
