/* One Python argument, read into a packed value of the library. */
#ifndef SAMEBITS_PYTHON_OPERAND_H
#define SAMEBITS_PYTHON_OPERAND_H

#include <Python.h>
#include <samebits/samebits.h>
#include <stdbool.h>

typedef enum Reading {
    READ_FAILED = -1, /* an exception is set */
    READ_DECLINED,    /* the object is not for this reader; no exception is set */
    READ_DONE
} Reading;

/* What a packed value points to. The shape and strides are copies, since another thread may
 * reshape the array while the GIL is released. */
typedef struct Operand {
    PyObject *owner; /* NULL, or a reference that keeps the data alive */
    DLManagedTensorVersioned versioned;
    int64_t shape[SAMEBITS_MAX_RANK];
    int64_t strides[SAMEBITS_MAX_RANK];
} Operand;

/* Copies `tensor` into the operand, and points `value` at the copy. */
Reading operand_set_tensor(Operand *operand, const DLTensor *tensor, bool read_only,
                           SamebitsValue *value);

/* The same for a tensor whose shape and strides already lie in the operand. */
static inline Reading operand_keep_tensor(Operand *operand, DLTensor tensor, bool read_only,
                                          SamebitsValue *value) {
    operand->versioned = (DLManagedTensorVersioned){
        .version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION},
        .flags = read_only ? DLPACK_FLAG_BITMASK_READ_ONLY : 0,
        .dl_tensor = tensor,
    };
    *value = (SamebitsValue){SAMEBITS_VALUE_VERSIONED_TENSOR, .as.versioned = &operand->versioned};
    return READ_DONE;
}

/* For new memory with the shape and type in `needs`, which must last as long as the operand. */
static inline Reading operand_set_compact(Operand *operand, const SamebitsNeeds *needs, void *data,
                                          DLDevice device, SamebitsValue *value) {
    DLTensor tensor = {data, device, needs->rank, needs->dtype, (int64_t *)needs->shape, NULL, 0};
    return operand_keep_tensor(operand, tensor, false, value);
}

/* Sets an axis from a stride in bytes. False if that splits elements, which DLPack cannot say. */
static inline bool operand_set_axis(Operand *operand, int axis, int64_t extent, int64_t stride,
                                    DLDataType dtype) {
    /* Sizes are powers of two, and a division would be a large part of a small call. */
    int bytes = dtype.bits / 8;
    operand->shape[axis] = extent;
    operand->strides[axis] = stride >> __builtin_ctz((unsigned)bytes);
    return extent <= 1 || (stride & (bytes - 1)) == 0;
}

/* Reads None, a bool, an int, a float or a str. */
Reading operand_read_plain(PyObject *object, Operand *operand, SamebitsValue *value);

/* Reads None, an integer or a sequence of integers. Never declines. The names are for a refusal. */
Reading operand_read_integers(const char *op, const char *name, PyObject *object, Operand *operand,
                              SamebitsValue *value);

/* Reads a DLPack capsule and leaves it unconsumed, so that its own destructor frees the tensor. */
Reading operand_read_capsule(PyObject *object, Operand *operand, SamebitsValue *value);

/* Replaces the tensor's strides by a tuple of them, counted in elements. */
Reading operand_set_strides(Operand *operand, PyObject *strides);

#endif
