/* How library/tvm_exports.c makes an op a TVM FFI packed function. */
#ifndef SAMEBITS_TVM_FFI_EXPORTS_H
#define SAMEBITS_TVM_FFI_EXPORTS_H

#include "abi.h"

#include <samebits/samebits.h>

int tvm_call(const char *name, const TvmValue *given, int32_t count, TvmValue *result);

/* The prefix keeps it the built-in op, even if a plugin takes the name. */
#define TVM_EXPORT(op)                                                                             \
    SAMEBITS_API int __tvm_ffi_##op(void *handle, const TvmValue *given, int32_t count,            \
                                    TvmValue *result) {                                            \
        (void)handle;                                                                              \
        return tvm_call("samebits." #op, given, count, result);                                    \
    }

#endif
