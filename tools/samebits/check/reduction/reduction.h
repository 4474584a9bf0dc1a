/* What the files of the kind "reduction" share. */
#ifndef SAMEBITS_TOOL_CHECK_REDUCTION_REDUCTION_H
#define SAMEBITS_TOOL_CHECK_REDUCTION_REDUCTION_H

#include "../kind.h"
#include "facts.h"

typedef struct ReductionReference {
    Reference words;
    /* The result for a slice that has some numbers. Only counts heed its NaNs. */
    Answer (*reduce)(const Question *question, const Facts *facts);
    /* Takes one more term into a result. Both have the output's type. NULL if there is no way. */
    Answer (*combine)(const Question *question, uint64_t result, uint64_t term);
} ReductionReference;

const Reference *reduction_find_reference(const char *computes);
void reduction_add_cases(Suite *suite);

#endif
