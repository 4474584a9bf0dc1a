/* Turns the words of a row into the results that they promise.
 *
 * No op is known here by its name, so a row that says something else expects something else. An op
 * that computes something new is still held to its words on NaN, empty slices and types. */
#ifndef SAMEBITS_TOOL_CHECK_PROMISE_H
#define SAMEBITS_TOOL_CHECK_PROMISE_H

#include "reference.h"

enum { PROMISE_MAX_INPUTS = 3, PROMISE_MAX_OUTPUTS = 2 };

typedef enum NanRule {
    NAN_PROPAGATES,
    NAN_IS_SKIPPED,
    NAN_INDEX_WINS,
    NAN_IS_TRUE,
    NAN_IS_COUNTED,
    NAN_AS_IEEE /* the reference knows where it propagates */
} NanRule;

/* The result for a slice that has no number in it. */
typedef struct Fallback {
    enum { FALLBACK_VALUE, FALLBACK_NAN_INDEX, FALLBACK_LENGTH, FALLBACK_ERROR } kind;
    double value;
} Fallback;

typedef struct Kind Kind;

typedef struct Promise {
    const Kind *kind;
    const Reference *reference; /* NULL if the op computes something new */
    Encoding input;             /* for inputs of two types, the one that they count as */
    Encoding output;            /* the default */
    bool may_round;             /* the caller may choose a float of 16 bits or more instead */
    bool may_wrap;              /* or the input's type */
    bool zeros_are_equal;
    NanRule nan;
    Fallback all_nan;
    Fallback empty;
} Promise;

/* Returns NULL, or the name of a field whose word is unknown or contradicts the rest of the row.
 * The row's kind must be known. */
const char *promise_init(Promise *promise, const SamebitsRow *row, const Encoding *input);

/* The question that a call with no options asks, for outputs of that type. */
Question promise_question(const Promise *promise, const Encoding *output);

/* `empty` or `all_nan`, for a slice of `length` elements whose chosen NaN is at `nan_index`. */
Answer promise_fall_back(Fallback fallback, const Question *question, int64_t length,
                         int64_t nan_index);

#endif
