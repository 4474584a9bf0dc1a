#include "runtime/numbers/dtype.h"

#include "runtime/error.h"

#include <string.h>

#define DTYPE_ENTRY(id, name, code, category, bytes, ...)                                          \
    {sizeof(SamebitsDtype), name, {code, 8 * (bytes), 1}},
static const SamebitsDtype dtypes[] = {DTYPES(DTYPE_ENTRY)};

static Format formats[DTYPE_COUNT];

void dtype_prepare(void) {
    for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
        formats[dtype] = format_of(dtype);
}

const SamebitsDtype *samebits_dtype_at(int32_t index) {
    return index >= 0 && index < DTYPE_COUNT ? &dtypes[index] : NULL;
}

const Format *dtype_format(Dtype dtype) { return &formats[dtype]; }
const char *dtype_name(Dtype dtype) { return dtypes[dtype].name; }
DLDataType dtype_to_dlpack(Dtype dtype) { return dtypes[dtype].dlpack; }

Dtype dtype_from_dlpack(DLDataType type) {
    int dtype = 0;
    while (dtype < DTYPE_COUNT && memcmp(&dtypes[dtype].dlpack, &type, sizeof type) != 0)
        dtype++;
    return dtype;
}

static void append_dlpack_name(DLDataType type) {
    static const char *const sized[] = {
        [kDLInt] = "int",       [kDLUInt] = "uint",       [kDLFloat] = "float",
        [kDLBfloat] = "bfloat", [kDLComplex] = "complex", [kDLOpaqueHandle] = "handle",
        [kDLBool] = "bool"};
    static const char *const named[] = {[kDLFloat8_e3m4] = "float8_e3m4",
                                        [kDLFloat8_e4m3] = "float8_e4m3",
                                        [kDLFloat8_e4m3b11fnuz] = "float8_e4m3b11fnuz",
                                        [kDLFloat8_e4m3fn] = "float8_e4m3fn",
                                        [kDLFloat8_e4m3fnuz] = "float8_e4m3fnuz",
                                        [kDLFloat8_e5m2] = "float8_e5m2",
                                        [kDLFloat8_e5m2fnuz] = "float8_e5m2fnuz",
                                        [kDLFloat8_e8m0fnu] = "float8_e8m0fnu",
                                        [kDLFloat6_e2m3fn] = "float6_e2m3fn",
                                        [kDLFloat6_e3m2fn] = "float6_e3m2fn",
                                        [kDLFloat4_e2m1fn] = "float4_e2m1fn"};
    if (type.code < sizeof sized / sizeof *sized)
        error_append("%s%d", sized[type.code], type.bits);
    else if (type.code < sizeof named / sizeof *named)
        error_append("%s of %d bits", named[type.code], type.bits);
    else
        error_append("code %d of %d bits", type.code, type.bits);
    if (type.lanes != 1)
        error_append(" with %d lanes", type.lanes);
}

SamebitsStatus dtype_read(const char *subject, const char *argument, DLDataType type,
                          Dtype *dtype) {
    *dtype = dtype_from_dlpack(type);
    if (*dtype != DTYPE_COUNT)
        return SAMEBITS_OK;
    error_set(subject, "%s has type ", argument);
    append_dlpack_name(type);
    error_append("; wanted 1 lane of one of");
    for (int known = 0; known < DTYPE_COUNT; known++)
        error_append("%s %s", known ? "," : "", dtypes[known].name);
    return SAMEBITS_ERROR_TYPE;
}
