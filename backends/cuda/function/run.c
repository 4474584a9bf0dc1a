#include "backends/cuda/kinds.h"
#include "backends/cuda/launch.h"
#include "backends/cuda/map/staged_job.h"
#include "ops/table.h"

static int module_of(const SamebitsOp *op) {
    return FIRST_FUNCTION_MODULE + definition_of(op)->body;
}

static SamebitsStatus enqueue(const Call *call, const Visit *visit) {
    StagedMap job;
    map_prepare(call, &job.map);
    Launch launch = {MAP_STAGED, staged_map_plan(&job, FUNCTION_LOADS), 1, false};
    return launch_all(call, visit, module_of(call->op), &launch, 1, &job, NULL);
}

static bool may_use(const SamebitsOp *op, int module) { return module == module_of(op); }

const CudaKind cuda_function = {enqueue, NULL, may_use};
