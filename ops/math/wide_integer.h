/* 64-bit integers, which one Real cannot hold. The loops load them as if they were float64s. */
#ifndef SAMEBITS_OPS_MATH_WIDE_INTEGER_H
#define SAMEBITS_OPS_MATH_WIDE_INTEGER_H

#include "ops/math/enclosure.h"

/* In a variant. */
enum { WIDE_INTEGERS = FOLD_FLAG, UNSIGNED_INTEGERS = FOLD_FLAG << 1 };

/* As real_variant, for a fold that knows these two flags. */
INLINE int variant_with_wide_integers(const Rule *rule, int flags) {
    int variant = real_variant(rule, flags);
    if (rule->input.category == CATEGORY_FLOAT || rule->input.bytes < 8)
        return variant;
    return (variant & ~VARIANT_DTYPE) | DTYPE_FLOAT64 | WIDE_INTEGERS |
           (rule->input.category == CATEGORY_UNSIGNED ? UNSIGNED_INTEGERS : 0);
}

/* The integer is high + low: a multiple of 2^32, and a whole number below that. */
typedef struct SplitInteger {
    Real high, low;
} SplitInteger;

/* Each half is put in the low bits of a power of two, which is then subtracted. */
INLINE SplitInteger split_integer(Real loaded, int variant) {
    int64_t bias = variant & UNSIGNED_INTEGERS ? 0 : INT64_C(1) << 31;
    Wide high_base = bits_of(real_of(0x1p84)) | bias, low_base = bits_of(real_of(0x1p52));
    Wide high = shift_right(bits_of(loaded), 32) ^ high_base;
    Wide low = (bits_of(loaded) & INT64_C(0xffffffff)) | low_base;
    return (SplitInteger){subtract_up(real_with_bits(high), real_with_bits(high_base)),
                          subtract_up(real_with_bits(low), real_with_bits(low_base))};
}

/* The integer less `origin`, a whole number that is no larger than 2^64. It is exact. */
INLINE Enclosure integer_distance(SplitInteger x, Real origin) {
    Real shifter = real_of(INTEGER_SHIFTER * 0x1p32);
    Real high = subtract_up(add_up(origin, shifter), shifter);
    return sum_of(subtract_up(x.high, high), add_up(x.low, subtract_up(high, origin)));
}

#endif
