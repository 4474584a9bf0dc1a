/* A whole call in C, for plain arrays of one framework. */
#ifndef SAMEBITS_PYTHON_DIRECT_H
#define SAMEBITS_PYTHON_DIRECT_H

#include "repeats.h"

/* A call whose arguments are in their places. Any object may be None. */
typedef struct Bound {
    const SamebitsOp *op;
    PyObject *const *arguments; /* the inputs, and any first options */
    int count;
    PyObject *dtype; /* a type's name */
    PyObject *out;
    const Spelling *spelling;
} Bound;

/* Offers the call to `repeats`. Having declined, it has written nothing. */
Reading direct_call(const Bound *bound, Repeats *repeats, PyObject **result);

#endif
