/* NumPy arrays, through NumPy's C API: unlike DLPack, it passes ml_dtypes arrays. */
#include "convert.h"
#include "host.h"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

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

static bool find_dlpack_type(PyArray_Descr *descr, DLDataType *dtype) {
    bool cacheable = descr->type_num >= 0 && descr->type_num < CACHED_TYPE_NUMBERS;
    if (cacheable && dlpack_types[descr->type_num].bits) {
        *dtype = dlpack_types[descr->type_num];
        return true;
    }
    PyObject *name = PyObject_CallFunctionObjArgs(name_of_dtype, descr, NULL);
    bool found = name && dtype_from_name(name, dtype);
    Py_XDECREF(name);
    if (found && cacheable)
        dlpack_types[descr->type_num] = *dtype;
    return found;
}

static Reading read_array(PyObject *object, Operand *operand, SamebitsValue *value) {
    if (Py_TYPE(object) != array_type)
        return READ_DECLINED;
    PyArrayObject *array = (PyArrayObject *)object;
    DLDataType dtype;
    if (!find_dlpack_type(PyArray_DESCR(array), &dtype)) {
        if (!PyErr_ExceptionMatches(PyExc_TypeError))
            return READ_FAILED;
        PyErr_Clear();
        return READ_DECLINED;
    }
    /* Sizes are powers of two, and a division would be a large part of a small call. */
    int bytes = dtype.bits / 8, shift = __builtin_ctz((unsigned)bytes), rank = PyArray_NDIM(array);
    if (rank > SAMEBITS_MAX_RANK || (bytes > 1 && PyArray_ISBYTESWAPPED(array)))
        return READ_DECLINED;
    for (int axis = 0; axis < rank; axis++) {
        int64_t extent = PyArray_DIM(array, axis), stride = PyArray_STRIDE(array, axis);
        if (extent > 1 && (stride & (bytes - 1)) != 0)
            return READ_DECLINED;
        operand->shape[axis] = extent;
        operand->strides[axis] = stride >> shift;
    }
    DLTensor tensor = {PyArray_DATA(array), {kDLCPU, 0},      rank, dtype,
                       operand->shape,      operand->strides, 0};
    return operand_keep_tensor(operand, tensor, !PyArray_ISWRITEABLE(array), value);
}

static PyObject *empty(const SamebitsNeeds *needs) {
    int index = dtype_index(needs->dtype);
    if (!numpy_types[index])
        numpy_types[index] =
            PyObject_CallFunction(dtype_of_name, "s", samebits_dtype_at(index)->name);
    if (!numpy_types[index])
        return NULL;
    return PyArray_NewFromDescr(array_type, (PyArray_Descr *)Py_NewRef(numpy_types[index]),
                                needs->rank, needs->shape, NULL, NULL, 0, NULL);
}

static Reading allocate(PyObject *Py_UNUSED(like), DLDevice Py_UNUSED(device),
                        const SamebitsNeeds *needs, PyObject **array, Operand *operand,
                        SamebitsValue *value) {
    *array = empty(needs);
    return *array ? read_array(*array, operand, value) : READ_FAILED;
}

static PyObject *scalar_if_rank_0(PyObject *output) {
    PyArrayObject *array = (PyArrayObject *)output;
    return PyArray_NDIM(array) ? output : PyArray_Return(array);
}

const Host numpy_host = {
    .read = read_array, .allocate = allocate, .finish = scalar_if_rank_0, .takes_out = true};
