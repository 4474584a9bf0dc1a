/* Holds an op whose values `check` cannot work out to its words on NaN, signed zeros and
 * `computes`, by comparing results that those words make equal. */
#ifndef SAMEBITS_TOOL_CHECK_WORDS_H
#define SAMEBITS_TOOL_CHECK_WORDS_H

#include "promise.h"
#include "specials.h"

#include <stdio.h>

/* For a reduction of one input, and for an elementwise op. They return false after writing the
 * first broken word to `why`. */
bool check_words_of_slices(const SamebitsOp *op, const Promise *promise, const Specials *specials,
                           FILE *why);
bool check_words_of_maps(const SamebitsOp *op, const Promise *promise, const Specials *specials,
                         FILE *why);

#endif
