/* The library's element types. */
#ifndef SAMEBITS_TOOL_DTYPE_H
#define SAMEBITS_TOOL_DTYPE_H

#include <samebits/samebits.h>
#include <stdbool.h>

/* From index 0. NULL past the end. */
const char *dtype_name_at(int32_t index);

/* The library's name for what a user typed: "float16" for "Float16", "fp16" or "half". `typed`
 * itself if it names no type. */
const char *dtype_standard_name(const char *typed);

/* Takes the same spellings. False if the library has no such type. */
bool dtype_from_name(const char *typed, DLDataType *dtype);

/* NULL if the library has no such type. */
const char *dtype_name(DLDataType dtype);

/* Bytes in one element. */
size_t dtype_size(DLDataType dtype);

bool dtype_equal(DLDataType a, DLDataType b);

#endif
