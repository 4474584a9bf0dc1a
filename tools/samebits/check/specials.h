/* The special values of a type, which `check` tries in pairs and holds laws to. */
#ifndef SAMEBITS_TOOL_CHECK_SPECIALS_H
#define SAMEBITS_TOOL_CHECK_SPECIALS_H

#include "../encoding.h"

enum { SPECIALS_CAPACITY = 256 };

/* Distinct values at which arithmetic changes its behaviour, the most telling first. */
typedef struct Specials {
    int64_t count;
    uint64_t values[SPECIALS_CAPACITY];
} Specials;

/* Unless `quick`, every value of a float8 type is special. */
void specials_init(Specials *specials, const Encoding *encoding, bool quick);

/* Member 0 or 1 of the ordered pair with that index. A third has every value for each of either. */
uint64_t specials_pair_member(const Specials *specials, int64_t index, int64_t operand);

#endif
