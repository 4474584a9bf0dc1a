/* NumPy arrays, through NumPy's C API: unlike DLPack, it passes ml_dtypes arrays. */
#include "numpy_host.h"
#include "convert.h"
#include "host.h"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>
#include <string.h>

enum { CACHED_TYPE_NUMBERS = 512 };

static PyTypeObject *array_type;
static PyObject *name_of_dtype, *dtype_of_name;
static DLDataType dlpack_types[CACHED_TYPE_NUMBERS]; /* all zeros until first seen */
static PyObject *numpy_types[MAX_DTYPES];

PyObject *adopt_numpy(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *to_name, *from_name;
    if (!PyArg_ParseTuple(arguments, "OO", &to_name, &from_name) || _import_array() < 0)
        return NULL;
    name_of_dtype = Py_NewRef(to_name);
    dtype_of_name = Py_NewRef(from_name);
    array_type = &PyArray_Type;
    return Py_NewRef(Py_None);
}

static Reading learn_dtype(PyArray_Descr *descr, DLDataType *dtype) {
    PyObject *name = PyObject_CallFunctionObjArgs(name_of_dtype, descr, NULL);
    bool found = name && dtype_from_name(name, dtype);
    Py_XDECREF(name);
    if (found)
        return READ_DONE;
    if (!PyErr_ExceptionMatches(PyExc_TypeError))
        return READ_FAILED;
    PyErr_Clear();
    return READ_DECLINED;
}

static bool is_cacheable(const PyArray_Descr *descr) {
    return descr->type_num >= 0 && descr->type_num < CACHED_TYPE_NUMBERS;
}

static inline Reading read_descr(PyArray_Descr *descr, DLDataType *dtype) {
    bool cacheable = is_cacheable(descr);
    if (cacheable && dlpack_types[descr->type_num].bits) {
        *dtype = dlpack_types[descr->type_num];
    } else {
        Reading reading = learn_dtype(descr, dtype);
        if (reading != READ_DONE)
            return reading;
        if (cacheable)
            dlpack_types[descr->type_num] = *dtype;
    }
    return dtype->bits > 8 && !PyArray_ISNBO(descr->byteorder) ? READ_DECLINED : READ_DONE;
}

Reading numpy_read_dtype(PyObject *object, DLDataType *dtype) {
    return array_type && PyArray_DescrCheck(object) ? read_descr((PyArray_Descr *)object, dtype)
                                                    : READ_DECLINED;
}

static Reading read_array(PyObject *object, Operand *operand, SamebitsValue *value) {
    PyArrayObject *array = (PyArrayObject *)object;
    if (Py_TYPE(object) != array_type || PyArray_NDIM(array) > SAMEBITS_MAX_RANK)
        return READ_DECLINED;
    DLDataType dtype;
    Reading reading = read_descr(PyArray_DESCR(array), &dtype);
    if (reading != READ_DONE)
        return reading;
    int rank = PyArray_NDIM(array);
    for (int axis = 0; axis < rank; axis++)
        if (!operand_set_axis(operand, axis, PyArray_DIM(array, axis), PyArray_STRIDE(array, axis),
                              dtype))
            return READ_DECLINED;
    DLTensor tensor = {PyArray_DATA(array), {kDLCPU, 0},      rank, dtype,
                       operand->shape,      operand->strides, 0};
    return operand_keep_tensor(operand, tensor, !PyArray_ISWRITEABLE(array), value);
}

PyObject *numpy_dtype_of(DLDataType dtype) {
    int index = dtype_index(dtype);
    if (!numpy_types[index])
        numpy_types[index] =
            PyObject_CallFunction(dtype_of_name, "s", samebits_dtype_at(index)->name);
    return numpy_types[index];
}

bool numpy_follow(PyObject *object, DLTensor *tensor) {
    PyArrayObject *array = (PyArrayObject *)object;
    if (Py_TYPE(object) != array_type || PyArray_NDIM(array) != tensor->ndim)
        return false;
    const PyArray_Descr *descr = PyArray_DESCR(array);
    if (!is_cacheable(descr) || !PyArray_ISNBO(descr->byteorder) ||
        memcmp(&dlpack_types[descr->type_num], &tensor->dtype, sizeof tensor->dtype) != 0)
        return false;
    for (int axis = 0; axis < tensor->ndim; axis++)
        if (PyArray_DIM(array, axis) != tensor->shape[axis] ||
            PyArray_STRIDE(array, axis) != tensor->strides[axis] * (tensor->dtype.bits / 8))
            return false;
    tensor->data = PyArray_DATA(array);
    return true;
}

PyObject *numpy_empty(DLTensor *tensor) {
    PyObject *descr = numpy_dtype_of(tensor->dtype);
    PyObject *array = descr ? PyArray_NewFromDescr(array_type, (PyArray_Descr *)Py_NewRef(descr),
                                                   tensor->ndim, tensor->shape, NULL, NULL, 0, NULL)
                            : NULL;
    if (array)
        tensor->data = PyArray_DATA((PyArrayObject *)array);
    return array;
}

static Reading allocate(PyObject *Py_UNUSED(like), DLDevice device, const SamebitsNeeds *needs,
                        PyObject **array, Operand *operand, SamebitsValue *value) {
    operand_set_compact(operand, needs, NULL, device, value);
    *array = numpy_empty(&operand->versioned.dl_tensor);
    return *array ? READ_DONE : READ_FAILED;
}

PyObject *numpy_scalar(DLDataType dtype, void *element) {
    PyObject *descr = numpy_dtype_of(dtype);
    return descr ? PyArray_Scalar(element, (PyArray_Descr *)descr, NULL) : NULL;
}

const Host numpy_host = {
    .read = read_array, .allocate = allocate, .scalar = numpy_scalar, .takes_out = true};
