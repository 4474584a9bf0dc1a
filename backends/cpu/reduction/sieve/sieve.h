/* Exact sums of many terms at once, with vectors: the fast way along the exact path.
 *
 * A level is a float64 sum that starts from a large constant, so that it keeps only the bits of
 * each term above a fixed place, exactly. What it leaves goes to the next level, about 46 bits
 * lower. A first look at the terms' exponents says how many levels they need. That is two for most
 * data.
 *
 * All of these need rounding to nearest. Every count is a multiple of SIEVE_UNIT, up to
 * SIEVE_TERMS. `room` is for `count` float64s, and aligned as a vector. */
#ifndef SAMEBITS_BACKENDS_CPU_REDUCTION_SIEVE_SIEVE_H
#define SAMEBITS_BACKENDS_CPU_REDUCTION_SIEVE_SIEVE_H

#include "ops/rule.h"

enum { SIEVE_UNIT = 32, SIEVE_TERMS = 1024 };

/* Adjacent elements of the rule's input. */
typedef struct Sifted {
    const char *data;
    const uint8_t *mask; /* NULL, or a byte an element */
    int64_t count;
} Sifted;

typedef struct Sieve {
    /* As exact_add would for a fold that has MOMENT_NUMBERS, with twice the room. Returns false,
     * and adds nothing, if the elements are too far apart, or too large. */
    bool (*add_moments)(int64_t *words, Sifted elements, const Rule *rule, double *room);
    /* Converts the elements, with -inf for the masked ones. None may be a 64-bit integer. */
    void (*widen)(double *reals, Sifted elements, const Rule *rule);
    double (*largest)(const double *reals, int64_t count); /* NaN if any is */
    /* Adds terms that are multiples of 2^lowest, and far from float64's limits. */
    void (*add_terms)(int64_t *digits, int lowest, const double *terms, int64_t count,
                      double *room);
} Sieve;

#endif
