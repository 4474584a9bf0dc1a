/* How the loops of the normalisations move lanes, on each instruction set. */
#ifndef SAMEBITS_BACKENDS_CPU_NORMALISATION_WORDS_H
#define SAMEBITS_BACKENDS_CPU_NORMALISATION_WORDS_H

#include "backends/cpu/lanes.h"

#if CPU_VECTORS
#include "backends/cpu/singles.h"

INLINE Real widened_at(const float *at) { return load_narrow_floats(at, DTYPE_FLOAT32); }
INLINE void put_narrowed(float *at, Real x) {
    Narrowed rounded = narrowed(x);
    memcpy(at, &rounded, sizeof rounded);
}
INLINE Single halves_at(const char *at, Dtype dtype) { return load_singles(at, dtype); }
INLINE void put_halves(char *at, SingleBits bits) { store_halves(at, bits); }

/* The two vectors that, merged lane by lane, have half as many different lanes. */
INLINE Real even_reals(Real x) { return (Real)even_lanes((Wide)x, (Wide)x); }
INLINE Real odd_reals(Real x) { return (Real)odd_lanes((Wide)x, (Wide)x); }
INLINE double first_real(Real x) { return x[0]; }

INLINE float highest_lane(Single x) {
    for (int lanes = WIDE_LANES; lanes > 1; lanes /= 2)
        x = single_max((Single)even_reals((Real)x), (Single)odd_reals((Real)x));
    return x[0] > x[1] ? x[0] : x[1];
}

/* 0 from lane `count` on. */
INLINE Real first_lanes(Real x, int64_t count) {
    return real_select(lane_numbers() < count, x, real_of(0));
}
#else
#include "ops/math/single.h"

#define SINGLE_LANES 1

INLINE Real widened_at(const float *at) { return *at; }
INLINE void put_narrowed(float *at, Real x) { *at = (float)x; }
INLINE Single halves_at(const char *at, Dtype dtype) {
    return single_element((uint32_t)load_bits(at, 2), dtype);
}
INLINE void put_halves(char *at, SingleBits bits) { store_bits(at, 2, bits); }
INLINE Real even_reals(Real x) { return x; }
INLINE Real odd_reals(Real x) { return x; }
INLINE double first_real(Real x) { return x; }
INLINE float highest_lane(Single x) { return x; }
INLINE Real first_lanes(Real x, int64_t count) { return count > 0 ? x : 0; }
#endif

INLINE Single singles_at(const void *at) {
    Single x;
    memcpy(&x, at, sizeof x);
    return x;
}

INLINE Real reals_at(const double *at) {
    Real x;
    memcpy(&x, at, sizeof x);
    return x;
}

INLINE void put_singles(void *at, Single x) { memcpy(at, &x, sizeof x); }
INLINE void put_reals(double *at, Real x) { memcpy(at, &x, sizeof x); }

#endif
