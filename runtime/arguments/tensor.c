#include "runtime/arguments/tensor.h"

#include "runtime/arguments/device_name.h"
#include "runtime/error.h"

#include <inttypes.h>
#include <stdio.h>

bool value_is_tensor(const SamebitsValue *value) {
    return value->type == SAMEBITS_VALUE_TENSOR || value->type == SAMEBITS_VALUE_VERSIONED_TENSOR;
}

const char *value_kind_name(const SamebitsValue *value) {
    switch (value->type) {
    case SAMEBITS_VALUE_NONE:
        return "None";
    case SAMEBITS_VALUE_INT:
        return "an integer";
    case SAMEBITS_VALUE_BOOL:
        return "a bool";
    case SAMEBITS_VALUE_FLOAT:
        return "a float";
    case SAMEBITS_VALUE_DTYPE:
        return "a dtype";
    case SAMEBITS_VALUE_TEXT:
        return "text";
    case SAMEBITS_VALUE_STATE:
        return "a state";
    case SAMEBITS_VALUE_SLICING:
        return "a slicing";
    default:
        break;
    }
    if (value_is_tensor(value))
        return "a tensor";
    static _Thread_local char unknown[48];
    (void)snprintf(unknown, sizeof unknown, "a value of the unknown type %d", value->type);
    return unknown;
}

DLDevice device_home(DLDevice device) {
    if (device.device_type == kDLCPU || device.device_type == kDLCUDAHost)
        return (DLDevice){kDLCPU, 0};
    if (device.device_type == kDLCUDAManaged)
        device.device_type = kDLCUDA;
    return device;
}

void error_append_device(DLDevice device) {
    const char *name = device_type_name(device.device_type);
    if (name)
        error_append("%s:%d", name, device.device_id);
    else
        error_append("device type %d", (int)device.device_type);
}

static SamebitsStatus unwrap(const char *op, const SamebitsValue *value, Tensor *tensor,
                             const DLTensor **source) {
    if (!value_is_tensor(value))
        return FAIL(SAMEBITS_ERROR_TYPE, op, "%s is %s; wanted a tensor", tensor->name,
                    value_kind_name(value));
    if (!value->as.tensor)
        return FAIL(SAMEBITS_ERROR_VALUE, op, "%s is a null pointer; wanted a tensor",
                    tensor->name);
    tensor->read_only = false;
    *source = value->as.tensor;
    if (value->type == SAMEBITS_VALUE_VERSIONED_TENSOR) {
        const DLManagedTensorVersioned *versioned = value->as.versioned;
        if (versioned->version.major != DLPACK_MAJOR_VERSION)
            return FAIL(SAMEBITS_ERROR_VALUE, op, "%s has DLPack major version %u; wanted %d",
                        tensor->name, versioned->version.major, DLPACK_MAJOR_VERSION);
        tensor->read_only = versioned->flags & DLPACK_FLAG_BITMASK_READ_ONLY;
        *source = &versioned->dl_tensor;
    }
    return SAMEBITS_OK;
}

static SamebitsStatus read_shape(const char *op, const DLTensor *source, Tensor *tensor) {
    tensor->rank = source->ndim;
    tensor->shape = source->shape;
    if (tensor->rank < 0 || tensor->rank > SAMEBITS_MAX_RANK)
        return FAIL(SAMEBITS_ERROR_VALUE, op, "%s has rank %d; wanted 0 to %d", tensor->name,
                    tensor->rank, SAMEBITS_MAX_RANK);
    if (tensor->rank > 0 && !tensor->shape)
        return FAIL(SAMEBITS_ERROR_VALUE, op, "%s has a null shape; wanted %d extents",
                    tensor->name, tensor->rank);
    /* Zero extents are left out, so that no product of some of the extents can overflow later. */
    int64_t product = 1;
    bool empty = false, overflow = false;
    for (int axis = 0; axis < tensor->rank; axis++) {
        int64_t extent = tensor->shape[axis];
        if (extent < 0)
            return FAIL(SAMEBITS_ERROR_VALUE, op,
                        "%s has the negative extent %" PRId64 " on axis %d; wanted 0 or more",
                        tensor->name, extent, axis);
        empty |= extent == 0;
        overflow |= __builtin_mul_overflow(product, larger(extent, 1), &product);
    }
    tensor->count = empty ? 0 : product;
    if (!overflow && tensor->count <= SAMEBITS_MAX_ELEMENTS)
        return SAMEBITS_OK;
    error_set(op, "%s has shape ", tensor->name);
    error_append_shape(tensor->shape, tensor->rank);
    error_append(", whose size %s; wanted at most 2^42 (%" PRId64 ") elements",
                 overflow ? "overflows 64 bits" : "is past the limit", SAMEBITS_MAX_ELEMENTS);
    return SAMEBITS_ERROR_VALUE;
}

static SamebitsStatus read_strides(const char *op, const DLTensor *source, Tensor *tensor) {
    int bytes = source->dtype.bits / 8;
    int64_t compact = 1, span = bytes;
    tensor->lowest = 0;
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        int64_t stride = source->strides ? source->strides[axis] : compact, reach;
        tensor->strides[axis] = 0;
        if (tensor->count == 0 || tensor->shape[axis] == 1)
            continue;
        compact *= tensor->shape[axis];
        if (__builtin_mul_overflow(stride, bytes, &tensor->strides[axis]) ||
            __builtin_mul_overflow(tensor->strides[axis], tensor->shape[axis] - 1, &reach) ||
            (reach < 0 ? __builtin_sub_overflow(span, reach, &span)
                       : __builtin_add_overflow(span, reach, &span)))
            return FAIL(SAMEBITS_ERROR_VALUE, op,
                        "%s has stride %" PRId64 " on axis %d, so its offsets overflow; wanted "
                        "offsets that fit in 64 bits",
                        tensor->name, stride, axis);
        tensor->lowest += smaller(reach, 0);
    }
    tensor->end = tensor->count ? tensor->lowest + span : 0;
    return SAMEBITS_OK;
}

SamebitsStatus tensor_read_data(const char *op, const DLTensor *source, Tensor *tensor) {
    if (tensor->count == 0)
        return SAMEBITS_OK;
    if (!source->data)
        return FAIL(SAMEBITS_ERROR_VALUE, op,
                    "%s has null data; wanted the address of its %" PRId64 " elements",
                    tensor->name, tensor->count);
    if (source->byte_offset && device_has_handles(tensor->device.device_type))
        return FAIL(SAMEBITS_ERROR_UNSUPPORTED, op,
                    "%s has byte_offset %" PRIu64 "; on %s, where data is a handle, wanted 0",
                    tensor->name, source->byte_offset,
                    device_type_name(tensor->device.device_type));
    uintptr_t first, edge;
    if (source->byte_offset > INT64_MAX ||
        __builtin_add_overflow((uintptr_t)source->data, source->byte_offset, &first) ||
        __builtin_add_overflow(first, tensor->lowest, &edge) ||
        __builtin_add_overflow(first, tensor->end, &edge))
        return FAIL(SAMEBITS_ERROR_VALUE, op,
                    "%s has byte_offset %" PRIu64 ", and with its strides the addresses overflow; "
                    "wanted addresses that fit in 64 bits",
                    tensor->name, source->byte_offset);
    int bytes = source->dtype.bits / 8;
    if (device_home(tensor->device).device_type == kDLCUDA && first % (unsigned)bytes != 0)
        return FAIL(SAMEBITS_ERROR_VALUE, op,
                    "%s starts at the misaligned address %#" PRIxPTR
                    "; on a GPU, wanted a multiple of the element size, %d",
                    tensor->name, first, bytes);
    tensor->data = (char *)source->data + source->byte_offset;
    return SAMEBITS_OK;
}

SamebitsStatus tensor_read(const char *op, const char *name, const SamebitsValue *value,
                           bool needs_data, Tensor *tensor) {
    const DLTensor *source;
    tensor->name = name;
    tensor->data = NULL;
    tensor->is_constant = false;
    TRY(unwrap(op, value, tensor, &source));
    tensor->source = source;
    tensor->device = source->device;
    TRY(dtype_read(op, name, source->dtype, &tensor->dtype));
    TRY(read_shape(op, source, tensor));
    TRY(read_strides(op, source, tensor));
    return needs_data ? tensor_read_data(op, source, tensor) : SAMEBITS_OK;
}

SamebitsStatus tensor_read_on_cpu(const char *op, const char *name, const SamebitsValue *value,
                                  Tensor *tensor) {
    TRY(tensor_read(op, name, value, true, tensor));
    return tensor_require_cpu(op, tensor);
}

SamebitsStatus tensor_read_integers(const char *op, const char *name, const SamebitsValue *value,
                                    Tensor *list) {
    TRY(tensor_read_on_cpu(op, name, value, list));
    Category category = dtype_format(list->dtype)->category;
    if (category == CATEGORY_SIGNED || category == CATEGORY_UNSIGNED)
        return SAMEBITS_OK;
    return FAIL(SAMEBITS_ERROR_TYPE, op, "%s has type %s; wanted integers", name,
                dtype_name(list->dtype));
}

int64_t tensor_integer_at(const Tensor *list, int64_t index) {
    const Format *format = dtype_format(list->dtype);
    const char *at = list->data + (list->rank ? index * list->strides[0] : 0);
    int64_t integer = integer_value(load_bits(at, format->bytes), format);
    return format->category == CATEGORY_UNSIGNED && integer < 0 ? INT64_MAX : integer;
}

SamebitsStatus tensor_require_cpu(const char *op, const Tensor *tensor) {
    if (tensor_is_on_cpu(tensor))
        return SAMEBITS_OK;
    error_set(op, "%s is on ", tensor->name);
    error_append_device(tensor->device);
    error_append("; wanted it on the cpu, where the call itself uses it");
    return SAMEBITS_ERROR_VALUE;
}

SamebitsStatus tensor_require_shape(const char *op, const Tensor *tensor, const int64_t *shape,
                                    int rank) {
    if (tensor_has_shape(tensor, shape, rank))
        return SAMEBITS_OK;
    error_set(op, "%s has shape ", tensor->name);
    error_append_shape(tensor->shape, tensor->rank);
    error_append("; wanted ");
    error_append_shape(shape, rank);
    return SAMEBITS_ERROR_VALUE;
}

SamebitsStatus tensor_require_device(const char *op, const Tensor *tensor, const Tensor *like) {
    DLDevice wanted = device_home(like->device), got = device_home(tensor->device);
    if (got.device_type == wanted.device_type && got.device_id == wanted.device_id)
        return SAMEBITS_OK;
    error_set(op, "%s is on ", tensor->name);
    error_append_device(tensor->device);
    error_append("; wanted the device of %s, ", like->name);
    error_append_device(like->device);
    return SAMEBITS_ERROR_VALUE;
}
