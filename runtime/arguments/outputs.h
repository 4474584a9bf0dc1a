/* A call's outputs: their type, and whether the caller's tensors can take them. */
#ifndef SAMEBITS_RUNTIME_ARGUMENTS_OUTPUTS_H
#define SAMEBITS_RUNTIME_ARGUMENTS_OUTPUTS_H

#include "runtime/call.h"

const char *output_name(const SamebitsRow *row, int output);

Dtype output_default_dtype(OutputType type, Dtype input);
bool output_dtype_is_allowed(OutputType type, Dtype input, Dtype output);

/* Replaces call->output_dtype by the choice in argument `name`, where the op allows it. */
SamebitsStatus output_choose_dtype(Call *call, const char *name, Dtype chosen);

/* The same for a type that the caller passed by itself, which a refusal calls `dtype`. */
SamebitsStatus output_bind_dtype(Call *call, DLDataType type);

/* Checks the device, shape and memory of one of call->outputs. */
SamebitsStatus output_check(const Call *call, const Tensor *output);

/* The part of that which depends on addresses: whether it overlaps another of the call's tensors.
 */
SamebitsStatus output_check_apart(const Call *call, const Tensor *output);

/* Sets call->outputs, and call->output_dtype if they choose another than the default. */
SamebitsStatus outputs_bind(const SamebitsValue *values, Call *call);

#endif
