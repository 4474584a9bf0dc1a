#include "backends/cuda/elementwise/job.h"
#include "backends/cuda/kinds.h"
#include "backends/cuda/launch.h"
#include "backends/cuda/map/staged_job.h"
#include "ops/math/order_rule.h"

static SamebitsStatus enqueue(const Call *call, const Visit *visit) {
    GpuMap job;
    map_prepare(call, &job.map);
    order_set(&job.map.rule);
    int module = FIRST_ELEMENTWISE_MODULE + __builtin_ctz((unsigned)job.map.rule.input.bytes);
    Launch launch = {MAP, elementwise_job_plan(&job), 1, false};
    if (launch.groups > 0)
        return launch_all(call, visit, module, &launch, 1, &job, NULL);
    StagedMap staged = {.map = job.map};
    launch = (Launch){MAP_STAGED, staged_map_plan(&staged, STAGED_MAP_LOADS), 1, false};
    return launch_all(call, visit, module, &launch, 1, &staged, NULL);
}

static bool may_use(const SamebitsOp *op, int module) {
    (void)op;
    return module >= FIRST_ELEMENTWISE_MODULE && module < FIRST_FUNCTION_MODULE;
}

const CudaKind cuda_elementwise = {enqueue, NULL, may_use};
