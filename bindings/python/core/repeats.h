/* A function's latest calls on NumPy arrays, kept packed. A call repeats one if it is spelt alike,
 * with the very same plain objects, and with arrays that differ only in their addresses. It then
 * skips binding, reading and the query. All of this needs the GIL. */
#ifndef SAMEBITS_PYTHON_REPEATS_H
#define SAMEBITS_PYTHON_REPEATS_H

#include "packed.h"

/* A call's slots are the inputs and options, then `dtype` and `out`. */
enum { MAX_SLOTS = MAX_ARGUMENTS + 2 };

/* A call as Python passes it. */
typedef struct Spelling {
    PyObject *const *given; /* the positional arguments, then those with keywords */
    Py_ssize_t positional_count;
    PyObject *keywords; /* a tuple, or NULL */
    /* Once it is bound: the count of `given`, and the slot of each. */
    int count;
    int slots[MAX_SLOTS];
} Spelling;

/* All zeros is one with no calls. */
typedef struct Repeats {
    struct Repeat *calls; /* NULL until there is one */
    int oldest;
    /* Allocating can run any Python code, and a long call lets other threads run. Calls that they
     * make meanwhile leave these alone. */
    bool is_in_use;
} Repeats;

/* Declines a call that repeats none. `spelling` need not be bound. */
Reading repeats_call(Repeats *repeats, const Spelling *spelling, PyObject **result);

/* Keeps a call that has allocated its outputs and succeeded, if it can. It cannot fail. */
void repeats_keep(Repeats *repeats, const Spelling *spelling, const Packed *packed);

void repeats_free(Repeats *repeats);

#endif
