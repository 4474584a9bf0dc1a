/* An op on constants. _core.pyi says what the function takes and gives. */
#ifndef SAMEBITS_PYTHON_CONSTANTS_H
#define SAMEBITS_PYTHON_CONSTANTS_H

#include <Python.h>

PyObject *evaluate_constants(PyObject *module, PyObject *arguments);

#endif
