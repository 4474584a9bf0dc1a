/* Holds an op whose values `check` cannot work out to its words on NaN, signed zeros and
 * `computes`, by comparing results that those words make equal. */
#ifndef SAMEBITS_TOOL_CHECK_WORDS_H
#define SAMEBITS_TOOL_CHECK_WORDS_H

#include "rule.h"
#include "specials.h"

#include <stdio.h>

/* Returns false after writing the first broken word to `why`. */
bool check_words(const SamebitsOp *op, const Rule *rule, const Specials *specials, FILE *why);

#endif
