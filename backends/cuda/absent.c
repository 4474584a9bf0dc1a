/* The CUDA back end of a build without the toolkit: it has no kernels, and says why. */
#include "backends/cuda/cuda.h"

#include "runtime/registry.h"

static const SamebitsBackend *describe(const Backend *backend) {
    (void)backend;
    static const SamebitsBackend description = {
        .size = sizeof description,
        .name = "cuda",
        .device = "cuda",
        .detail = "this is a CPU-only build, made with CUDA off or without its Toolkit",
        .is_default = 1};
    return &description;
}

void cuda_register(void) {
    static const Backend backend = {"cuda", kDLCUDA, true, describe, NULL};
    (void)registry_add_backend(&backend);
}
