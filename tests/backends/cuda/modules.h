/* What the kernels in each embedded fatbin were compiled for. */
#ifndef TESTS_BACKENDS_CUDA_MODULES_H
#define TESTS_BACKENDS_CUDA_MODULES_H

#include "ops/rule.h"

typedef struct FoldModule {
    bool rounds;
    int total_bytes, slices_per_thread, brief_slices;
    int64_t max_steps;
} FoldModule;

/* False unless the fatbin is that of a fold which accepts the rule. */
bool find_fold_module(const void *fatbin, const Rule *rule, FoldModule *module);

/* The element size of an elementwise fatbin, or 0 for any other. */
int elementwise_module_bytes(const void *fatbin);

#endif
