#include "backends/cuda/kinds.h"
#include "backends/cuda/launch.h"
#include "backends/cuda/slicing/grids.h"
#include "runtime/arguments/slicing.h"
#include "runtime/error.h"

#include <inttypes.h>

#define MAX_GROUPS (INT64_C(1) << 31) /* and their positions: the sort counts in 32 bits */

typedef struct Work {
    const Call *call;
    const Visit *visit;
    SlicingGrids grids;
    LoadedKernel kernels[MAX_SLICING_LAUNCHES];
} Work;

static SamebitsStatus launch_work(void *state, char *workspace) {
    Work *work = state;
    SlicingGrids *grids = &work->grids;
    slicing_grids_lay_out(grids, workspace);
    for (int i = 0; i < grids->launch_count; i++) {
        const SlicingLaunch *launch = &grids->launches[i];
        GpuSlicingJob *job = &grids->jobs[launch->pass];
        job->seating = launch->seating;
        job->level = launch->level;
        job->round = launch->round;
        job->team_bits = launch->team_bits;
        job->is_followed = i + 1 < grids->launch_count;
        TRY(launch_one(work->call, work->visit, &work->kernels[i],
                       &(Launch){launch->kernel, (unsigned)launch->blocks, 1, false}, job, i == 0));
    }
    return SAMEBITS_OK;
}

static SamebitsStatus enqueue(const Call *call, const Visit *visit) {
    if (call->slicing.kind == SAMEBITS_GROUPED &&
        larger(call->slice_length, call->slicing.count) > MAX_GROUPS)
        return FAIL(SAMEBITS_ERROR_VALUE, call->name,
                    "there are %" PRId64 " labels and %" PRId64
                    " groups; on a GPU, wanted at most 2^31 of each",
                    call->slice_length, call->slicing.count);
    Work work; /* large, so not cleared */
    work.call = call;
    work.visit = visit;
    slicing_grids_choose(call, &work.grids);
    for (int i = 0; i < work.grids.launch_count; i++) {
        const SlicingLaunch *launch = &work.grids.launches[i];
        if (launch->blocks > INT32_MAX)
            return FAIL(SAMEBITS_ERROR_VALUE, call->name,
                        "the call has %" PRId64 " lines of %" PRId64
                        " positions; on a GPU, wanted at most 2^36 elements and results",
                        call->slice_count, call->slice_length);
        TRY(launch_load(call, launch->module, launch->kernel, &work.kernels[i]));
    }
    return launch_with_workspace(call, visit, slicing_grids_lay_out(&work.grids, NULL), launch_work,
                                 &work);
}

static size_t workspace_bytes(const Call *call) {
    SlicingGrids grids;
    slicing_grids_choose(call, &grids);
    return slicing_grids_lay_out(&grids, NULL);
}

static bool may_use(const SamebitsOp *op, int module) {
    if (!op_takes_slicings(op) || module < FIRST_SLICING_MODULE || module > SORT_MODULE)
        return false;
    return module == SORT_MODULE ||
           reduction_may_slice(op, (BuildId)(module - FIRST_SLICING_MODULE));
}

const CudaKind cuda_slicing = {enqueue, workspace_bytes, may_use};
