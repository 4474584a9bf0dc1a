/* Tests the laws that a row declares, by folding special values. */
#ifndef SAMEBITS_TOOL_CHECK_LAWS_H
#define SAMEBITS_TOOL_CHECK_LAWS_H

#include "specials.h"

#include <stdio.h>

/* Returns whether every law holds, and otherwise writes to `why` a law and values that break it. */
bool check_laws(const SamebitsOp *op, const Encoding *type, const Specials *specials, FILE *why);

#endif
