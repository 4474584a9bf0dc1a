/* What every custom op needs of ONNX Runtime: its tensors, attributes, errors and threads. */
#ifndef SAMEBITS_BINDINGS_ONNXRUNTIME_HOST_H
#define SAMEBITS_BINDINGS_ONNXRUNTIME_HOST_H

#include <onnxruntime_c_api.h>
#include <samebits/samebits.h>

#include <stdbool.h>
#include <string.h>

#define TRY(call)                                                                                  \
    do {                                                                                           \
        OrtStatus *status_ = (call);                                                               \
        if (status_)                                                                               \
            return status_;                                                                        \
    } while (0)

enum { MAX_ARGUMENTS = 16, ELEMENT_TYPE_COUNT = 13 };

typedef struct Host {
    const OrtApi *api;
    const char *name; /* with which each refusal starts */
} Host;

typedef struct ElementType {
    const char *name;
    ONNXTensorElementDataType onnx;
    DLDataType dlpack;
    const char *lowest, *highest;
} ElementType;

extern const ElementType element_types[ELEMENT_TYPE_COUNT];

/* A compact tensor. It points into itself, so it is never copied. */
typedef struct Operand {
    const ElementType *type; /* NULL for an input that was left out */
    DLTensor tensor;
    int64_t shape[SAMEBITS_MAX_RANK];
} Operand;

static inline size_t element_bytes(const Operand *x) { return x->tensor.dtype.bits / 8; }

static inline bool is_int64(const Operand *x) {
    return x->type->onnx == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64;
}

/* The product of the extents from `axis` on. It wraps only if the tensor is empty. */
static inline int64_t elements_from(const Operand *x, int32_t axis) {
    uint64_t count = 1;
    for (; axis < x->tensor.ndim; axis++)
        count *= (uint64_t)x->shape[axis];
    return (int64_t)count;
}

/* Each usual size has a branch, in which the copy is one instruction and not a call. */
static inline void copy_bytes(void *to, const void *from, size_t bytes) {
    if (bytes == 4)
        memcpy(to, from, 4);
    else if (bytes == 2)
        memcpy(to, from, 2);
    else if (bytes == 8)
        memcpy(to, from, 8);
    else
        memcpy(to, from, bytes);
}

__attribute__((format(printf, 2, 3), returns_nonnull)) OrtStatus *refuse(const Host *host,
                                                                         const char *format, ...);
OrtStatus *translate_status(const OrtApi *api, SamebitsStatus status);

int64_t integer_attribute(const OrtApi *api, const OrtKernelInfo *info, const char *name,
                          int64_t otherwise);
OrtStatus *read_input(const Host *host, const OrtKernelContext *context, size_t index,
                      Operand *operand);
/* Allocates the node's one output, whose type the host has already settled. */
OrtStatus *make_output(const Host *host, OrtKernelContext *context, const int64_t *shape,
                       int32_t rank, Operand *output);

SamebitsValue tensor_value(const Operand *operand);
/* The option `initial`. Where the library refuses an empty slice, ONNX gives the op's identity. */
SamebitsValue initial_value(const SamebitsRow *row, const ElementType *type);

/* samebits_call, on the host's threads. */
OrtStatus *call_library(const Host *host, const OrtKernelContext *context, const SamebitsOp *op,
                        const SamebitsValue *values, int count);
/* The same, into the node's output. `values` has the inputs and options, and room for one more. */
OrtStatus *call_into_output(const Host *host, OrtKernelContext *context, const SamebitsOp *op,
                            SamebitsValue *values, int count);

#endif
