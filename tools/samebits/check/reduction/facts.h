/* What is true of one slice, found by plain loops that know no op and no NaN promise. */
#ifndef SAMEBITS_TOOL_CHECK_REDUCTION_FACTS_H
#define SAMEBITS_TOOL_CHECK_REDUCTION_FACTS_H

#include "../long_sum.h"

typedef struct Occurrences {
    int64_t first;
    int64_t last;
} Occurrences;

typedef struct Extreme {
    uint64_t bits;           /* with -0 below +0 */
    Occurrences ordered;     /* of those bits */
    Occurrences zeros_equal; /* of that value, whichever sign a zero has */
} Extreme;

/* Sums that fit in 64 bits, since every finite element is a whole number below 2^16. */
typedef struct WholeSums {
    bool are_known;
    int64_t values;
    uint64_t magnitudes;
    uint64_t squares;
} WholeSums;

/* Of the finite magnitudes other than zero: odd * 2^exponent. `odd` is 0 if it outgrew 64 bits. */
typedef struct Product {
    uint64_t odd;
    int64_t exponent;
} Product;

/* Of integers, modulo 2^64. */
typedef struct Wrapped {
    uint64_t sum;
    uint64_t magnitudes;
    uint64_t squares;
    uint64_t product;
} Wrapped;

typedef struct Facts {
    int64_t length;
    int64_t nan_count;
    Occurrences nans;
    /* These are about the other elements, if there are any. */
    int64_t zero_count;
    int64_t infinity_count;
    int64_t negative_count;
    Extreme greatest;
    Extreme least;
    LeadingBits finite_sum;
    WholeSums whole;
    Product product;
    Wrapped wrapped;
} Facts;

/* Leaves out the elements whose entry in `kept` is zero; they still count as positions. `kept` may
 * be NULL. `length` is below 2^31. */
void facts_gather(Facts *facts, const Encoding *encoding, const uint64_t *slice,
                  const uint64_t *kept, int64_t length);

#endif
