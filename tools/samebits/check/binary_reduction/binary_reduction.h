/* What the files of the kind "binary_reduction" share.
 *
 * One input of a case has the case's layout and the suite's type, and is called the data. The other
 * is called the weights. Either may be x1. */
#ifndef SAMEBITS_TOOL_CHECK_BINARY_REDUCTION_H
#define SAMEBITS_TOOL_CHECK_BINARY_REDUCTION_H

#include "../kind.h"

/* How the weights lie beside the data. */
typedef enum Pairing {
    PAIRING_ALIKE,
    PAIRING_VECTOR,    /* all slices have the same ones, as in a matrix times a vector */
    PAIRING_SHIFTED,   /* alike, but with another alignment */
    PAIRING_PER_SLICE, /* each slice has a single one */
    PAIRING_SCRAMBLED, /* with other strides */
    PAIRING_RANDOM,    /* broadcast along any axes */
    PAIRING_COUNT
} Pairing;

/* What x1 and x2 have to do with each other in every slice, where the statistics are hard. */
typedef enum Relation {
    RELATION_NONE, /* the inputs have the case's pattern, and the weights may be broadcast */
    RELATION_SAME, /* or opposite */
    RELATION_CONSTANT,
    RELATION_LARGE_MEANS,
    RELATION_UNCORRELATED, /* exactly, and x2 sums to 0 */
    /* These three put that result on a tie or just beside one, as far as the types allow. */
    RELATION_AVERAGE_TIE,
    RELATION_COVARIANCE_TIE,
    RELATION_CORRELATION_TIE,
    RELATION_COUNT
} Relation;

/* A case's `details`. */
typedef struct Weights {
    Encoding type;
    Pairing pairing;
    Relation relation;
} Weights;

/* The positions of one slice that count: those that `where` and the NaN rule leave. */
typedef struct PairedSlice {
    const Encoding *types[2];
    const uint64_t *elements[2];
    int64_t length;
    const uint64_t *terms; /* of `initial` and `accumulate`, in the output's type */
    int term_count;
} PairedSlice;

typedef struct BinaryReference {
    Reference words;
    /* No element is NaN, but a term may be. There is at least one element or term. */
    Answer (*reduce)(const Question *question, const PairedSlice *slice);
} BinaryReference;

const Reference *binary_find_reference(const char *computes);
void binary_add_cases(Suite *suite);
void binary_fill_input(Input *input, Random *random);

const char *relation_name(Relation relation);
/* Fills both inputs, of which neither may be broadcast. */
void relation_fill_input(Input *input, Relation relation, Random *random);

#endif
