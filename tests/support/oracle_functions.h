/* The oracle's functions, which are MPFR's. */
#ifndef TESTS_SUPPORT_ORACLE_FUNCTIONS_H
#define TESTS_SUPPORT_ORACLE_FUNCTIONS_H

#include "tests/support/element.h"

int oracle_function_count(void);
const char *oracle_function_name(int index);
bool oracle_is_function(const char *op);
int oracle_function_input_count(const char *op);

/* All take the first FUNCTION_TYPE_COUNT of element_types, and sqrt takes one more. */
enum { FUNCTION_TYPE_COUNT = 3 };
int oracle_function_type_count(const char *op);

/* The exact value at one element of each input, rounded to `type`. */
long double oracle_function(const char *op, const long double *operands, const ElementType *type);

#endif
