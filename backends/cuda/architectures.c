#include "backends/cuda/architectures.h"

#include <cuda.h>
#include <stdio.h>

Architectures cuda_architectures = {{MACHINE_CODE_ARCHITECTURES 0}, PTX_ARCHITECTURE};

/* Machine code runs on GPUs of its own major version, from its own minor version up. PTX needs a
 * driver as new as the toolkit that wrote it. */
int architecture_for(int gpu, int driver_version) {
    int best = 0;
    for (const int *built = cuda_architectures.machine_code; *built; built++)
        if (*built / 10 == gpu / 10 && *built <= gpu)
            best = *built;
    if (!best && cuda_architectures.ptx <= gpu && driver_version >= CUDA_VERSION)
        best = cuda_architectures.ptx;
    return best;
}

void architecture_explain(int gpu, int driver_version, char text[EXPLANATION_SIZE]) {
    const size_t size = EXPLANATION_SIZE;
    int major = gpu / 10, minor = gpu % 10;
    if (gpu < OLDEST_ARCHITECTURE)
        (void)snprintf(text, size, "has compute capability %d.%d; samebits needs %d.%d or later",
                       major, minor, OLDEST_ARCHITECTURE / 10, OLDEST_ARCHITECTURE % 10);
    else if (gpu < cuda_architectures.ptx)
        (void)snprintf(text, size,
                       "has compute capability %d.%d, for which this build has no kernels; build "
                       "with -DSAMEBITS_CUDA_ARCHITECTURES=%d",
                       major, minor, gpu);
    else
        (void)snprintf(text, size,
                       "has compute capability %d.%d, for which a driver for CUDA %d.%d cannot "
                       "compile this build's PTX; install one for %d.%d, or build with "
                       "-DSAMEBITS_CUDA_ARCHITECTURES=%d",
                       major, minor, driver_version / 1000, driver_version % 1000 / 10,
                       CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10, gpu);
}
