/* The oracle's arithmetic: GMP for exact values, and MPFR for the one rounding. A result for an
 * integer type is modulo 2^64. */
#ifndef TESTS_SUPPORT_RATIONAL_H
#define TESTS_SUPPORT_RATIONAL_H

#include "tests/support/element.h"

#include <mpfr.h>

typedef struct Values {
    long double *at;
    int64_t count;
    int unit_exponent; /* every finite value is a multiple of 2 to this power */
} Values;

typedef struct SumForm {
    bool squares; /* of the elements, but not of the terms */
    bool mean, root;
} SumForm;

long double rational_sum(Values elements, Values terms, SumForm form, const ElementType *output);
long double rational_variance(Values elements, double correction, bool root,
                              const ElementType *output);
long double rational_product(Values factors, const ElementType *output);

/* The r of a normalisation, in float32: 1 / sqrt(eps + the variance, or without `centres` the mean
 * of squares). */
long double rational_scale(Values elements, bool centres, double eps);

/* The greatest eps that keeps the exact r at or above the tie below the r that an eps of 0 gives.
 */
double rational_tying_eps(Values elements, bool centres);

/* One slice of a reduction of two inputs. */
typedef struct PairedValues {
    Values x1, x2;
    Values terms; /* `initial` and the old output */
    double correction;
} PairedValues;

long double rational_dot(const PairedValues *slice, const ElementType *output);
long double rational_average(const PairedValues *slice, const ElementType *output);
long double rational_covariance(const PairedValues *slice, const ElementType *output);
long double rational_correlation(const PairedValues *slice, const ElementType *output);

/* To nearest even in a float type that has an infinity. */
long double rounded_to(long double value, const ElementType *type);

/* The same for a function's exact value. */
typedef int MpfrFunction(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding);
long double rounded_function(MpfrFunction *function, long double x, const ElementType *type);

#endif
