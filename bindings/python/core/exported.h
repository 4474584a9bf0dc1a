/* samebits._core.query, call and dtype_of, on arguments that Python has already exported. */
#ifndef SAMEBITS_PYTHON_EXPORTED_H
#define SAMEBITS_PYTHON_EXPORTED_H

#include "packed.h"

/* The name of a capsule that points to a SamebitsSlicing. */
#define SLICING_CAPSULE "samebits.slicing"

/* Reads a plain value or an exported array. */
Reading exported_read(PyObject *object, Operand *operand, SamebitsValue *value);

/* Adds one exported argument. False, with an exception set, on failure, or for the NULL of a call
 * that failed. */
bool exported_add(Packed *packed, PyObject *object, Form form);

/* Adds a tuple of exported arguments to `packed`. False, with an exception set, on failure. */
bool exported_pack(Packed *packed, PyObject *objects, bool with_outputs);

PyObject *exported_query(PyObject *module, PyObject *arguments);
PyObject *exported_call(PyObject *module, PyObject *arguments);
PyObject *exported_dtype(PyObject *module, PyObject *object);

#endif
