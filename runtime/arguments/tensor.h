/* A caller's DLPack tensor, checked, in the form that the rest of the library reads. */
#ifndef SAMEBITS_RUNTIME_ARGUMENTS_TENSOR_H
#define SAMEBITS_RUNTIME_ARGUMENTS_TENSOR_H

#include "runtime/numbers/dtype.h"

typedef struct Tensor {
    const char *name;       /* of the argument, for messages */
    const DLTensor *source; /* which it was first read from, unless it is a constant */
    char *data;             /* the first element: byte_offset is included */
    DLDevice device;        /* as the caller gave it */
    Dtype dtype;
    bool read_only;
    bool is_constant; /* a plain number: `data` points to `constant`, whatever the device */
    uint64_t constant;
    int rank;
    const int64_t *shape;
    int64_t count;
    /* The bytes it touches lie in [data + lowest, data + end). */
    int64_t lowest, end;
    /* In bytes. 0 on an axis that has no second element, whatever the caller gave. */
    int64_t strides[SAMEBITS_MAX_RANK];
} Tensor;

bool value_is_tensor(const SamebitsValue *value);

/* For messages: "an integer", "a tensor" and so on. */
const char *value_kind_name(const SamebitsValue *value);

/* Reads `op`'s argument `name`. Without `needs_data`, its data pointer is not judged. */
SamebitsStatus tensor_read(const char *op, const char *name, const SamebitsValue *value,
                           bool needs_data, Tensor *tensor);

/* The part of that which judges the data pointer, for a `source` that is otherwise the tensor's. */
SamebitsStatus tensor_read_data(const char *op, const DLTensor *source, Tensor *tensor);

/* For an argument whose elements are read during the call. */
SamebitsStatus tensor_read_on_cpu(const char *op, const char *name, const SamebitsValue *value,
                                  Tensor *tensor);

/* The same for one of integers. */
SamebitsStatus tensor_read_integers(const char *op, const char *name, const SamebitsValue *value,
                                    Tensor *list);

/* From such a tensor of rank 0 or 1. INT64_MAX stands for any higher value. */
int64_t tensor_integer_at(const Tensor *list, int64_t index);

SamebitsStatus tensor_require_cpu(const char *op, const Tensor *tensor);
SamebitsStatus tensor_require_device(const char *op, const Tensor *tensor, const Tensor *like);
SamebitsStatus tensor_require_shape(const char *op, const Tensor *tensor, const int64_t *shape,
                                    int rank);

static inline bool tensor_has_shape(const Tensor *tensor, const int64_t *shape, int rank) {
    bool same = tensor->rank == rank;
    for (int axis = 0; same && axis < rank; axis++)
        same = tensor->shape[axis] == shape[axis];
    return same;
}

/* The stride of `tensor`, broadcast to `rank` axes, on one of those. */
static inline int64_t broadcast_stride(const Tensor *tensor, int rank, int axis) {
    axis -= rank - tensor->rank;
    return axis >= 0 ? tensor->strides[axis] : 0;
}

/* The device whose kernels reduce this memory: the CPU for pinned memory, CUDA for managed. */
DLDevice device_home(DLDevice device);

static inline bool tensor_is_on_cpu(const Tensor *tensor) {
    return device_home(tensor->device).device_type == kDLCPU;
}

void error_append_device(DLDevice device);

#endif
