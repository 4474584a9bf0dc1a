/* How the addresses in a prepared job's plan follow from those of its call's tensors. */
#ifndef SAMEBITS_RUNTIME_REMEMBERED_TIES_H
#define SAMEBITS_RUNTIME_REMEMBERED_TIES_H

#include "runtime/arguments/tensor.h"
#include "runtime/plan.h"

typedef struct Tie {
    char **address; /* in the plan */
    const Tensor *tensor;
    int64_t offset; /* in bytes, from the tensor's data */
} Tie;

typedef struct Ties {
    int count;
    Tie of[MAX_OPERANDS];
} Ties;

/* Points the plan at where the tensors now lie. */
static inline void ties_follow(const Ties *ties) {
    for (const Tie *tie = ties->of; tie < ties->of + ties->count; tie++)
        *tie->address = tie->tensor->data + tie->offset;
}

#endif
