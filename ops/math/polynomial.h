/* Polynomials, by Horner's rule. Rounding is to nearest. */
#ifndef SAMEBITS_OPS_MATH_POLYNOMIAL_H
#define SAMEBITS_OPS_MATH_POLYNOMIAL_H

#include "ops/math/coefficients.h"

/* An array of coefficients.h, as the first two arguments of a polynomial. */
#define TERMS(array) array, (int)(sizeof(array) / sizeof *(array))

INLINE Real real_polynomial(const double *coefficients, int count, Real x) {
    Real sum = real_of(coefficients[0]);
    UNROLLED_LOOP
    for (int i = 1; i < count; i++)
        sum = real_fma(sum, x, real_of(coefficients[i]));
    return sum;
}

INLINE Single single_polynomial(const float *coefficients, int count, Single x) {
    Single sum = single_of(coefficients[0]);
    UNROLLED_LOOP
    for (int i = 1; i < count; i++)
        sum = single_fma(sum, x, single_of(coefficients[i]));
    return sum;
}

/* The ratio of the polynomials NAME_numerator and NAME_denominator. */
#define RATIO_OF(divide, polynomial, NAME, x)                                                      \
    divide(polynomial(TERMS(NAME##_numerator), x), polynomial(TERMS(NAME##_denominator), x))
#define SINGLE_RATIO(NAME, x) RATIO_OF(single_quotient, single_polynomial, NAME, x)
#define REAL_RATIO(NAME, x) RATIO_OF(real_quotient, real_polynomial, NAME, x)
#define PAIR_RATIO(NAME, x) RATIO_OF(pair_divide, pair_polynomial, NAME, x)

#endif
