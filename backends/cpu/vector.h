/* The lane vocabulary of ops/math/lane.h, on the widest vectors that the compiler's flags allow.
 *
 * Masks are vectors on every instruction set, so that all of them share this one source. */
#ifndef SAMEBITS_BACKENDS_CPU_VECTOR_H
#define SAMEBITS_BACKENDS_CPU_VECTOR_H

#include "runtime/numbers/format.h"

#include <stddef.h>
#include <string.h>

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

#if FOLD_LANE_BYTES == 1
typedef int8_t KeyLane;
typedef uint8_t UnsignedKeyLane;
#define COUNT_MAX INT8_MAX
#elif FOLD_LANE_BYTES == 2
typedef int16_t KeyLane;
typedef uint16_t UnsignedKeyLane;
#define COUNT_MAX INT16_MAX
#elif FOLD_LANE_BYTES == 4
typedef int32_t KeyLane;
typedef uint32_t UnsignedKeyLane;
#define COUNT_MAX INT32_MAX
#else
typedef int64_t KeyLane;
typedef uint64_t UnsignedKeyLane;
#define COUNT_MAX INT32_MAX
#endif

#define KEY_BITS (8 * FOLD_LANE_BYTES)
#define KEY_LANES (VECTOR_BYTES / FOLD_LANE_BYTES)
#define WIDE_LANES (VECTOR_BYTES / 8)

#define VECTOR __attribute__((vector_size(VECTOR_BYTES)))
typedef double Real VECTOR;
typedef int64_t Wide VECTOR;
typedef uint64_t UnsignedWide VECTOR;
typedef KeyLane Key VECTOR;
typedef UnsignedKeyLane UnsignedKey VECTOR;
typedef Wide Mask;
typedef Key KeyMask;
typedef Key Count;

INLINE Wide bits_of(Real real) { return (Wide)real; }
INLINE Real real_with_bits(Wide bits) { return (Real)bits; }

INLINE Wide wide_of(int64_t value) { return (Wide){0} + value; }
INLINE Count count_of(int64_t value) { return (Key){0} + (KeyLane)value; }
INLINE Key key_of(int64_t value) { return count_of(value >> (64 - KEY_BITS)); }
INLINE Real real_of(double value) {
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (Real)wide_of(bits);
}

INLINE Mask mask_not(Mask mask) { return ~mask; }
INLINE Wide wide_select(Mask mask, Wide yes, Wide no) { return (mask & yes) | (~mask & no); }
INLINE Real real_select(Mask mask, Real yes, Real no) {
    return (Real)wide_select(mask, (Wide)yes, (Wide)no);
}
INLINE Key key_select(KeyMask mask, Key yes, Key no) { return (mask & yes) | (~mask & no); }
INLINE Count count_select(KeyMask mask, Count yes, Count no) { return key_select(mask, yes, no); }
INLINE Count count_if(Count count, KeyMask mask) { return count - mask; }

INLINE Wide wide_add(Wide a, Wide b) { return (Wide)((UnsignedWide)a + (UnsignedWide)b); }
INLINE Wide wide_multiply(Wide a, Wide b) { return (Wide)((UnsignedWide)a * (UnsignedWide)b); }
INLINE Key key_add(Key a, Key b) { return (Key)((UnsignedKey)a + (UnsignedKey)b); }
INLINE Key key_subtract(Key a, Key b) { return (Key)((UnsignedKey)a - (UnsignedKey)b); }
INLINE Wide shift_left(Wide a, int by) { return (Wide)((UnsignedWide)a << by); }
INLINE Wide shift_right(Wide a, int by) { return (Wide)((UnsignedWide)a >> by); }
INLINE Wide wide_sign(Wide wide) { return wide < 0; }
INLINE Key key_sign(Key key) { return key < 0; }

INLINE Real add_up(Real a, Real b) { return a + b; }
INLINE Real subtract_up(Real a, Real b) { return a - b; }
INLINE Real multiply_up(Real a, Real b) { return a * b; }
INLINE Real divide_upward(Real a, Real b) { return a / b; }
INLINE Real real_abs(Real real) { return (Real)((Wide)real & INT64_MAX); }
/* On the bits, where no compiler will move it across a rounding. */
INLINE Real negate(Real real) { return (Real)((Wide)real ^ INT64_MIN); }

#ifdef __aarch64__
#include "backends/cpu/arm.h"
#else
#include "backends/cpu/x86.h"
#endif

#include "ops/math/real.h"

#ifndef HAS_KEY_WITH_SIGN
INLINE Key key_with_sign(Key magnitude, Key sign) {
    return key_subtract(magnitude ^ key_sign(sign), key_sign(sign));
}
#endif

INLINE Wide key_part(const Key *key, int part) {
#if FOLD_LANE_BYTES == 8
    return *key;
#else
    return load_wides((const KeyLane *)key + (ptrdiff_t)part * WIDE_LANES, FOLD_LANE_BYTES, true);
#endif
}
INLINE Wide count_part(const Count *count, int part) { return key_part(count, part); }

/* KEY_LANES elements, in each of the forms that a fold may read. */
INLINE Key load_keys(const void *at) {
    Key keys;
    memcpy(&keys, at, sizeof keys);
    return keys;
}

#if FOLD_LANE_BYTES >= 4
INLINE Key load_integers(const void *at, Dtype dtype) {
    Key values = load_extended(at, DTYPE_BYTES(dtype), dtype >= DTYPE_INT8 && dtype <= DTYPE_INT64);
    return dtype == DTYPE_BOOL ? (Key)(values > 0) & count_of(1) : values;
}
#endif

INLINE Real load_reals(const void *at, Dtype dtype, const Format *format) {
    if (dtype == DTYPE_FLOAT64)
        return (Real)load_keys(at);
    if (dtype == DTYPE_FLOAT32 || dtype == DTYPE_BFLOAT16 || dtype == DTYPE_FLOAT16)
        return load_narrow_floats(at, dtype);
    if (dtype == DTYPE_UINT8 || dtype == DTYPE_INT32)
        return real_from_integer(load_wides(at, DTYPE_BYTES(dtype), dtype == DTYPE_INT32));
    return real_from_bits(load_wides(at, format->bytes, false), format);
}

#endif
