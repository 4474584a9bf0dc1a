/* The element types, and how their bits are laid out. */
#ifndef SAMEBITS_RUNTIME_NUMBERS_FORMAT_H
#define SAMEBITS_RUNTIME_NUMBERS_FORMAT_H

#include "runtime/numbers/integers.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum Category {
    CATEGORY_BOOL,
    CATEGORY_SIGNED,
    CATEGORY_UNSIGNED,
    CATEGORY_FLOAT
} Category;

/* X(id, name, DLPack code, category, bytes, precision, has infinity, canonical NaN) */
#define DTYPES(X)                                                                                  \
    X(BOOL, "bool", kDLBool, CATEGORY_BOOL, 1, 0, false, 0)                                        \
    X(INT8, "int8", kDLInt, CATEGORY_SIGNED, 1, 0, false, 0)                                       \
    X(INT16, "int16", kDLInt, CATEGORY_SIGNED, 2, 0, false, 0)                                     \
    X(INT32, "int32", kDLInt, CATEGORY_SIGNED, 4, 0, false, 0)                                     \
    X(INT64, "int64", kDLInt, CATEGORY_SIGNED, 8, 0, false, 0)                                     \
    X(UINT8, "uint8", kDLUInt, CATEGORY_UNSIGNED, 1, 0, false, 0)                                  \
    X(UINT16, "uint16", kDLUInt, CATEGORY_UNSIGNED, 2, 0, false, 0)                                \
    X(UINT32, "uint32", kDLUInt, CATEGORY_UNSIGNED, 4, 0, false, 0)                                \
    X(UINT64, "uint64", kDLUInt, CATEGORY_UNSIGNED, 8, 0, false, 0)                                \
    X(FLOAT16, "float16", kDLFloat, CATEGORY_FLOAT, 2, 11, true, 0x7e00)                           \
    X(BFLOAT16, "bfloat16", kDLBfloat, CATEGORY_FLOAT, 2, 8, true, 0x7fc0)                         \
    X(FLOAT32, "float32", kDLFloat, CATEGORY_FLOAT, 4, 24, true, 0x7fc00000)                       \
    X(FLOAT64, "float64", kDLFloat, CATEGORY_FLOAT, 8, 53, true, 0x7ff8000000000000)               \
    X(FLOAT8_E4M3FN, "float8_e4m3fn", kDLFloat8_e4m3fn, CATEGORY_FLOAT, 1, 4, false, 0x7f)         \
    X(FLOAT8_E5M2, "float8_e5m2", kDLFloat8_e5m2, CATEGORY_FLOAT, 1, 3, true, 0x7e)

#define DTYPE_ID(id, ...) DTYPE_##id,
typedef enum Dtype { DTYPES(DTYPE_ID) DTYPE_COUNT } Dtype;
#undef DTYPE_ID

/* A constant expression. */
#define DTYPE_SIZE_BITS(id, name, code, category, bytes, ...) | (uint64_t)(bytes) << 4 * DTYPE_##id
#define DTYPE_BYTES(dtype) ((int)((0 DTYPES(DTYPE_SIZE_BITS)) >> 4 * (dtype)&15))

typedef struct Format {
    Dtype dtype;
    Category category;
    int bytes;
    /* The rest describes floats. */
    int precision; /* significant bits, the implicit one too */
    int bias;
    bool has_infinity;
    int64_t sign;    /* the sign bit */
    int64_t largest; /* the bits of the largest magnitude that is not NaN */
    int64_t nan;
} Format;

INLINE Format format_with(Dtype dtype, Category category, int bytes, int precision,
                          bool has_infinity, int64_t nan) {
    uint64_t sign = UINT64_C(1) << (8 * bytes - 1);
    Format format = {dtype, category, bytes, precision, 0, has_infinity, (int64_t)sign, 0, nan};
    if (category == CATEGORY_FLOAT) {
        format.bias = (int)(sign >> precision) - 1;
        format.largest = (int64_t)(sign - (has_infinity ? UINT64_C(1) << (precision - 1) : 2));
    }
    return format;
}

/* For a constant type, this folds to constants. Run-time code has dtype_format. */
INLINE Format format_of(Dtype dtype) {
#define DTYPE_CASE(id, name, code, ...)                                                            \
    if (dtype == DTYPE_##id)                                                                       \
        return format_with(dtype, __VA_ARGS__);
    DTYPES(DTYPE_CASE)
#undef DTYPE_CASE
    __builtin_unreachable();
}

/* Every finite value is a multiple of 2^lowest_exponent, and below 2^exponent_limit. */
INLINE int lowest_exponent(const Format *format) {
    return format->category == CATEGORY_FLOAT ? 2 - format->bias - format->precision : 0;
}

INLINE int exponent_limit(const Format *format) {
    return format->category == CATEGORY_FLOAT ? format->bias + 2 - format->has_infinity
                                              : 8 * format->bytes;
}

/* The bits of the element at `at`, zero-extended. On a GPU `at` must be aligned. */
INLINE uint64_t load_bits(const void *at, int bytes) {
#ifdef __CUDACC__
#define UNALIGNED
#else
#define UNALIGNED __attribute__((aligned(1), may_alias))
#endif
    typedef uint16_t UNALIGNED Bits16;
    typedef uint32_t UNALIGNED Bits32;
    typedef uint64_t UNALIGNED Bits64;
    if (bytes == 4)
        return *(const Bits32 *)at;
    if (bytes == 2)
        return *(const Bits16 *)at;
    return bytes == 8 ? *(const Bits64 *)at : *(const uint8_t *)at;
}

INLINE void store_bits(void *at, int bytes, uint64_t bits) {
    typedef uint16_t UNALIGNED Bits16;
    typedef uint32_t UNALIGNED Bits32;
    typedef uint64_t UNALIGNED Bits64;
#undef UNALIGNED
    if (bytes == 4)
        *(Bits32 *)at = (uint32_t)bits;
    else if (bytes == 8)
        *(Bits64 *)at = bits;
    else if (bytes == 2)
        *(Bits16 *)at = (uint16_t)bits;
    else
        *(uint8_t *)at = (uint8_t)bits;
}

/* The value of an integer or bool element, modulo 2^64. */
INLINE int64_t integer_value(uint64_t bits, const Format *format) {
    if (format->category == CATEGORY_BOOL)
        return bits != 0;
    uint64_t sign = format->category == CATEGORY_SIGNED ? (uint64_t)format->sign : 0;
    return (int64_t)((bits ^ sign) - sign);
}

#endif
