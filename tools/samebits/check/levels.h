/* Holds samebits_accumulate, which is no op and has no row, to the words of its header. */
#ifndef SAMEBITS_TOOL_CHECK_LEVELS_H
#define SAMEBITS_TOOL_CHECK_LEVELS_H

#include "suite.h"

/* What --named looks in, and what a failure is reported under. */
#define LEVELS_CASE_NAME "samebits_accumulate"

/* Adds several arrays of that type on the CPU's instruction set `isa`, or for NULL on the open GPU.
 * Returns whether it passed, and otherwise writes to `why` what happened. */
bool check_levels(const Encoding *type, const char *isa, uint64_t seed, SuiteSize size, FILE *why);

#endif
