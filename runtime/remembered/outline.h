/* An outline is a copy of all that binding and planning read of a call. Two calls with one outline
 * differ only in where their operands lie, and in what those hold. */
#ifndef SAMEBITS_RUNTIME_REMEMBERED_OUTLINE_H
#define SAMEBITS_RUNTIME_REMEMBERED_OUTLINE_H

#include "runtime/registry.h"

enum {
    MAX_ARGUMENTS = MAX_INPUTS + MAX_OPTIONS + MAX_OUTPUTS,
    MAX_OUTLINE_RANK = 8,
    MAX_OUTLINE_BYTES = 64 /* of the elements of a tensor that binding reads */
};

/* What samebits_call was given. No pointer is NULL. */
typedef struct Request {
    const SamebitsOp *op;
    const SamebitsContext *context; /* of this release's size, or more */
    const SamebitsValue *arguments;
    int32_t count;
} Request;

typedef struct TensorOutline {
    DLManagedTensorVersioned versioned; /* its shape and strides are those below */
    size_t element_bytes;               /* how many of `elements` count; 0 for an operand */
    int64_t shape[MAX_OUTLINE_RANK], strides[MAX_OUTLINE_RANK];
    char elements[MAX_OUTLINE_BYTES];
} TensorOutline;

typedef struct Outline {
    const SamebitsOp *op; /* NULL matches no request */
    int32_t count;
    bool has_isa;
    int64_t threads;
    SamebitsValue arguments[MAX_ARGUMENTS]; /* each tensor is the one at its place in `tensors` */
    TensorOutline tensors[MAX_ARGUMENTS];
    char isa[16];
} Outline;

/* For a value that is a tensor, and not a null pointer. */
static inline const DLTensor *value_tensor(const SamebitsValue *value) {
    return value->type == SAMEBITS_VALUE_TENSOR ? value->as.tensor
                                                : &value->as.versioned->dl_tensor;
}

/* A number that is the same for requests with one outline. It is 0 for a request that can have
 * none: one with text, a slicing, too many axes, or a tensor that is not safe to copy. */
uint32_t outline_digest(const Request *request);

/* For a request whose digest is not 0. Its copy of the arguments can be bound in their place. */
void outline_copy(Outline *outline, const Request *request);

/* Makes the elements of that argument part of the outline, once binding has accepted it: it is a
 * list of axes or a number, and not an operand. False if they have gaps or do not fit. */
bool outline_keep_elements(Outline *outline, int argument);

/* Takes any request. It reads nothing that binding the request would not. */
bool outline_matches(const Outline *outline, const Request *request);

#endif
