#include "backends/cuda/launch.h"

#include "backends/cuda/block.h"
#include "backends/cuda/checks.h"
#include "backends/cuda/resources.h"
#include "backends/cuda/workspace.h"
#include "runtime/error.h"

static CUlaunchConfig launch_config(const LoadedKernel *kernel, const Launch *launch,
                                    CUstream stream) {
    return (CUlaunchConfig){.gridDimX = launch->groups,
                            .gridDimY = launch->parts,
                            .gridDimZ = 1,
                            .blockDimX = kernel->threads,
                            .blockDimY = 1,
                            .blockDimZ = 1,
                            .sharedMemBytes = kernel->shared_bytes,
                            .hStream = stream};
}

SamebitsStatus launch_load(const Call *call, int module, GpuKernel which, LoadedKernel *kernel) {
    *kernel = (LoadedKernel){.threads = BLOCK_THREADS};
    return cuda_checked(call->name, "load its kernels",
                        cuda_kernel(module, which, &kernel->handle));
}

SamebitsStatus launch_one(const Call *call, const Visit *visit, const LoadedKernel *kernel,
                          const Launch *launch, void *job, bool is_first) {
    const Driver *driver = cuda_driver();
    CUlaunchAttribute attributes[] = {
        {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
         .value.programmaticStreamSerializationAllowed = 1},
        {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value.clusterDim = {1, launch->parts, 1}}};
    CUlaunchConfig config = launch_config(kernel, launch, call->context.stream);
    config.attrs = attributes;
    config.numAttrs = driver->gpus[visit->ordinal].has_sm90 ? 1 + launch->clustered : 0;
    CUresult result = driver->cuLaunchKernelEx(&config, (CUfunction)kernel->handle, &job, NULL);
    return (is_first ? cuda_checked : cuda_checked_late)(call->name, "launch a kernel", result);
}

SamebitsStatus launch_all(const Call *call, const Visit *visit, int module, const Launch *launches,
                          int count, void *job, bool *is_followed) {
    LoadedKernel kernels[MAX_LAUNCHES];
    for (int i = 0; i < count; i++)
        TRY(launch_load(call, module, launches[i].kernel, &kernels[i]));
    for (int i = 0; i < count; i++) {
        if (is_followed)
            *is_followed = i + 1 < count;
        TRY(launch_one(call, visit, &kernels[i], &launches[i], job, i == 0));
    }
    return SAMEBITS_OK;
}

SamebitsStatus launch_with_workspace(const Call *call, const Visit *visit, size_t bytes,
                                     Launcher *launcher, void *state) {
    if (bytes == 0)
        return launcher(state, NULL);
    if (call->context.workspace) {
        TRY(cuda_check_workspace(call, bytes));
        return launcher(state, call->context.workspace);
    }
    Workspace workspace;
    TRY(cuda_checked(call->name, "allocate the workspace",
                     workspace_take(visit->ordinal, call->context.stream, bytes, &workspace)));
    SamebitsStatus status = launcher(state, (char *)workspace.memory); // NOLINT(*-int-to-ptr)
    CUresult freed = workspace_give_back(&workspace);
    return status != SAMEBITS_OK ? status
                                 : cuda_checked_late(call->name, "free the workspace", freed);
}

SamebitsStatus launch_largest_cluster(const Call *call, const LoadedKernel *kernel,
                                      const Launch *launch, int *blocks) {
    CUlaunchConfig config = launch_config(kernel, launch, call->context.stream);
    return cuda_checked(call->name, "find the largest cluster",
                        cuda_driver()->cuOccupancyMaxPotentialClusterSize(
                            blocks, (CUfunction)kernel->handle, &config));
}
