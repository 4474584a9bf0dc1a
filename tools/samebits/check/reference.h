/* The results that `check` can work out for itself, under the names that rows give in `computes`.
 */
#ifndef SAMEBITS_TOOL_CHECK_REFERENCE_H
#define SAMEBITS_TOOL_CHECK_REFERENCE_H

#include "../encoding.h"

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

/* The first member of each kind's own record, which adds the functions that work out a result. */
typedef struct Reference {
    const char *computes;
    /* The words that a row may have for it, with spaces between them. */
    const char *nan;
    const char *ties;
    const char *accuracy;
    const char *signed_zeros;
    int32_t input_count;
} Reference;

/* The words that most references have. */
#define ORDERED "propagate skip", "identical", "exact", "ordered"
#define ROUNDED(signed_zeros) "propagate skip", "even", "rounded", signed_zeros

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Searches `count` records of `size` bytes. NULL if there is none for that word. */
const Reference *reference_find(const void *records, size_t count, size_t size,
                                const char *computes);

/* The greater or the lesser of two elements of the output's type, by the question's NaN rule. */
uint64_t reference_choose(const Question *question, uint64_t a, uint64_t b, bool greater);

#endif
