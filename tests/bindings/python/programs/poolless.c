/* Stands before the real CUDA driver, to which it is linked, and denies that it has memory pools,
 * as some virtual GPUs do. */
#include <dlfcn.h>

enum { NOT_SUPPORTED = 801, MEMORY_POOLS_SUPPORTED = 115 };

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    __typeof__(&cuDeviceGetAttribute) real = dlsym(dlopen("libcuda.so.1", RTLD_NOW), __func__);
    *value = 0;
    return attribute == MEMORY_POOLS_SUPPORTED ? 0 : real(value, attribute, device);
}

int cuMemPoolCreate(void) { return NOT_SUPPORTED; }
