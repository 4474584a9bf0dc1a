/* Plain CuPy arrays, through their attributes. CuPy has no C API, and its __dlpack__ asks the
 * driver whether the memory is managed, which makes no difference to the library. */
#include "convert.h"
#include "host.h"
#include "numpy_host.h"

static PyObject *array_type, *current_gpu, *current_stream;
static struct { PyObject *data, *device_id, *dtype, *ptr, *shape, *strides; } names;

PyObject *adopt_cupy(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *type, *gpu_getter, *stream_getter;
    if (!PyArg_ParseTuple(arguments, "OOO", &type, &gpu_getter, &stream_getter) ||
        !(names.data = PyUnicode_InternFromString("data")) ||
        !(names.device_id = PyUnicode_InternFromString("device_id")) ||
        !(names.dtype = PyUnicode_InternFromString("dtype")) ||
        !(names.ptr = PyUnicode_InternFromString("ptr")) ||
        !(names.shape = PyUnicode_InternFromString("shape")) ||
        !(names.strides = PyUnicode_InternFromString("strides")))
        return NULL;
    current_gpu = Py_NewRef(gpu_getter);
    current_stream = Py_NewRef(stream_getter);
    array_type = Py_NewRef(type);
    return Py_NewRef(Py_None);
}

/* Steals `number`, which may be NULL. False with an exception set. */
static bool take_integer(PyObject *number, int64_t *integer) {
    *integer = number ? PyLong_AsLongLong(number) : -1;
    Py_XDECREF(number);
    return *integer != -1 || !PyErr_Occurred();
}

/* Of a stream or a MemoryPointer. */
static bool read_ptr(PyObject *object, void **address) {
    PyObject *number = PyObject_GetAttr(object, names.ptr);
    bool is_read = number && read_address(number, address);
    Py_XDECREF(number);
    return is_read;
}

static bool read_memory(PyObject *array, DLTensor *tensor) {
    PyObject *memory = PyObject_GetAttr(array, names.data);
    int64_t gpu = 0;
    bool is_read = memory && read_ptr(memory, &tensor->data) &&
                   take_integer(PyObject_GetAttr(memory, names.device_id), &gpu);
    Py_XDECREF(memory);
    tensor->device = (DLDevice){kDLCUDA, (int32_t)gpu};
    return is_read;
}

static Reading read_dtype(PyObject *array, DLDataType *dtype) {
    PyObject *descr = PyObject_GetAttr(array, names.dtype);
    Reading reading = descr ? numpy_read_dtype(descr, dtype) : READ_FAILED;
    Py_XDECREF(descr);
    return reading;
}

static Reading read_axes(PyObject *shape, PyObject *strides, DLTensor *tensor, Operand *operand) {
    Py_ssize_t rank = PyTuple_Size(shape);
    if (rank < 0 || rank > SAMEBITS_MAX_RANK)
        return rank < 0 ? READ_FAILED : READ_DECLINED;
    tensor->ndim = (int32_t)rank;
    for (int axis = 0; axis < rank; axis++) {
        int64_t extent, stride;
        if (!take_integer(Py_XNewRef(PyTuple_GetItem(shape, axis)), &extent) ||
            !take_integer(Py_XNewRef(PyTuple_GetItem(strides, axis)), &stride))
            return READ_FAILED;
        if (!operand_set_axis(operand, axis, extent, stride, tensor->dtype))
            return READ_DECLINED;
    }
    return READ_DONE;
}

static Reading read_array(PyObject *object, Operand *operand, SamebitsValue *value) {
    if ((PyObject *)Py_TYPE(object) != array_type)
        return READ_DECLINED;
    DLTensor tensor = {.shape = operand->shape, .strides = operand->strides};
    Reading reading = read_dtype(object, &tensor.dtype);
    if (reading != READ_DONE)
        return reading;
    PyObject *shape = PyObject_GetAttr(object, names.shape);
    PyObject *strides = shape ? PyObject_GetAttr(object, names.strides) : NULL;
    reading = strides && read_memory(object, &tensor) ? read_axes(shape, strides, &tensor, operand)
                                                      : READ_FAILED;
    Py_XDECREF(shape);
    Py_XDECREF(strides);
    return reading == READ_DONE ? operand_keep_tensor(operand, tensor, false, value) : reading;
}

/* CuPy allocates on the current GPU. For another, Python makes that one current first. */
static Reading allocate(PyObject *Py_UNUSED(like), DLDevice device, const SamebitsNeeds *needs,
                        PyObject **array, Operand *operand, SamebitsValue *value) {
    *array = NULL;
    int64_t gpu;
    if (!take_integer(PyObject_CallNoArgs(current_gpu), &gpu))
        return READ_FAILED;
    if (gpu != device.device_id)
        return READ_DECLINED;
    PyObject *dtype = numpy_dtype_of(needs->dtype);
    PyObject *shape = dtype ? shape_to_tuple(needs->shape, needs->rank) : NULL;
    if (shape)
        *array = PyObject_CallFunctionObjArgs(array_type, shape, dtype, NULL);
    Py_XDECREF(shape);
    DLTensor memory;
    if (!*array || !read_memory(*array, &memory))
        return READ_FAILED;
    return operand_set_compact(operand, needs, memory.data, memory.device, value);
}

static bool find_stream(DLDevice device, void **handle) {
    PyObject *stream = PyObject_CallFunction(current_stream, "i", device.device_id);
    bool is_found = stream && read_ptr(stream, handle);
    Py_XDECREF(stream);
    return is_found;
}

const Host cupy_host = {
    .read = read_array, .allocate = allocate, .stream = find_stream, .takes_out = true};
