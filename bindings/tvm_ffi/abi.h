/* The part of TVM FFI's stable C ABI that the adapter reads, restated so that the build needs no
 * header of TVM's. A packed value there has the layout of a SamebitsValue. */
#ifndef SAMEBITS_TVM_FFI_ABI_H
#define SAMEBITS_TVM_FFI_ABI_H

#include <samebits/samebits.h>

/* The type indices that SamebitsValueType lacks. */
enum {
    TVM_SMALL_STRING = 11,
    TVM_STRING = 65,
    TVM_SHAPE = 69,
    TVM_TENSOR = 70,
    TVM_ARRAY = 71,
    TVM_PYTHON_OBJECT = 74,
    TVM_LIST = 75,
    TVM_BIG_INTEGER = 78
};

/* Bytes for a string, int64_t for a shape, and TvmValue for an array or a list. */
typedef struct TvmSpan {
    const void *data;
    size_t length;
} TvmSpan;

/* Two's complement, low word first. The object holds `word_count` words, which is at least 2. */
typedef struct TvmBigInteger {
    size_t word_count;
    uint64_t words[2];
} TvmBigInteger;

typedef struct TvmObject {
    uint64_t header[3];
    union {
        DLTensor tensor;
        TvmSpan span;
        TvmBigInteger big;
    } as;
} TvmObject;

typedef struct TvmValue {
    int32_t type;
    uint32_t small_length;
    union {
        int64_t integer;
        char small_string[8];
        const char *text;
        const DLTensor *tensor;
        TvmObject *object;
    } as;
} TvmValue;

_Static_assert(sizeof(TvmValue) == sizeof(SamebitsValue), "plain values are copied as they are");

#endif
