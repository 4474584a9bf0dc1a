/* The functions of samebits._core that make, merge, finish, encode and decode states. */
#ifndef SAMEBITS_PYTHON_STATE_H
#define SAMEBITS_PYTHON_STATE_H

#include <Python.h>

/* A converter for PyArg_ParseTuple, to a SamebitsState that still lacks its size and tensor. */
int read_state_label(PyObject *label, void *address);

PyObject *state_query(PyObject *module, PyObject *arguments);
PyObject *state_partial(PyObject *module, PyObject *arguments);
PyObject *state_merge(PyObject *module, PyObject *arguments);
PyObject *state_finish(PyObject *module, PyObject *arguments);
PyObject *state_encode(PyObject *module, PyObject *arguments);
PyObject *state_encoded_shape(PyObject *module, PyObject *arguments);
PyObject *state_decode(PyObject *module, PyObject *arguments);

#endif
