/* Plain numbers, and their text, as elements. */
#ifndef SAMEBITS_RUNTIME_ARGUMENTS_CONSTANT_H
#define SAMEBITS_RUNTIME_ARGUMENTS_CONSTANT_H

#include "runtime/arguments/tensor.h"

bool value_is_number(const SamebitsValue *value);

/* Rounds `op`'s argument `name`, a plain number or a CPU tensor of rank 0, once to `dtype`. Refuses
 * one that an integer type cannot hold, or that would become NaN. */
SamebitsStatus constant_read(const char *op, const char *name, const SamebitsValue *value,
                             Dtype dtype, uint64_t *bits);

#endif
