/* An exact sum of products and of single terms, with IEEE 754's rules for infinities and NaN. */
#ifndef SAMEBITS_TOOL_CHECK_EXACT_DOT_H
#define SAMEBITS_TOOL_CHECK_EXACT_DOT_H

#include "long_sum.h"

/* What a sum has met beside finite numbers, as a bit set. Both infinities together are NaN. */
enum { MET_PLUS_INFINITY = 1, MET_MINUS_INFINITY = 2, MET_NAN = 3 };

static inline unsigned met_infinity(bool negative) {
    return negative ? MET_MINUS_INFINITY : MET_PLUS_INFINITY;
}

typedef struct ExactDot {
    const Encoding *first, *second, *term; /* the types of the factors, and of single terms */
    LongSum sum;                           /* of what was finite */
    int unit;                              /* the sum counts in 2 to this power */
    unsigned met;
} ExactDot;

/* Borrows the types. `term` is NULL if there will be no single terms. */
void exact_dot_init(ExactDot *dot, const Encoding *first, const Encoding *second,
                    const Encoding *term);

/* Adds x[i] * y[i] for each i. Returns how many of those pairs have a NaN. */
int64_t exact_dot_add_products(ExactDot *dot, const uint64_t *x, const uint64_t *y, int64_t length);

void exact_dot_add_term(ExactDot *dot, uint64_t bits);

/* The nearest float of that type. Nothing can be added afterwards. */
uint64_t exact_dot_round(ExactDot *dot, const Encoding *output);

#endif
