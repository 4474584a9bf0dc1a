/* How library/tvm_exports.c makes an op or a slicing a TVM FFI packed function. */
#ifndef SAMEBITS_TVM_FFI_EXPORTS_H
#define SAMEBITS_TVM_FFI_EXPORTS_H

#include "abi.h"

#include <samebits/slicing.h>

int tvm_call(const char *name, const TvmValue *given, int32_t count, TvmValue *result);
int tvm_call_sliced(SamebitsSlicingKind kind, const TvmValue *given, int32_t count,
                    TvmValue *result);

#define TVM_EXPORT_AS(name, function, which)                                                       \
    SAMEBITS_API int __tvm_ffi_##name(void *handle, const TvmValue *given, int32_t count,          \
                                      TvmValue *result) {                                          \
        (void)handle;                                                                              \
        return function(which, given, count, result);                                              \
    }

/* The prefix keeps it the built-in op, even if a plugin takes the name. */
#define TVM_EXPORT(op) TVM_EXPORT_AS(op, tvm_call, "samebits." #op)

#endif
