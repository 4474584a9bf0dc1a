/* A SamebitsSlicing as a Python object, which an exported call takes in the place of `axis`. */
#ifndef SAMEBITS_PYTHON_SLICING_H
#define SAMEBITS_PYTHON_SLICING_H

#include <Python.h>

/* samebits._core.slicing */
PyObject *make_slicing(PyObject *module, PyObject *arguments);

#endif
