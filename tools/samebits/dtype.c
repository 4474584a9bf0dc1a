#include "dtype.h"

#include <string.h>
#include <strings.h>

/* Only names that mean one type everywhere. "float" is float32 to PyTorch and float64 to NumPy,
 * "f16" is NumPy's long double, and float8_e4m3 is another type than float8_e4m3fn. */
static const struct {
    const char *alias, *name;
} aliases[] = {
    {"bf16", "bfloat16"},    {"fp16", "float16"},         {"half", "float16"},
    {"fp32", "float32"},     {"single", "float32"},       {"fp64", "float64"},
    {"double", "float64"},   {"e4m3fn", "float8_e4m3fn"}, {"fp8_e4m3fn", "float8_e4m3fn"},
    {"e5m2", "float8_e5m2"}, {"fp8_e5m2", "float8_e5m2"}};

const char *dtype_name_at(int32_t index) {
    const SamebitsDtype *dtype = samebits_dtype_at(index);
    return dtype ? dtype->name : NULL;
}

const char *dtype_standard_name(const char *typed) {
    for (size_t i = 0; i < sizeof aliases / sizeof *aliases; i++)
        if (strcasecmp(aliases[i].alias, typed) == 0)
            return aliases[i].name;
    for (int32_t i = 0; dtype_name_at(i); i++)
        if (strcasecmp(dtype_name_at(i), typed) == 0)
            return dtype_name_at(i);
    return typed;
}

bool dtype_from_name(const char *typed, DLDataType *dtype) {
    const char *name = dtype_standard_name(typed);
    for (int32_t i = 0; samebits_dtype_at(i); i++) {
        if (strcmp(samebits_dtype_at(i)->name, name) == 0) {
            *dtype = samebits_dtype_at(i)->dlpack;
            return true;
        }
    }
    return false;
}

const char *dtype_name(DLDataType dtype) {
    for (int32_t i = 0; samebits_dtype_at(i); i++) {
        if (dtype_equal(samebits_dtype_at(i)->dlpack, dtype))
            return samebits_dtype_at(i)->name;
    }
    return NULL;
}

size_t dtype_size(DLDataType dtype) { return dtype.bits / 8U; }

bool dtype_equal(DLDataType a, DLDataType b) {
    return a.code == b.code && a.bits == b.bits && a.lanes == b.lanes;
}
