#include "runtime/remembered/outline.h"

#include <string.h>

static bool is_tensor(int32_t type) {
    return type == SAMEBITS_VALUE_TENSOR || type == SAMEBITS_VALUE_VERSIONED_TENSOR;
}

static bool is_number(int32_t type) {
    return type == SAMEBITS_VALUE_INT || type == SAMEBITS_VALUE_BOOL ||
           type == SAMEBITS_VALUE_FLOAT;
}

/* NULL if the pointer is, or if the tensor has another DLPack's layout. */
static const DLTensor *readable_tensor(const SamebitsValue *value) {
    bool is_readable =
        value->as.tensor && (value->type == SAMEBITS_VALUE_TENSOR ||
                             value->as.versioned->version.major == DLPACK_MAJOR_VERSION);
    return is_readable ? value_tensor(value) : NULL;
}

static uint32_t dtype_bits(const DLTensor *tensor) {
    uint32_t bits;
    memcpy(&bits, &tensor->dtype, sizeof bits);
    return bits;
}

static uint64_t mixed(uint64_t digest, int64_t word) { return digest * 33 + (uint64_t)word; }

uint32_t outline_digest(const Request *request) {
    const char *isa = request->context->isa;
    if (request->count < 0 || request->count > MAX_ARGUMENTS ||
        (isa && strlen(isa) >= sizeof((Outline *)NULL)->isa))
        return 0;
    uint64_t digest = mixed((uintptr_t)request->op, request->context->threads);
    for (int i = 0; i < request->count; i++) {
        const SamebitsValue *value = &request->arguments[i];
        if (value->type == SAMEBITS_VALUE_NONE)
            continue;
        if (is_number(value->type)) {
            digest = mixed(digest + (unsigned)i, value->as.integer);
            continue;
        }
        const DLTensor *tensor = is_tensor(value->type) ? readable_tensor(value) : NULL;
        if (!tensor || tensor->ndim < 0 || tensor->ndim > MAX_OUTLINE_RANK ||
            (tensor->ndim > 0 && !tensor->shape))
            return 0;
        digest = mixed(digest, dtype_bits(tensor));
        for (int axis = 0; axis < tensor->ndim; axis++)
            digest = mixed(mixed(digest, tensor->shape[axis]),
                           tensor->strides ? tensor->strides[axis] : 0);
    }
    return (uint32_t)(digest * UINT64_C(0x9e3779b97f4a7c15) >> 32) | 1;
}

static void copy_tensor(TensorOutline *copy, SamebitsValue *value) {
    const DLTensor *given = value_tensor(value);
    DLTensor *tensor = &copy->versioned.dl_tensor;
    *tensor = *given;
    tensor->shape = copy->shape;
    tensor->strides = given->strides ? copy->strides : NULL;
    for (int axis = 0; axis < given->ndim; axis++) {
        copy->shape[axis] = given->shape[axis];
        copy->strides[axis] = given->strides ? given->strides[axis] : 0;
    }
    copy->element_bytes = 0;
    if (value->type == SAMEBITS_VALUE_TENSOR) {
        value->as.tensor = tensor;
        return;
    }
    copy->versioned.version = value->as.versioned->version;
    copy->versioned.flags = value->as.versioned->flags;
    value->as.versioned = &copy->versioned;
}

void outline_copy(Outline *outline, const Request *request) {
    const char *isa = request->context->isa;
    outline->op = request->op;
    outline->count = request->count;
    outline->threads = request->context->threads;
    outline->has_isa = isa != NULL;
    if (isa)
        memcpy(outline->isa, isa, strlen(isa) + 1);
    for (int i = 0; i < request->count; i++) {
        outline->arguments[i] = request->arguments[i];
        if (is_tensor(outline->arguments[i].type))
            copy_tensor(&outline->tensors[i], &outline->arguments[i]);
    }
}

bool outline_keep_elements(Outline *outline, int argument) {
    TensorOutline *copy = &outline->tensors[argument];
    const DLTensor *tensor = &copy->versioned.dl_tensor;
    int64_t count = tensor->ndim ? copy->shape[0] : 1, bytes = count * (tensor->dtype.bits / 8);
    if (tensor->ndim > 1 || bytes > MAX_OUTLINE_BYTES ||
        (count > 1 && tensor->strides && tensor->strides[0] != 1))
        return false;
    copy->element_bytes = (size_t)bytes;
    if (bytes > 0)
        memcpy(copy->elements, (const char *)tensor->data + tensor->byte_offset, (size_t)bytes);
    return true;
}

/* With another byte_offset, the addresses might overflow. Binding refuses that. */
static bool elements_match(const TensorOutline *copy, const DLTensor *given) {
    uintptr_t end;
    return given->data && given->byte_offset == copy->versioned.dl_tensor.byte_offset &&
           !__builtin_add_overflow((uintptr_t)given->data, given->byte_offset + copy->element_bytes,
                                   &end) &&
           memcmp((const char *)given->data + given->byte_offset, copy->elements,
                  copy->element_bytes) == 0;
}

static bool tensor_matches(const TensorOutline *copy, const SamebitsValue *value) {
    const DLTensor *given = readable_tensor(value), *kept = &copy->versioned.dl_tensor;
    if (!given || given->ndim != kept->ndim || dtype_bits(given) != dtype_bits(kept) ||
        memcmp(&given->device, &kept->device, sizeof kept->device) != 0 ||
        !given->strides != !kept->strides || (given->ndim > 0 && !given->shape))
        return false;
    if (value->type == SAMEBITS_VALUE_VERSIONED_TENSOR &&
        value->as.versioned->flags != copy->versioned.flags)
        return false;
    for (int axis = 0; axis < given->ndim; axis++)
        if (given->shape[axis] != copy->shape[axis] ||
            (given->strides && given->strides[axis] != copy->strides[axis]))
            return false;
    return copy->element_bytes == 0 || elements_match(copy, given);
}

bool outline_matches(const Outline *outline, const Request *request) {
    const char *isa = request->context->isa;
    if (outline->op != request->op || outline->count != request->count ||
        outline->threads != request->context->threads || outline->has_isa != (isa != NULL))
        return false;
    for (int i = 0; i < outline->count; i++) {
        const SamebitsValue *given = &request->arguments[i], *kept = &outline->arguments[i];
        if (given->type != kept->type)
            return false;
        if (kept->type == SAMEBITS_VALUE_NONE)
            continue;
        if (is_tensor(kept->type) ? !tensor_matches(&outline->tensors[i], given)
                                  : given->as.integer != kept->as.integer)
            return false;
    }
    return !isa || strcmp(isa, outline->isa) == 0;
}
