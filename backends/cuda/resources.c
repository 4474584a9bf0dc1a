#include "backends/cuda/resources.h"

#include "backends/cuda/tuning.h"

#include <dlfcn.h>

#define FOLD(kind, file, bytes, pair, heavy, sliced, families)                                     \
    extern const unsigned char samebits_fatbin_##file##_##bytes##_##pair[],                        \
        samebits_fatbin_slicing_##file##_##bytes##_##pair[];
#include "ops/reduction/folds.def"
#undef FOLD
extern const unsigned char samebits_fatbin_elementwise_1[], samebits_fatbin_elementwise_2[],
    samebits_fatbin_elementwise_4[], samebits_fatbin_elementwise_8[], samebits_fatbin_sort[],
    samebits_fatbin_accumulation[];
#define OP(op, ...) extern const unsigned char samebits_fatbin_function_##op[];
#include "ops/function/rows.def"
#undef OP
#define PRODUCT_MODULE(name) extern const unsigned char samebits_fatbin_product_##name[];
#include "backends/cuda/product/modules.def"
#undef PRODUCT_MODULE
#define OP(op, ...) extern const unsigned char samebits_fatbin_normalisation_##op[];
#include "ops/normalisation/rows.def"
#undef OP

static const unsigned char *const fatbins[MODULE_COUNT] = {
#define FOLD(kind, file, bytes, pair, heavy, sliced, families)                                     \
    samebits_fatbin_##file##_##bytes##_##pair,
#include "ops/reduction/folds.def"
#undef FOLD
    samebits_fatbin_elementwise_1, samebits_fatbin_elementwise_2,
    samebits_fatbin_elementwise_4, samebits_fatbin_elementwise_8,
#define OP(op, ...) samebits_fatbin_function_##op,
#include "ops/function/rows.def"
#undef OP
#define PRODUCT_MODULE(name) samebits_fatbin_product_##name,
#include "backends/cuda/product/modules.def"
#undef PRODUCT_MODULE
#define OP(op, ...) samebits_fatbin_normalisation_##op,
#include "ops/normalisation/rows.def"
#undef OP
#define FOLD(kind, file, bytes, pair, heavy, sliced, families)                                     \
    IF_SLICED(sliced, samebits_fatbin_slicing_##file##_##bytes##_##pair),
#include "ops/reduction/folds.def"
#undef FOLD
    samebits_fatbin_sort,          samebits_fatbin_accumulation,
};

static const char *const kernel_names[GPU_KERNEL_COUNT] = {
    [FOLD_ROWS] = "fold_rows",
    [FOLD_SHORT_ROWS] = "fold_short_rows",
    [FOLD_COLUMNS] = "fold_columns",
    [FOLD_SHORT_COLUMNS] = "fold_short_columns",
    [MERGE_PARTS] = "merge_parts",
    [SETTLE_PARTS] = "settle_parts",
    [ADD_PIECES] = "add_pieces",
    [TIDY_STATES] = "tidy_states",
    [MERGE_STATES] = "merge_states",
    [FINISH_STATES] = "finish_states",
    [MAP] = "map",
    [MAP_STAGED] = "map_staged",
    [MULTIPLY_SMALL] = "multiply_small",
    [MULTIPLY_FEW_LINES] = "multiply_few_lines",
    [MULTIPLY_TILES] = "multiply_tiles",
    [MULTIPLY_PAIRS] = "multiply_pairs",
    [MERGE_PRODUCT_PARTS] = "merge_product_parts",
    [SURVEY_LINES] = "survey_lines",
    [SPLIT_LINES] = "split_lines",
    [MULTIPLY_RESIDUES] = "multiply_residues",
    [REBUILD_RESULTS] = "rebuild_results",
    [NORMALISE] = "normalise",
    [CLEAR_WORKSPACE] = "clear_workspace",
    [COUNT_MEMBERS] = "count_members",
    [RESERVE_PLACES] = "reserve_places",
    [PLACE_MEMBERS] = "place_members",
    [GROW_LEAVES] = "grow_leaves",
    [GROW_TOTALS] = "grow_totals",
    [GROW_GROUP_LEAVES] = "grow_group_leaves",
    [WRITE_GROUPS] = "write_groups",
    [WRITE_GROUP_ROWS] = "write_group_rows",
    [SKETCH_SHORT_WINDOWS] = "sketch_short_windows",
    [SKETCH_RUNNING] = "sketch_running",
    [SKETCH_WINDOWS] = "sketch_windows",
    [WRITE_RUNNING] = "write_running",
    [WRITE_WINDOWS] = "write_windows",
    [WRITE_SHORT_WINDOWS] = "write_short_windows",
    [GROW_STATES] = "grow_states",
    [SETTLE_PIECES] = "settle_pieces",
    [ADD_TO_LEVELS] = "add_to_levels"};

static _Atomic CUcontext contexts[MAX_GPUS];
static _Atomic CUmemoryPool pools[MAX_GPUS];
static _Atomic CUlibrary libraries[MODULE_COUNT];
static _Atomic CUkernel kernels[MODULE_COUNT][GPU_KERNEL_COUNT];

/* Retained for good: releasing the last reference would destroy the work we enqueue. */
CUresult cuda_primary_context(int ordinal, CUdevice device, CUcontext *context) {
    *context = contexts[ordinal];
    if (*context)
        return CUDA_SUCCESS;
    CUresult result = cuda_driver()->cuDevicePrimaryCtxRetain(context, device);
    if (result == CUDA_SUCCESS)
        contexts[ordinal] = *context;
    return result;
}

CUresult cuda_pool(int ordinal, CUmemoryPool *pool) {
    *pool = pools[ordinal];
    if (*pool)
        return CUDA_SUCCESS;
    const Driver *driver = cuda_driver();
    CUmemPoolProps properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = ordinal}};
    cuuint64_t kept_bytes = POOL_KEPT_BYTES;
    CUmemoryPool made;
    CUDA_TRY(driver->cuMemPoolCreate(&made, &properties));
    CUresult result =
        driver->cuMemPoolSetAttribute(made, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept_bytes);
    if (result == CUDA_SUCCESS && atomic_compare_exchange_strong(&pools[ordinal], pool, made))
        *pool = made;
    else
        (void)driver->cuMemPoolDestroy(made);
    return result;
}

/* Streams and graphs may hold our kernels for any time, so nothing here can be given back on
 * dlclose. Staying loaded lets the next dlopen use it all again, where it would leak. */
static void stay_loaded(void) {
    Dl_info self;
    if (dladdr(fatbins, &self))
        (void)dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

static CUresult load_library(int module, CUlibrary *library) {
    *library = libraries[module];
    if (*library)
        return CUDA_SUCCESS;
    const Driver *driver = cuda_driver();
    CUlibrary made;
    CUDA_TRY(driver->cuLibraryLoadData(&made, fatbins[module], NULL, NULL, 0, NULL, NULL, 0));
    stay_loaded();
    if (atomic_compare_exchange_strong(&libraries[module], library, made))
        *library = made;
    else
        (void)driver->cuLibraryUnload(made);
    return CUDA_SUCCESS;
}

CUresult cuda_kernel(int module, GpuKernel which, CUkernel *kernel) {
    *kernel = kernels[module][which];
    if (*kernel)
        return CUDA_SUCCESS;
    CUlibrary library;
    CUDA_TRY(load_library(module, &library));
    CUDA_TRY(cuda_driver()->cuLibraryGetKernel(kernel, library, kernel_names[which]));
    kernels[module][which] = *kernel;
    return CUDA_SUCCESS;
}

CUresult cuda_load_module(int module) {
    for (GpuKernel which = 0; which < GPU_KERNEL_COUNT; which++) {
        CUkernel kernel;
        CUfunction function;
        CUresult result = cuda_kernel(module, which, &kernel);
        if (result == CUDA_ERROR_NOT_FOUND) /* no module has every kernel */
            continue;
        CUDA_TRY(result);
        CUDA_TRY(cuda_driver()->cuKernelGetFunction(&function, kernel));
    }
    return CUDA_SUCCESS;
}
