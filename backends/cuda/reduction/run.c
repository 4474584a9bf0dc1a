#include "backends/cuda/kinds.h"
#include "backends/cuda/reduction/grids.h"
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
    LoadedKernel kernel;
    TRY(launch_load(call, launches->module, fold->kernel, &kernel));
    TRY(launch_largest_cluster(call, &kernel, fold, &capacity.cluster_blocks));
    if (capacity.cluster_blocks < (int)fold->parts) {
        reduction_prepare(call, reduction);
        grids_choose(reduction, capacity, launches);
    }
    return SAMEBITS_OK;
}

typedef struct Work {
    const Call *call;
    const Visit *visit;
    Reduction reduction;
    Launches launches;
} Work;

static SamebitsStatus launch_work(void *state, char *workspace) {
    Work *work = state;
    if (workspace)
        grids_use_workspace(&work->launches, work->reduction.build, workspace);
    return launch_job(work->call, work->visit, &work->launches);
}

static SamebitsStatus enqueue(const Call *call, const Visit *visit) {
    Work work; /* large, so not cleared */
    work.call = call;
    work.visit = visit;
    if (call->stage == STAGE_MERGE || call->stage == STAGE_FINISH) {
        grids_choose_for_states(call, &work.launches);
        return launch_job(call, visit, &work.launches);
    }
    TRY(choose_launches(call, &cuda_driver()->gpus[visit->ordinal], &work.reduction,
                        &work.launches));
    return launch_with_workspace(call, visit, work.launches.workspace_bytes, launch_work, &work);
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
