/* The float32 inputs whose results are nearest to ties: the list that `samebits check` and the
 * quick sweeps use, and the making of a new one. */
#ifndef TESTS_FUNCTIONS_PROGRAMS_NEAR_TIES_H
#define TESTS_FUNCTIONS_PROGRAMS_NEAR_TIES_H

#include "tests/functions/programs/reference.h"

/* For pow, each base is followed by its exponent. */
typedef struct KnownTies {
    const uint32_t *words;
    int count;
} KnownTies;

/* None if the list lacks the function. */
KnownTies known_near_ties(const TrueFunction *function);

/* Any thread may offer a result. The order of the offers does not matter. */
void offer_near_tie(const TrueFunction *function, Hard hard);

/* A function with no offers keeps those that were known. Returns false, with errno, if it fails. */
bool write_near_ties(const char *path);

#endif
