#include "exchange.h"

#include "convert.h"

const DLPackExchangeAPI *exchange_api_of(PyObject *type) {
    PyObject *capsule = PyObject_GetAttrString(type, "__dlpack_c_exchange_api__");
    const DLPackExchangeAPIHeader *header =
        capsule ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : NULL;
    Py_XDECREF(capsule); /* The table lives as long as the process. */
    PyErr_Clear();
    while (header && header->version.major != DLPACK_MAJOR_VERSION)
        header = header->prev_api;
    return (const DLPackExchangeAPI *)header;
}

static void delete_tensor(DLManagedTensorVersioned *managed) {
    if (managed->deleter)
        managed->deleter(managed);
}

static void delete_capsule(PyObject *capsule) {
    delete_tensor(PyCapsule_GetPointer(capsule, "dltensor_versioned"));
}

Reading exchange_read(const DLPackExchangeAPI *api, PyObject *object, Operand *operand,
                      SamebitsValue *value) {
    DLManagedTensorVersioned *managed;
    if (api->managed_tensor_from_py_object_no_sync(object, &managed) != 0)
        return READ_FAILED;
    operand->owner = PyCapsule_New(managed, "dltensor_versioned", delete_capsule);
    if (operand->owner)
        return operand_read_capsule(operand->owner, operand, value);
    delete_tensor(managed);
    return READ_FAILED;
}

PyObject *has_exchange_api(PyObject *Py_UNUSED(module), PyObject *type) {
    return PyBool_FromLong(exchange_api_of(type) != NULL);
}

/* Returns the array's table, or NULL with an exception set. */
static const DLPackExchangeAPI *find_device(PyObject *array, DLDevice *device) {
    const DLPackExchangeAPI *api = exchange_api_of((PyObject *)Py_TYPE(array));
    if (!api) {
        PyErr_SetString(PyExc_TypeError, "the array has no DLPack exchange API");
        return NULL;
    }
    Operand operand = {0};
    SamebitsValue value;
    Reading reading = exchange_read(api, array, &operand, &value);
    *device = operand.versioned.dl_tensor.device;
    Py_XDECREF(operand.owner);
    return reading == READ_DONE ? api : NULL;
}

PyObject *exchange_stream(PyObject *Py_UNUSED(module), PyObject *array) {
    DLDevice device;
    const DLPackExchangeAPI *api = find_device(array, &device);
    if (!api)
        return NULL;
    if (device.device_type != kDLCUDA && device.device_type != kDLCUDAManaged)
        return Py_NewRef(Py_None);
    void *stream = NULL;
    if (api->current_work_stream(device.device_type, device.device_id, &stream) != 0)
        return NULL;
    return PyLong_FromVoidPtr(stream);
}

static void raise_allocation_error(void *Py_UNUSED(context), const char *kind,
                                   const char *message) {
    PyErr_Format(PyExc_BufferError, "%s: %s", kind, message);
}

PyObject *exchange_empty(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *like, *shape, *dtype;
    if (!PyArg_ParseTuple(arguments, "OO!U", &like, &PyTuple_Type, &shape, &dtype))
        return NULL;
    int64_t extents[SAMEBITS_MAX_RANK];
    DLTensor prototype = {.shape = extents};
    for (; prototype.ndim < PyTuple_Size(shape) && prototype.ndim < SAMEBITS_MAX_RANK;
         prototype.ndim++)
        extents[prototype.ndim] = PyLong_AsLongLong(PyTuple_GetItem(shape, prototype.ndim));
    if (PyErr_Occurred() || !dtype_from_name(dtype, &prototype.dtype))
        return NULL;
    const DLPackExchangeAPI *api = find_device(like, &prototype.device);
    DLManagedTensorVersioned *managed;
    void *array;
    if (!api || api->managed_tensor_allocator(&prototype, &managed, NULL, raise_allocation_error) ||
        api->managed_tensor_to_py_object_no_sync(managed, &array))
        return NULL;
    return array;
}
