/* How a mutant reads and writes the float32 matrices of a call. */
#ifndef SAMEBITS_TESTS_MUTANT_MATRIX_H
#define SAMEBITS_TESTS_MUTANT_MATRIX_H

#include "mutant.h"

static inline bool is_float32(const DLTensor *tensor) {
    return tensor->dtype.code == kDLFloat && tensor->dtype.bits == 32;
}

static inline bool is_matrix(const DLTensor *tensor) {
    return is_float32(tensor) && tensor->ndim == 2;
}

/* The tensor is broadcast to a matrix. */
static inline unsigned char *place(const DLTensor *tensor, int64_t row, int64_t column) {
    int64_t offset = 0, compact = 1;
    for (int axis = tensor->ndim - 1; axis >= 0; axis--) {
        const int64_t index = axis == tensor->ndim - 1 ? column : row;
        if (tensor->shape[axis] > 1)
            offset += index * (tensor->strides ? tensor->strides[axis] : compact);
        compact *= tensor->shape[axis];
    }
    return (unsigned char *)tensor->data + tensor->byte_offset + (offset * 4);
}

static inline float load(const DLTensor *tensor, int64_t row, int64_t column) {
    float value = 0;
    memcpy(&value, place(tensor, row, column), 4);
    return value;
}

static inline bool is_for_scalar(const SamebitsContext *context) {
    return context && context->isa && strcmp(context->isa, "scalar") == 0;
}

#endif
