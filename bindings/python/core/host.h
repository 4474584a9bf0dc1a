/* The frameworks whose arrays are read and allocated without a Python frame. Each declines every
 * array until Python has adopted it, so that none is imported before the caller uses it. */
#ifndef SAMEBITS_PYTHON_HOST_H
#define SAMEBITS_PYTHON_HOST_H

#include "operand.h"

typedef struct Host {
    /* Declines anything whose memory is not simply its values, and leaves that to Python. */
    Reading (*read)(PyObject *object, Operand *operand, SamebitsValue *value);
    /* Makes an array on the device of `like`, and reads it. Whatever comes of that, `*array` is
     * NULL or a new reference. The operand may point into `needs`. */
    Reading (*allocate)(PyObject *like, DLDevice device, const SamebitsNeeds *needs,
                        PyObject **array, Operand *operand, SamebitsValue *value);
    /* What the caller gets for a result of rank 0, which is then not allocated: `element` is its
     * value, in host memory. NULL for a host that gives an array. */
    PyObject *(*scalar)(DLDataType dtype, void *element);
    /* The current stream of a GPU. NULL for a host without any. */
    bool (*stream)(DLDevice device, void **stream);
    /* Whether writing to a caller's array needs no more than its address. */
    bool takes_out;
} Host;

extern const Host numpy_host, torch_host, cupy_host;

PyObject *adopt_numpy(PyObject *module, PyObject *arguments);
PyObject *adopt_cupy(PyObject *module, PyObject *arguments);
PyObject *adopt_torch(PyObject *module, PyObject *arguments);

#endif
