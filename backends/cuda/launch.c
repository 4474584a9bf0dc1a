#include "backends/cuda/launch.h"

#include "backends/cuda/block.h"
#include "backends/cuda/resources.h"
#include "runtime/error.h"

static CUlaunchConfig launch_config(const Launch *launch, CUstream stream) {
    return (CUlaunchConfig){.gridDimX = launch->groups,
                            .gridDimY = launch->parts,
                            .gridDimZ = 1,
                            .blockDimX = BLOCK_THREADS,
                            .blockDimY = 1,
                            .blockDimZ = 1,
                            .hStream = stream};
}

static CUresult launch_kernel(const Launch *launch, CUkernel kernel, void *job, CUstream stream,
                              bool overlap) {
    CUlaunchAttribute attributes[] = {
        {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
         .value.programmaticStreamSerializationAllowed = 1},
        {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value.clusterDim = {1, launch->parts, 1}}};
    CUlaunchConfig config = launch_config(launch, stream);
    config.attrs = attributes;
    config.numAttrs = overlap ? 1 + launch->clustered : 0;
    return cuda_driver()->cuLaunchKernelEx(&config, (CUfunction)kernel, &job, NULL);
}

SamebitsStatus launch_all(const Call *call, const Visit *visit, int module, const Launch *launches,
                          int count, void *job, bool *is_followed) {
    CUkernel kernels[MAX_LAUNCHES];
    for (int i = 0; i < count; i++)
        TRY(cuda_checked(call->name, "load its kernels",
                         cuda_kernel(module, launches[i].kernel, &kernels[i])));
    bool overlap = cuda_driver()->gpus[visit->ordinal].has_sm90;
    for (int i = 0; i < count; i++) {
        if (is_followed)
            *is_followed = i + 1 < count;
        CUresult result =
            launch_kernel(&launches[i], kernels[i], job, call->context.stream, overlap);
        TRY((i ? cuda_checked_late : cuda_checked)(call->name, "launch a kernel", result));
    }
    return SAMEBITS_OK;
}

SamebitsStatus launch_largest_cluster(const Call *call, int module, const Launch *launch,
                                      int *blocks) {
    CUkernel kernel;
    CUlaunchConfig config = launch_config(launch, call->context.stream);
    TRY(cuda_checked(call->name, "load its kernels", cuda_kernel(module, launch->kernel, &kernel)));
    return cuda_checked(
        call->name, "find the largest cluster",
        cuda_driver()->cuOccupancyMaxPotentialClusterSize(blocks, (CUfunction)kernel, &config));
}
