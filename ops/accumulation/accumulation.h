/* What a back end gets of samebits_accumulate. */
#ifndef SAMEBITS_OPS_ACCUMULATION_ACCUMULATION_H
#define SAMEBITS_OPS_ACCUMULATION_ACCUMULATION_H

#include "runtime/numbers/format.h"

#include <stdbool.h>

enum { REFUSED_WORD_BITS = 32 };

/* The tensors of samebits/accumulate.h. */
typedef struct Accumulation {
    const char *x;
    int64_t *first, *second; /* the levels: integers, or the bits of float64s */
    uint32_t *any_refused, *refused;
    int64_t count;
    Format format; /* of x */
} Accumulation;

struct Call;

/* Whether the call is one of samebits_accumulate, whose op is in no table and has no kind. */
bool call_accumulates(const struct Call *call);

Accumulation accumulation_of(const struct Call *call);

#endif
