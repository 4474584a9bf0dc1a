/* The kernels, and the modules in which they are loaded. */
#ifndef SAMEBITS_BACKENDS_CUDA_MODULES_H
#define SAMEBITS_BACKENDS_CUDA_MODULES_H

#include "ops/function/kind.h"
#include "ops/normalisation/normalisation.h"
#include "ops/reduction/build.h"

typedef enum GpuKernel {
    FOLD_ROWS,
    FOLD_SHORT_ROWS,
    FOLD_COLUMNS,
    FOLD_SHORT_COLUMNS,
    MERGE_PARTS,
    SETTLE_PARTS,
    ADD_PIECES,
    TIDY_STATES,
    MERGE_STATES,
    FINISH_STATES,
    MAP,
    MAP_STAGED,
    MULTIPLY_SMALL,
    MULTIPLY_FEW_LINES,
    MULTIPLY_TILES,
    MULTIPLY_PAIRS,
    MERGE_PRODUCT_PARTS,
    SURVEY_LINES,
    SPLIT_LINES,
    MULTIPLY_RESIDUES,
    REBUILD_RESULTS,
    NORMALISE,
    CLEAR_WORKSPACE,
    COUNT_MEMBERS,
    RESERVE_PLACES,
    PLACE_MEMBERS,
    GROW_LEAVES,
    GROW_TOTALS,
    GROW_GROUP_LEAVES,
    WRITE_GROUPS,
    WRITE_GROUP_ROWS,
    SKETCH_SHORT_WINDOWS,
    SKETCH_RUNNING,
    SKETCH_WINDOWS,
    WRITE_RUNNING,
    WRITE_WINDOWS,
    WRITE_SHORT_WINDOWS,
    GROW_STATES,
    SETTLE_PIECES,
    ADD_TO_LEVELS,
    GPU_KERNEL_COUNT
} GpuKernel;

typedef enum ProductModule {
#define PRODUCT_MODULE(name) PRODUCT_##name,
#include "backends/cuda/product/modules.def"
#undef PRODUCT_MODULE
    PRODUCT_MODULE_COUNT
} ProductModule;

/* One for each BuildId, one for the elementwise ops of each element size, and one for each
 * FunctionId, ProductModule and NormId. Then the slicings': one for each BuildId that is sliced,
 * and the sort. The last is that of samebits_accumulate. */
enum {
    FIRST_ELEMENTWISE_MODULE = BUILD_COUNT,
    FIRST_FUNCTION_MODULE = FIRST_ELEMENTWISE_MODULE + 4,
    FIRST_PRODUCT_MODULE = FIRST_FUNCTION_MODULE + FUNCTION_COUNT,
    FIRST_NORM_MODULE = FIRST_PRODUCT_MODULE + PRODUCT_MODULE_COUNT,
    FIRST_SLICING_MODULE = FIRST_NORM_MODULE + NORM_COUNT,
    SORT_MODULE = FIRST_SLICING_MODULE + BUILD_COUNT,
    ACCUMULATION_MODULE,
    MODULE_COUNT
};

#endif
