/* The oracle's functions of one element, which are MPFR's. */
#ifndef TESTS_SUPPORT_ORACLE_FUNCTIONS_H
#define TESTS_SUPPORT_ORACLE_FUNCTIONS_H

#include "tests/support/element.h"

int oracle_function_count(void);
const char *oracle_function_name(int index);
bool oracle_is_function(const char *op);

enum { FUNCTION_TYPE_COUNT = 3 }; /* they take the first of element_types */

/* The exact value at `x`, rounded to `type`. */
long double oracle_function(const char *op, long double x, const ElementType *type);

#endif
