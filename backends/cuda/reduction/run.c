#include "backends/cuda/checks.h"
#include "backends/cuda/kinds.h"
#include "backends/cuda/reduction/grids.h"
#include "backends/cuda/workspace.h"
#include "runtime/error.h"

static SamebitsStatus launch_job(const Call *call, const Visit *visit, Launches *launches) {
    return launch_all(call, visit, launches->module, launches->list, launches->count,
                      &launches->job, &launches->job.is_followed);
}

/* A part of a GPU, such as a green context or a MIG slice, may launch only smaller clusters than
 * the whole, or none. */
static SamebitsStatus choose_launches(const Call *call, const Gpu *gpu, Reduction *reduction,
                                      Launches *launches) {
    Capacity capacity = {gpu->multiprocessors, gpu->has_sm90 ? MAX_CLUSTER : 1};
    reduction_prepare(call, reduction);
    grids_choose(reduction, capacity, launches);
    const Launch *fold = launches->list;
    if (!fold->clustered)
        return SAMEBITS_OK;
    TRY(launch_largest_cluster(call, launches->module, fold, &capacity.cluster_blocks));
    if (capacity.cluster_blocks < (int)fold->parts) {
        reduction_prepare(call, reduction);
        grids_choose(reduction, capacity, launches);
    }
    return SAMEBITS_OK;
}

static SamebitsStatus enqueue(const Call *call, const Visit *visit) {
    Launches launches;
    if (call->stage == STAGE_MERGE || call->stage == STAGE_FINISH) {
        grids_choose_for_states(call, &launches);
        return launch_job(call, visit, &launches);
    }
    Reduction reduction;
    TRY(choose_launches(call, &cuda_driver()->gpus[visit->ordinal], &reduction, &launches));
    if (launches.workspace_bytes == 0)
        return launch_job(call, visit, &launches);
    if (call->context.workspace) {
        TRY(cuda_check_workspace(call, launches.workspace_bytes));
        grids_use_workspace(&launches, reduction.build, call->context.workspace);
        return launch_job(call, visit, &launches);
    }
    Workspace workspace;
    TRY(cuda_checked(call->name, "allocate the workspace",
                     workspace_take(visit->ordinal, call->context.stream, launches.workspace_bytes,
                                    &workspace)));
    // NOLINTNEXTLINE(*-int-to-ptr)
    grids_use_workspace(&launches, reduction.build, (char *)workspace.memory);
    SamebitsStatus status = launch_job(call, visit, &launches);
    CUresult freed = workspace_give_back(&workspace);
    return status != SAMEBITS_OK ? status
                                 : cuda_checked_late(call->name, "free the workspace", freed);
}

static size_t workspace_bytes(const Call *call) {
    Reduction reduction;
    reduction_choose(call, &reduction);
    return grids_workspace_bound(&reduction, call->slice_count, call->slice_length);
}

static bool may_use(const SamebitsOp *op, int module) {
    return module < BUILD_COUNT && reduction_may_use(op, (BuildId)module);
}

const CudaKind cuda_reduction = {enqueue, workspace_bytes, may_use};
