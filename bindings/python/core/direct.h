/* A whole call in C, for plain arrays of one framework. */
#ifndef SAMEBITS_PYTHON_DIRECT_H
#define SAMEBITS_PYTHON_DIRECT_H

#include "operand.h"

/* `arguments` are the inputs and any first options, `dtype` is a type's name, and any may be None.
 * Having declined, it has written nothing. */
Reading direct_call(const SamebitsOp *op, PyObject *const *arguments, int count, PyObject *dtype,
                    PyObject *out, PyObject **result);

#endif
