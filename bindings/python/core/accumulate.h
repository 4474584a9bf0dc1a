/* samebits_accumulate, on exported arrays. */
#ifndef SAMEBITS_PYTHON_ACCUMULATE_H
#define SAMEBITS_PYTHON_ACCUMULATE_H

#include <Python.h>

PyObject *accumulate(PyObject *module, PyObject *arguments);

#endif
