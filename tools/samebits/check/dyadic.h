/* Exact products and rounded ratios of long sums. A dyadic number is a whole number times a power
 * of two. */
#ifndef SAMEBITS_TOOL_CHECK_DYADIC_H
#define SAMEBITS_TOOL_CHECK_DYADIC_H

#include "long_sum.h"

/* Its magnitude is digits * 2^unit, and `leading` has its sign. */
typedef struct Dyadic {
    LongSum digits;
    int unit;
    LeadingBits leading;
} Dyadic;

/* Once everything has been added to x->digits. */
void dyadic_finish(Dyadic *x, int unit);

void dyadic_set(Dyadic *x, uint64_t magnitude, int unit);

static inline bool dyadic_is_zero(const Dyadic *x) { return x->digits.count == 0; }

/* a * b, and a * b - c * d. The result may not be an operand. */
void dyadic_multiply(Dyadic *result, const Dyadic *a, const Dyadic *b);
void dyadic_cross(Dyadic *result, const Dyadic *a, const Dyadic *b, const Dyadic *c,
                  const Dyadic *d);

/* The float nearest to the ratio, or to its square root. The denominator is not 0. */
uint64_t dyadic_round_ratio(const Encoding *type, const Dyadic *numerator,
                            const Dyadic *denominator, bool root);

#endif
