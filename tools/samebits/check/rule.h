/* Turns the words of a row into the results that they promise.
 *
 * No op is known here by its name, so a row that says something else expects something else. An op
 * that computes something new is still held to its words on NaN, empty slices and types. */
#ifndef SAMEBITS_TOOL_CHECK_RULE_H
#define SAMEBITS_TOOL_CHECK_RULE_H

#include "reference.h"

enum { RULE_MAX_INPUTS = 3, RULE_MAX_OUTPUTS = 2 };

typedef enum NanRule {
    NAN_PROPAGATES,
    NAN_IS_SKIPPED,
    NAN_INDEX_WINS,
    NAN_IS_TRUE,
    NAN_IS_COUNTED
} NanRule;

/* The result for a slice that has no number in it. */
typedef struct Fallback {
    enum { FALLBACK_VALUE, FALLBACK_NAN_INDEX, FALLBACK_LENGTH, FALLBACK_ERROR } kind;
    double value;
} Fallback;

typedef struct Rule {
    const Reference *reference;
    bool is_elementwise;
    Encoding input;
    Encoding output; /* the default */
    bool may_round;  /* the caller may choose a float of 16 bits or more instead */
    bool may_wrap;   /* or the input's type */
    bool zeros_are_equal;
    NanRule nan;
    Fallback all_nan;
    Fallback empty;
} Rule;

/* Returns NULL, or the name of a field whose word is unknown or contradicts the rest of the row. */
const char *rule_init(Rule *rule, const SamebitsRow *row, const Encoding *input);

/* The question that a call with no options asks, for outputs of that type. */
Question rule_question(const Rule *rule, const Encoding *output);

/* A reduction's result for a slice and the `term_count` terms of `initial` and `accumulate`. Not
 * for a call that must be refused. */
Answer rule_reduce(const Rule *rule, const Question *question, const Facts *facts,
                   const uint64_t *terms, int term_count);

/* An elementwise op's result. */
Answer rule_map(const Rule *rule, const Question *question, const uint64_t *operands,
                int32_t count);

#endif
