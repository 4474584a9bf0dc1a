/* What DLPack's device types are called, and what their `data` is. */
#ifndef SAMEBITS_RUNTIME_ARGUMENTS_DEVICE_NAME_H
#define SAMEBITS_RUNTIME_ARGUMENTS_DEVICE_NAME_H

#include "samebits/samebits.h"

#include <stdbool.h>

/* NULL for one that has no name here. */
static inline const char *device_type_name(DLDeviceType type) {
    static const char *const names[] = {
        [kDLCPU] = "cpu",       [kDLCUDA] = "cuda",          [kDLCUDAHost] = "cuda_host",
        [kDLOpenCL] = "opencl", [kDLVulkan] = "vulkan",      [kDLMetal] = "metal",
        [kDLROCM] = "rocm",     [kDLROCMHost] = "rocm_host", [kDLCUDAManaged] = "cuda_managed",
        [kDLOneAPI] = "oneapi", [kDLWebGPU] = "webgpu",      [kDLHexagon] = "hexagon"};
    return (unsigned)type < sizeof names / sizeof *names ? names[type] : NULL;
}

/* Whether `data` is a buffer's handle, such as a cl_mem, and no address to compute with. */
static inline bool device_has_handles(DLDeviceType type) {
    return type == kDLOpenCL || type == kDLVulkan || type == kDLMetal || type == kDLWebGPU;
}

#endif
