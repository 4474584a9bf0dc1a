#include "backends/cuda/driver.h"

#include "backends/cuda/architectures.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static Driver driver;

#define EXPLAIN(...) (void)snprintf(driver.detail, sizeof driver.detail, __VA_ARGS__)

const char *cuda_error_text(CUresult result) {
    /* We always call cuInit first, so only a fork can have undone it. */
    if (result == CUDA_ERROR_NOT_INITIALIZED)
        return "this process was forked after its parent had started CUDA, which listing the "
               "devices does too; fork earlier, or start the process with spawn";
    const char *text = NULL;
    return driver.cuGetErrorString(result, &text) == CUDA_SUCCESS && text ? text : "unknown error";
}

/* Machine code from any toolkit of one major version runs on any driver of that version or later.
 */
static bool is_recent(void *library) {
    __typeof__(cuDriverGetVersion) *get_version = dlsym(library, "cuDriverGetVersion");
    int version = 0;
    if (get_version && get_version(&version) == CUDA_SUCCESS &&
        version / 1000 >= CUDA_VERSION / 1000) {
        driver.version = version;
        return true;
    }
    EXPLAIN("the driver is for CUDA %d.%d; this build needs one for %d.0 or later", version / 1000,
            version % 1000 / 10, CUDA_VERSION / 1000);
    return false;
}

static bool find_functions(void *library) {
#define TEXT(name) #name
#define DRIVER_SYMBOL(name) {TEXT(name), &driver.name},
    const struct {
        const char *name;
        void *member;
    } symbols[] = {DRIVER_FUNCTIONS(DRIVER_SYMBOL)};
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++) {
        void *function = dlsym(library, symbols[i].name);
        if (!function) {
            EXPLAIN("the driver lacks %s", symbols[i].name);
            return false;
        }
        memcpy(symbols[i].member, &function, sizeof function);
    }
    return true;
}

enum { NAME_SIZE = 96 };

static CUresult inspect_gpu(int ordinal, Gpu *gpu, char name[NAME_SIZE]) {
    CUdevice device;
    int major, minor, pools;
    CUDA_TRY(driver.cuDeviceGet(&device, ordinal));
    CUDA_TRY(driver.cuDeviceGetName(name, NAME_SIZE, device));
    CUDA_TRY(
        driver.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
    CUDA_TRY(
        driver.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
    CUDA_TRY(driver.cuDeviceGetAttribute(&gpu->multiprocessors,
                                         CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device));
    CUDA_TRY(
        driver.cuDeviceGetAttribute(&pools, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, device));
    CUDA_TRY(driver.cuDeviceGetAttribute(
        &gpu->most_shared_bytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, device));
    gpu->capability = 10 * major + minor;
    int architecture = architecture_for(gpu->capability, driver.version);
    gpu->has_kernels = architecture != 0;
    gpu->has_sm90 = architecture >= 90;
    gpu->has_pools = pools;
    return CUDA_SUCCESS;
}

/* The count stays 0 unless some GPU can run the kernels. Then it covers them all, since they keep
 * their numbers. */
static CUresult list_gpus(void) {
    int count = 0;
    CUDA_TRY(driver.cuInit(0));
    CUDA_TRY(driver.cuDeviceGetCount(&count));
    count = count < MAX_GPUS ? count : MAX_GPUS;
    if (count == 0)
        EXPLAIN("no usable GPU: the driver found none");
    bool any_has_kernels = false;
    for (int ordinal = 0; ordinal < count; ordinal++) {
        Gpu *gpu = &driver.gpus[ordinal];
        char name[NAME_SIZE], fault[EXPLANATION_SIZE] = "";
        CUDA_TRY(inspect_gpu(ordinal, gpu, name));
        if (!gpu->has_kernels)
            architecture_explain(gpu->capability, driver.version, fault);
        any_has_kernels |= gpu->has_kernels;
        size_t used = strlen(driver.detail);
        (void)snprintf(driver.detail + used, sizeof driver.detail - used, "%s%s%s%s",
                       ordinal ? ", " : "", name, *fault ? " " : "", fault);
    }
    if (count > 0 && !KERNELS_ARE_OPTIMISED) {
        size_t used = strlen(driver.detail);
        (void)snprintf(
            driver.detail + used, sizeof driver.detail - used,
            "; this build's kernels are slow, as it was made quickly on a machine without a GPU");
    }
    driver.device_count = any_has_kernels ? count : 0;
    return CUDA_SUCCESS;
}

static void open_driver(void) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        EXPLAIN("no NVIDIA driver: %s", dlerror());
        return;
    }
    if (!is_recent(library) || !find_functions(library))
        return;
    CUresult result = list_gpus();
    if (result != CUDA_SUCCESS)
        EXPLAIN("no usable GPU: %s", cuda_error_text(result));
}

const Driver *cuda_driver(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_driver);
    return &driver;
}
