/* Holds samebits_fold to the results that the kernels are held to. */
#ifndef SAMEBITS_TOOL_CHECK_FOLD_H
#define SAMEBITS_TOOL_CHECK_FOLD_H

#include "trial.h"

/* The longest slice passes the end of the widest vector. */
enum { FOLD_MAX_VALUES = 67 };

/* samebits_fold of up to FOLD_MAX_VALUES values of one type, with no options. */
SamebitsStatus fold_values(const SamebitsOp *op, DLDataType dtype, const SamebitsValue *values,
                           int32_t count, SamebitsFolded *folded);

/* Folds each result of a trial on pairs. Returns whether it passed, and otherwise writes to `why`
 * what happened. */
bool check_by_folding(const Trial *trial, FILE *why);

#endif
