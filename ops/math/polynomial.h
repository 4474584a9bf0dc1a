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

/* The same, for an odd count. The even and the odd powers are summed apart, which takes one more
 * product, and halves the time that a CPU waits for each sum in turn. */
INLINE Real real_polynomial_in_halves(const double *coefficients, int count, Real x) {
    Real square = x * x, even = real_of(coefficients[0]), odd = real_of(coefficients[1]);
    UNROLLED_LOOP
    for (int i = 2; i < count - 1; i += 2) {
        even = real_fma(even, square, real_of(coefficients[i]));
        odd = real_fma(odd, square, real_of(coefficients[i + 1]));
    }
    return real_fma(real_fma(even, x, odd), x, real_of(coefficients[count - 1]));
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
