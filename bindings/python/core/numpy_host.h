/* NumPy's dtype objects, which CuPy's arrays have too. Python must have adopted NumPy. */
#ifndef SAMEBITS_PYTHON_NUMPY_HOST_H
#define SAMEBITS_PYTHON_NUMPY_HOST_H

#include "operand.h"

/* Declines a type that the library lacks, and another byte order. */
Reading numpy_read_dtype(PyObject *object, DLDataType *dtype);

/* A borrowed reference, or NULL with an exception set. */
PyObject *numpy_dtype_of(DLDataType dtype);

#endif
