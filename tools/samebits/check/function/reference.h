/* The rounded values of functions, from the C library's long double ones. */
#ifndef SAMEBITS_TOOL_CHECK_FUNCTION_REFERENCE_H
#define SAMEBITS_TOOL_CHECK_FUNCTION_REFERENCE_H

#include "../reference.h"

/* Lists the references from index 0. NULL past the end. */
const Reference *function_reference_at(size_t index);
const Reference *function_find_reference(const char *computes);

/* There is no answer where the value is too near a tie for the C library to settle it. */
Answer function_answer(const Reference *reference, const Question *question,
                       const uint64_t *operands);

#endif
