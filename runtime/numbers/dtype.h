/* Element types by name and by DLPack description. */
#ifndef SAMEBITS_RUNTIME_NUMBERS_DTYPE_H
#define SAMEBITS_RUNTIME_NUMBERS_DTYPE_H

#include "runtime/numbers/format.h"
#include "samebits/samebits.h"

/* Call once, before dtype_format. */
void dtype_prepare(void);

const Format *dtype_format(Dtype dtype);
const char *dtype_name(Dtype dtype);
DLDataType dtype_to_dlpack(Dtype dtype);

/* DTYPE_COUNT for a type that the library does not have. */
Dtype dtype_from_dlpack(DLDataType type);

/* As above, refusing an unknown type in the name of `subject`'s `argument`. */
SamebitsStatus dtype_read(const char *subject, const char *argument, DLDataType type, Dtype *dtype);

/* Whether it is float16, bfloat16 or float32. */
static inline bool dtype_fits_float32(Dtype dtype) {
    return dtype == DTYPE_FLOAT16 || dtype == DTYPE_BFLOAT16 || dtype == DTYPE_FLOAT32;
}

#endif
