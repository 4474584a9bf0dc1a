/* The vocabulary that folds are written in, for one lane: CUDA and the scalar back end use it.
 * backends/cpu/vector.h has the same words for vectors.
 *
 *   Real   a float64          Wide  an int64            Mask     a comparison of either
 *   Key    an element's bits, in the top of a signed    KeyMask  a comparison of Keys
 *          integer of KEY_BITS                          Count    a number of steps
 *
 * Folds use C's comparisons, & | ^, and + - where nothing overflows. All else is a function here.
 *
 * Real arithmetic rounds upwards. CUDA has instructions for that; on the CPU the back end sets the
 * rounding mode. No divisor may be negative. A lower bound is kept negated, so that it rounds
 * upwards too. Arithmetic on constants must be exact: nvcc would round it to nearest. */
#ifndef SAMEBITS_OPS_MATH_LANE_H
#define SAMEBITS_OPS_MATH_LANE_H

#include "runtime/numbers/format.h"

#include <math.h>
#include <string.h>

#define ONE_LANE 1

typedef double Real;
typedef int64_t Wide;
typedef bool Mask;
typedef bool KeyMask;
typedef int32_t Count;
#define COUNT_MAX INT32_MAX

#if FOLD_LANE_BYTES == 8
typedef int64_t Key;
typedef uint64_t UnsignedKey;
#else
typedef int32_t Key;
typedef uint32_t UnsignedKey;
#endif
#define KEY_BITS (8 * (int)sizeof(Key))

INLINE Real real_of(double value) { return value; }
INLINE Wide wide_of(int64_t value) { return value; }
INLINE Count count_of(int64_t value) { return (Count)value; }
/* From the top bits of `value`. */
INLINE Key key_of(int64_t value) { return (Key)(value >> (64 - KEY_BITS)); }

INLINE bool any_lane(Mask mask) { return mask; }
INLINE Mask mask_not(Mask mask) { return !mask; }
INLINE Real real_select(Mask mask, Real yes, Real no) { return mask ? yes : no; }
INLINE Wide wide_select(Mask mask, Wide yes, Wide no) { return mask ? yes : no; }
INLINE Key key_select(KeyMask mask, Key yes, Key no) { return mask ? yes : no; }
INLINE Count count_select(KeyMask mask, Count yes, Count no) { return mask ? yes : no; }
INLINE Count count_if(Count count, KeyMask mask) { return count + mask; }

/* These wrap. */
INLINE Wide wide_add(Wide a, Wide b) { return (Wide)((uint64_t)a + (uint64_t)b); }
INLINE Wide wide_multiply(Wide a, Wide b) { return (Wide)((uint64_t)a * (uint64_t)b); }
INLINE Key key_add(Key a, Key b) { return (Key)((UnsignedKey)a + (UnsignedKey)b); }
INLINE Key key_subtract(Key a, Key b) { return (Key)((UnsignedKey)a - (UnsignedKey)b); }
INLINE Wide shift_left(Wide a, int by) { return (Wide)((uint64_t)a << by); }
/* Shifts zeros in. */
INLINE Wide shift_right(Wide a, int by) { return (Wide)((uint64_t)a >> by); }

INLINE Key key_max(Key a, Key b) { return a > b ? a : b; }
INLINE Key key_min(Key a, Key b) { return a < b ? a : b; }
/* All ones where negative, else zero. */
INLINE Key key_sign(Key key) { return key >> (KEY_BITS - 1); }
INLINE Wide wide_sign(Wide wide) { return wide >> 63; }

/* For a magnitude that is 0 if `sign` is. */
INLINE Key key_with_sign(Key magnitude, Key sign) {
    return (magnitude ^ key_sign(sign)) - key_sign(sign);
}

/* A vector of Keys holds several vectors' worth of Wides. These sign-extend the `part`th. */
INLINE Wide key_part(const Key *key, int part) { return (void)part, *key; }
INLINE Wide count_part(const Count *count, int part) { return (void)part, *count; }

#ifdef __CUDACC__
INLINE Wide bits_of(Real real) { return __double_as_longlong(real); }
INLINE Real real_with_bits(Wide bits) { return __longlong_as_double(bits); }
INLINE Real negate(Real real) { return -real; }
INLINE Real add_up(Real a, Real b) { return __dadd_ru(a, b); }
INLINE Real subtract_up(Real a, Real b) { return __dsub_ru(a, b); }
INLINE Real multiply_up(Real a, Real b) { return __dmul_ru(a, b); }
INLINE Real fma_up(Real a, Real b, Real c) { return __fma_ru(a, b, c); }
/* The built-in forms of these two are slow subroutines, so they correct the nearest result. */
INLINE Real next_if_short(Real x, Real shortfall) {
    return shortfall > 0 ? add_up(x, 0x1p-1074) : x;
}
INLINE Real divide_upward(Real a, Real b) { return next_if_short(a / b, fma_up(-(a / b), b, a)); }
INLINE Real sqrt_up(Real a) { return next_if_short(sqrt(a), fma_up(-sqrt(a), sqrt(a), a)); }
#else
INLINE Wide bits_of(Real real) {
    Wide bits;
    memcpy(&bits, &real, sizeof bits);
    return bits;
}
INLINE Real real_with_bits(Wide bits) {
    Real real;
    memcpy(&real, &bits, sizeof real);
    return real;
}
/* On the bits: gcc for Arm would fuse a minus with a product, and round after negating. */
INLINE Real negate(Real real) { return real_with_bits(bits_of(real) ^ INT64_MIN); }
INLINE Real add_up(Real a, Real b) { return a + b; }
INLINE Real subtract_up(Real a, Real b) { return a - b; }
INLINE Real multiply_up(Real a, Real b) { return a * b; }
INLINE Real divide_upward(Real a, Real b) { return a / b; }
INLINE Real fma_up(Real a, Real b, Real c) { return fma(a, b, c); }
INLINE Real sqrt_up(Real a) { return sqrt(a); }
#endif

/* As subtract_up, on another execution unit where that helps. */
INLINE Real subtract_aside(Real a, Real b) { return subtract_up(a, b); }
/* b if either is NaN, or if they are equal. */
INLINE Real real_max(Real a, Real b) { return a > b ? a : b; }
INLINE Real real_min(Real a, Real b) { return a < b ? a : b; }
INLINE Real real_abs(Real real) { return fabs(real); }

#include "ops/math/real.h"

/* An element, from its zero-extended bits, in each of the forms that a fold may read. `format` is
 * the input's; `dtype` says the same, as a constant where the loop is specialised. */
INLINE Key key_element(uint64_t bits) {
    return (Key)((UnsignedKey)bits << (KEY_BITS - 8 * FOLD_LANE_BYTES));
}

/* The inverse. */
INLINE uint64_t key_bits(Key key) { return (UnsignedKey)key >> (KEY_BITS - 8 * FOLD_LANE_BYTES); }

INLINE Key integer_element(uint64_t bits, Dtype dtype) {
    if (dtype == DTYPE_BOOL)
        return bits != 0;
    if (dtype == DTYPE_INT8)
        return (int8_t)bits;
    if (dtype == DTYPE_INT16)
        return (int16_t)bits;
    return dtype == DTYPE_INT32 ? (int32_t)bits : (Key)bits;
}

INLINE Real real_element(uint64_t bits, Dtype dtype, const Format *format) {
    if (dtype == DTYPE_FLOAT64)
        return real_with_bits((Wide)bits);
    if (dtype == DTYPE_UINT8 || dtype == DTYPE_INT32)
        return (int32_t)bits;
    float single;
    if (dtype == DTYPE_FLOAT32 || dtype == DTYPE_BFLOAT16) {
        uint32_t word = (uint32_t)bits << (dtype == DTYPE_BFLOAT16 ? 16 : 0);
        memcpy(&single, &word, sizeof single);
        return single;
    }
#ifdef __CUDACC__
    if (dtype == DTYPE_FLOAT16) {
        asm("cvt.f32.f16 %0, %1;" : "=f"(single) : "h"((uint16_t)bits));
        return single;
    }
#endif
    return real_from_bits((Wide)bits, format);
}

#endif
