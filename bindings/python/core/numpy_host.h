/* What other files need of NumPy's C API. Python must have adopted NumPy. */
#ifndef SAMEBITS_PYTHON_NUMPY_HOST_H
#define SAMEBITS_PYTHON_NUMPY_HOST_H

#include "operand.h"

/* Reads a dtype object. Declines a type that the library lacks, and another byte order. */
Reading numpy_read_dtype(PyObject *object, DLDataType *dtype);

/* The reverse: a borrowed reference, or NULL with an exception set. */
PyObject *numpy_dtype_of(DLDataType dtype);

/* Whether `object` is a plain array with the type, shape and strides of `tensor`. If so, that gets
 * its data. It runs no Python code. */
bool numpy_follow(PyObject *object, DLTensor *tensor);

/* A new compact array with the type and shape of `tensor`, which gets its data. */
PyObject *numpy_empty(DLTensor *tensor);

PyObject *numpy_scalar(DLDataType dtype, void *element);

#endif
