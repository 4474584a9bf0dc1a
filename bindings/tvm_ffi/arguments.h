/* From TVM FFI's values to the library's. What they mean is for the library to check. */
#ifndef SAMEBITS_TVM_FFI_ARGUMENTS_H
#define SAMEBITS_TVM_FFI_ARGUMENTS_H

#include "abi.h"

#include <stdbool.h>

/* More than any row has inputs, options and outputs. */
#define MAX_ARGUMENTS 16
/* For a 128-bit integer in hexadecimal. */
#define DIGITS_BYTES (sizeof "-0x" + 32)

/* `values` points into the caller's values and into this struct, which must not be moved. */
typedef struct Arguments {
    SamebitsValue values[MAX_ARGUMENTS];
    int32_t option_count; /* how many were given */

    DLTensor axes;
    int64_t axis_count, axis_list[SAMEBITS_MAX_RANK];
    char digits[MAX_ARGUMENTS][DIGITS_BYTES];
} Arguments;

/* NULL for a value of another type, and for text with a zero byte inside. */
const DLTensor *value_tensor(const TvmValue *value);
const char *value_text(const TvmValue *value);

/* Whether a call that ends with this value, after its inputs, ends with its outputs. */
bool value_is_output(const TvmValue *value);

/* Fills in the inputs, the options and the outputs, which are None if they were left out. They were
 * given if the last value is a tensor or a dtype after the inputs, or lies past the last option.
 * Returns 0 or TVM_RAISED. */
int arguments_read(const SamebitsOp *op, const TvmValue *given, int32_t count,
                   Arguments *arguments);

#endif
