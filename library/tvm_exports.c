/* An export for each built-in op and each slicing, which makes the library a TVM FFI module. */
#include "bindings/tvm_ffi/exports.h"

#define OP(op, ...) TVM_EXPORT(op)
#include "ops/ops.def"

TVM_EXPORT_AS(grouped, tvm_call_sliced, SAMEBITS_GROUPED)
TVM_EXPORT_AS(running, tvm_call_sliced, SAMEBITS_RUNNING)
TVM_EXPORT_AS(rolling, tvm_call_sliced, SAMEBITS_ROLLING)
