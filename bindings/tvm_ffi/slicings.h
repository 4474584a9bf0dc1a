/* The arguments of grouped, running and rolling: the op's name, its input, the slicing's own
 * arguments, and then what the op's own function takes after `axis` and `keepdims`. */
#ifndef SAMEBITS_TVM_FFI_SLICINGS_H
#define SAMEBITS_TVM_FFI_SLICINGS_H

#include "arguments.h"

#include <samebits/slicing.h>

/* Finds the op, and fills in `slicing`, whose kind is set, and `arguments`, which then point to it.
 * Returns 0 or TVM_RAISED. */
int slicing_arguments_read(const TvmValue *given, int32_t count, const SamebitsOp **op,
                           SamebitsSlicing *slicing, Arguments *arguments);

#endif
