/* Holds samebits_fold, which evaluates an op on constants, to the results that the kernels are held
 * to. */
#ifndef SAMEBITS_TOOL_CHECK_CONSTANTS_H
#define SAMEBITS_TOOL_CHECK_CONSTANTS_H

#include "trial.h"

/* The longest slice passes the end of the widest vector. */
enum { CONSTANTS_MAX = 67 };

/* samebits_fold of up to CONSTANTS_MAX values of one type, with no options. */
SamebitsStatus constants_evaluate(const SamebitsOp *op, DLDataType dtype,
                                  const SamebitsValue *values, int32_t count,
                                  SamebitsFolded *folded);

/* Evaluates each result of a case that `has_constants`. Returns whether it passed, and otherwise
 * writes to `why` what happened. */
bool check_on_constants(const Trial *trial, FILE *why);

#endif
