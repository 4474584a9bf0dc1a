/* The results that `check` can work out for itself, under the names that rows give in `computes`.
 */
#ifndef SAMEBITS_TOOL_CHECK_REFERENCE_H
#define SAMEBITS_TOOL_CHECK_REFERENCE_H

#include "facts.h"

/* Which result is asked for. */
typedef struct Question {
    const Encoding *input;
    const Encoding *output;
    int32_t output_index;
    bool zeros_are_equal;
    bool skips_nan;
    bool last;
    double correction;
} Question;

/* An output element, unless working it out would take more than plain integer arithmetic. */
typedef struct Answer {
    bool is_known;
    uint64_t bits;
} Answer;

static inline Answer answer_of(uint64_t bits) { return (Answer){true, bits}; }

static const Answer no_answer = {false, 0};

typedef struct Reference {
    const char *computes;
    /* The words that a row may have for it, with spaces between them. */
    const char *nan;
    const char *ties;
    const char *accuracy;
    const char *signed_zeros;
    /* A reduction's result for a slice that has some numbers. Only counts heed its NaNs. */
    Answer (*reduce)(const Question *question, const Facts *facts);
    /* Takes one more term into a result. Both have the output's type. NULL if there is no way. */
    Answer (*combine)(const Question *question, uint64_t result, uint64_t term);
    /* An elementwise op's result. */
    Answer (*map)(const Question *question, const uint64_t *operands);
    int32_t input_count;
} Reference;

/* NULL if there is none. */
const Reference *reference_find(const char *computes);

#endif
