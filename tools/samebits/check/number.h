/* Elements as the plain numbers that calls and folds take, and as text for a report. */
#ifndef SAMEBITS_TOOL_CHECK_NUMBER_H
#define SAMEBITS_TOOL_CHECK_NUMBER_H

#include "../encoding.h"

#include <math.h>
#include <stdio.h>

enum { NUMBER_TEXT_SIZE = 24 };

/* Exactly the element's value. One that only text can hold is written to `text`, and points there.
 */
SamebitsValue number_value(const Encoding *type, uint64_t bits, char text[NUMBER_TEXT_SIZE]);

/* Both NaN, or the same number with the same sign. */
static inline bool are_identical(long double x, long double y) {
    return isnan(x) ? isnan(y) : x == y && !signbit(x) == !signbit(y);
}

/* "-0.0 (0x80000000)". */
void number_print(const Encoding *type, uint64_t bits, FILE *file);

#endif
