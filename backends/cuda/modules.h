/* The kernels, and the modules in which they are loaded. */
#ifndef SAMEBITS_BACKENDS_CUDA_MODULES_H
#define SAMEBITS_BACKENDS_CUDA_MODULES_H

#include "ops/function/kind.h"
#include "ops/reduction/build.h"

typedef enum GpuKernel {
    FOLD_ROWS,
    FOLD_SHORT_ROWS,
    FOLD_COLUMNS,
    MERGE_PARTS,
    SETTLE_PARTS,
    ADD_PIECES,
    TIDY_STATES,
    MERGE_STATES,
    FINISH_STATES,
    MAP,
    GPU_KERNEL_COUNT
} GpuKernel;

/* One for each BuildId, one for the elementwise ops of each element size, and one for each
 * FunctionId. */
enum {
    FIRST_ELEMENTWISE_MODULE = BUILD_COUNT,
    FIRST_FUNCTION_MODULE = FIRST_ELEMENTWISE_MODULE + 4,
    MODULE_COUNT = FIRST_FUNCTION_MODULE + FUNCTION_COUNT
};

#endif
