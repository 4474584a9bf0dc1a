/* Whether tensors share bytes. Views that merely interleave do not. */
#ifndef SAMEBITS_RUNTIME_ARGUMENTS_OVERLAP_H
#define SAMEBITS_RUNTIME_ARGUMENTS_OVERLAP_H

#include "runtime/arguments/tensor.h"

/* The question is NP-hard, so the search gives up on strides that slicing does not produce. */
typedef enum Overlap { OVERLAP_NO, OVERLAP_YES, OVERLAP_UNKNOWN } Overlap;

/* For an offset from `lowest` to `end`. tensor_read has checked that those do not overflow. */
static inline uintptr_t tensor_address(const Tensor *tensor, int64_t offset) {
    return (uintptr_t)tensor->data + (uintptr_t)offset;
}

/* For tensors that are not empty, neither of which ends before the other starts. */
Overlap overlap_in_shared_span(const Tensor *a, const Tensor *b);

static inline Overlap overlap_between(const Tensor *a, const Tensor *b) {
    bool is_apart = tensor_address(a, a->end) <= tensor_address(b, b->lowest) ||
                    tensor_address(b, b->end) <= tensor_address(a, a->lowest) || a->count == 0 ||
                    b->count == 0;
    return is_apart ? OVERLAP_NO : overlap_in_shared_span(a, b);
}

Overlap overlap_within(const Tensor *tensor);

/* Whether any of those bytes lies between the tensor's first and last. */
bool overlap_of_span(const Tensor *tensor, const void *start, size_t bytes);

#endif
