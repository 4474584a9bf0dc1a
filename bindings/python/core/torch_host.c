/* Plain PyTorch tensors and parameters: through the exchange API, or the C functions of releases
 * without it. */
#include "convert.h"
#include "exchange.h"
#include "host.h"

#include <string.h>

static PyObject *tensor_type, *parameter_type, *is_grad_enabled;
static PyObject *to_dlpack, *raw_stream, *dtype_of_name, *forward_ad_globals;
static PyObject *quick_cpu_empty, *quick_cuda_empty, *current_gpu; /* each may be None */
static PyObject *requires_grad, *current_level, *is_neg, *new_empty, *storage_offset;
static PyObject *torch_types[MAX_DTYPES];
static const DLPackExchangeAPI *api;

PyObject *adopt_torch(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *type, *parameter, *grad_mode;
    PyObject *exporter, *stream_getter, *from_name, *globals, *on_cpu, *on_cuda, *gpu_getter;
    if (!PyArg_ParseTuple(arguments, "OOOOOOO!OOO", &type, &parameter, &grad_mode, &exporter,
                          &stream_getter, &from_name, &PyDict_Type, &globals, &on_cpu, &on_cuda,
                          &gpu_getter) ||
        !(requires_grad = PyUnicode_InternFromString("requires_grad")) ||
        !(current_level = PyUnicode_InternFromString("_current_level")) ||
        !(is_neg = PyObject_GetAttrString(type, "is_neg")) ||
        !(storage_offset = PyObject_GetAttrString(type, "storage_offset")) ||
        !(new_empty = PyObject_GetAttrString(type, "new_empty")))
        return NULL;
    api = exchange_api_of(type);
    to_dlpack = Py_NewRef(exporter);
    raw_stream = Py_NewRef(stream_getter);
    dtype_of_name = Py_NewRef(from_name);
    forward_ad_globals = Py_NewRef(globals);
    quick_cpu_empty = Py_NewRef(on_cpu);
    quick_cuda_empty = Py_NewRef(on_cuda);
    current_gpu = Py_NewRef(gpu_getter);
    parameter_type = Py_NewRef(parameter);
    is_grad_enabled = Py_NewRef(grad_mode);
    tensor_type = Py_NewRef(type);
    return Py_NewRef(Py_None);
}

/* A tensor has a tangent only inside forward_ad.dual_level. */
static bool may_have_tangents(void) {
    PyObject *level = PyDict_GetItemWithError(forward_ad_globals, current_level);
    return !level || !PyLong_CheckExact(level) || PyLong_AsLong(level) >= 0;
}

/* Steals `answer`, which may be NULL. */
static bool is_false(PyObject *answer) {
    bool result = answer == Py_False;
    Py_XDECREF(answer);
    return result;
}

/* A model's weights require grad even while it only infers. */
static bool may_want_gradient(PyObject *tensor) {
    return !is_false(PyObject_GetAttr(tensor, requires_grad)) &&
           (PyErr_Occurred() || !is_false(PyObject_CallNoArgs(is_grad_enabled)));
}

static Reading export_tensor(PyObject *object, Operand *operand, SamebitsValue *value) {
    if (api && api->dltensor_from_py_object_no_sync) {
        DLTensor tensor;
        if (api->dltensor_from_py_object_no_sync(object, &tensor) != 0)
            return READ_FAILED;
        return operand_set_tensor(operand, &tensor, false, value);
    }
    operand->owner = PyObject_CallFunctionObjArgs(to_dlpack, object, NULL);
    return operand->owner ? operand_read_capsule(operand->owner, operand, value) : READ_FAILED;
}

/* PyTorch exports a view of a storage without memory as null plus the view's offset. No offset is
 * as large as most addresses, which saves asking for it. */
static bool has_memory(PyObject *object, const DLTensor *tensor) {
    uint64_t address = (uintptr_t)tensor->data + tensor->byte_offset;
    if (address / sizeof(int64_t) > (uint64_t)SAMEBITS_MAX_ELEMENTS)
        return true;
    PyObject *offset = PyObject_CallFunctionObjArgs(storage_offset, object, NULL);
    uint64_t elements = offset ? PyLong_AsUnsignedLongLong(offset) : 0;
    Py_XDECREF(offset);
    return !PyErr_Occurred() && address != elements * (tensor->dtype.bits / 8);
}

static Reading read_tensor(PyObject *object, Operand *operand, SamebitsValue *value) {
    PyObject *type = (PyObject *)Py_TYPE(object);
    if (type != tensor_type && type != parameter_type)
        return READ_DECLINED;
    /* Neither export tests these three. The conjugate bit is only on complex types. */
    if (!may_have_tangents() && !may_want_gradient(object) &&
        is_false(PyObject_CallFunctionObjArgs(is_neg, object, NULL)) &&
        export_tensor(object, operand, value) == READ_DONE &&
        has_memory(object, &operand->versioned.dl_tensor))
        return READ_DONE;
    /* Python says why a tensor has no plain memory: it may be sparse, nested or on "meta". */
    PyErr_Clear();
    Py_CLEAR(operand->owner);
    return READ_DECLINED;
}

/* A borrowed reference. */
static PyObject *torch_type(DLDataType dtype) {
    int index = dtype_index(dtype);
    if (!torch_types[index])
        torch_types[index] =
            PyObject_CallFunction(dtype_of_name, "s", samebits_dtype_at(index)->name);
    return torch_types[index];
}

/* The allocator that torch.compile's code calls, which skips PyTorch's dispatcher, or None. On
 * CUDA it serves only the current GPU. */
static PyObject *quick_empty_for(DLDevice device) {
    if (device.device_type == kDLCPU)
        return quick_cpu_empty;
    if (device.device_type != kDLCUDA || current_gpu == Py_None)
        return Py_None;
    PyObject *ordinal = PyObject_CallNoArgs(current_gpu);
    bool is_current = ordinal && PyLong_AsLong(ordinal) == device.device_id;
    Py_XDECREF(ordinal);
    if (!is_current)
        PyErr_Clear();
    return is_current ? quick_cuda_empty : Py_None;
}

static PyObject *compact_strides(const SamebitsNeeds *needs) {
    int64_t strides[SAMEBITS_MAX_RANK];
    uint64_t step = 1; /* It can wrap only where another extent is 0. */
    for (int axis = needs->rank - 1; axis >= 0; axis--) {
        strides[axis] = (int64_t)step;
        step *= needs->shape[axis] ? (uint64_t)needs->shape[axis] : 1;
    }
    return shape_to_tuple(strides, needs->rank);
}

/* A tuple of the shape and the compact strides, which the quick allocators take. The latest is
 * kept, since calls in a row often have results of one shape. */
static PyObject *layout_of(const SamebitsNeeds *needs) {
    static PyObject *latest;
    static int64_t latest_shape[SAMEBITS_MAX_RANK];
    static int32_t latest_rank;
    size_t bytes = (size_t)needs->rank * sizeof *needs->shape;
    if (latest && needs->rank == latest_rank && memcmp(needs->shape, latest_shape, bytes) == 0)
        return Py_NewRef(latest);
    PyObject *shape = shape_to_tuple(needs->shape, needs->rank);
    PyObject *strides = shape ? compact_strides(needs) : NULL;
    PyObject *layout = strides ? PyTuple_Pack(2, shape, strides) : NULL;
    Py_XDECREF(shape);
    Py_XDECREF(strides);
    if (!layout)
        return NULL;
    Py_XDECREF(latest);
    latest = Py_NewRef(layout);
    latest_rank = needs->rank;
    memcpy(latest_shape, needs->shape, bytes);
    return layout;
}

static PyObject *call_new_empty(PyObject *like, PyObject *shape, PyObject *dtype) {
    PyObject *arguments = PyTuple_Pack(2, like, shape);
    PyObject *keywords = arguments ? Py_BuildValue("{sO}", "dtype", dtype) : NULL;
    PyObject *tensor = keywords ? PyObject_Call(new_empty, arguments, keywords) : NULL;
    Py_XDECREF(keywords);
    Py_XDECREF(arguments);
    return tensor;
}

/* The exchange API's allocator is not used: its tensors cannot be resized, and record_stream
 * ignores them. */
static Reading allocate(PyObject *like, DLDevice device, const SamebitsNeeds *needs,
                        PyObject **tensor, Operand *operand, SamebitsValue *value) {
    *tensor = NULL;
    PyObject *quick_empty = quick_empty_for(device), *dtype = torch_type(needs->dtype);
    PyObject *layout = dtype ? layout_of(needs) : NULL;
    if (!layout)
        return READ_FAILED;
    PyObject *shape = PyTuple_GetItem(layout, 0), *strides = PyTuple_GetItem(layout, 1);
    if (quick_empty == Py_None) {
        *tensor = call_new_empty(like, shape, dtype);
        Py_DECREF(layout);
        /* Under one of PyTorch's modes, that may be any kind of tensor. */
        return *tensor ? read_tensor(*tensor, operand, value) : READ_FAILED;
    }
    *tensor = PyObject_CallFunctionObjArgs(quick_empty, shape, strides, dtype, NULL);
    Py_DECREF(layout);
    return *tensor ? export_tensor(*tensor, operand, value) : READ_FAILED;
}

static bool current_stream(DLDevice device, void **stream) {
    if (api)
        return api->current_work_stream(device.device_type, device.device_id, stream) == 0;
    PyObject *handle = PyObject_CallFunction(raw_stream, "i", device.device_id);
    if (handle)
        *stream = PyLong_AsVoidPtr(handle);
    Py_XDECREF(handle);
    return !PyErr_Occurred();
}

/* `out` goes through Python, which tells autograd of the write. */
const Host torch_host = {.read = read_tensor, .allocate = allocate, .stream = current_stream};
