/* An export for each built-in op, which makes the library a TVM FFI module. */
#include "bindings/tvm_ffi/exports.h"

#define OP(op, ...) TVM_EXPORT(op)
#include "ops/ops.def"
