/* Whether tensors share bytes. Views that merely interleave do not. */
#ifndef SAMEBITS_RUNTIME_ARGUMENTS_OVERLAP_H
#define SAMEBITS_RUNTIME_ARGUMENTS_OVERLAP_H

#include "runtime/arguments/tensor.h"

/* The question is NP-hard, so the search gives up on strides that slicing does not produce. */
typedef enum Overlap { OVERLAP_NO, OVERLAP_YES, OVERLAP_UNKNOWN } Overlap;

Overlap overlap_between(const Tensor *a, const Tensor *b);
Overlap overlap_within(const Tensor *tensor);

/* Whether any of those bytes lies between the tensor's first and last. */
bool overlap_of_span(const Tensor *tensor, const void *start, size_t bytes);

#endif
