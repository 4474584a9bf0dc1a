/* The true values of the functions, from MPFR and from the C library. */
#ifndef TESTS_SUPPORT_TRUE_FUNCTIONS_H
#define TESTS_SUPPORT_TRUE_FUNCTIONS_H

#include <mpfr.h>

/* It has the first two, or for two inputs the second two. Those on doubles are within 2^-44. */
typedef struct TrueFunction {
    const char *name;
    int (*exact)(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding);
    double (*approximate)(double x);
    int (*exact_of_two)(mpfr_ptr result, mpfr_srcptr x, mpfr_srcptr y, mpfr_rnd_t rounding);
    double (*approximate_of_two)(double x, double y);
} TrueFunction;

extern const TrueFunction true_functions[];
extern const int true_function_count;

/* NULL if there is none. */
const TrueFunction *true_function_named(const char *name);

/* Returns MPFR's ternary value. A function of one input ignores y. */
int true_value(const TrueFunction *function, mpfr_ptr result, double x, double y,
               mpfr_rnd_t rounding);

#endif
