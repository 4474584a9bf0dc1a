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

/* A case's `details`. */
typedef struct Weights {
    Encoding type;
    Pairing pairing;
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

#endif
