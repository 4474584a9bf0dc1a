/* The inputs that `check` gives the functions. */
#ifndef SAMEBITS_TOOL_CHECK_FUNCTION_VALUES_H
#define SAMEBITS_TOOL_CHECK_FUNCTION_VALUES_H

#include "../../random.h"
#include "../specials.h"

enum { MAX_TELLING = 2048 };

/* The special values, and then the neighbours of each input at which some function's result begins
 * to overflow, underflow, be 1 or be NaN. */
typedef struct Telling {
    const Encoding *type;
    int64_t count;
    uint64_t values[MAX_TELLING];
} Telling;

void telling_init(Telling *telling, const Encoding *type, const Specials *specials);

/* For a function's first input, and for the second of pow. */
uint64_t draw_argument(const Telling *telling, Random *random);
uint64_t draw_exponent(const Telling *telling, Random *random);

/* A base and an exponent whose power is exact, and often a tie. */
void draw_exact_power(const Encoding *type, Random *random, uint64_t pair[2]);

/* Float32 inputs of every function. For pow, each base is followed by its exponent. */
extern const uint32_t near_ties[];
extern const int64_t near_tie_count;

#endif
