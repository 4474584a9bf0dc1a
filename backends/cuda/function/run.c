#include "backends/cuda/kinds.h"
#include "backends/cuda/map.h"
#include "ops/table.h"

static int module_of(const SamebitsOp *op) {
    return FIRST_FUNCTION_MODULE + definition_of(op)->body;
}

static SamebitsStatus enqueue(const Call *call, const Visit *visit) {
    GpuMap job;
    map_prepare(call, &job.map);
    return cuda_map(call, visit, module_of(call->op), &job, 1, FUNCTION_LOADS);
}

static bool may_use(const SamebitsOp *op, int module) { return module == module_of(op); }

const CudaKind cuda_function = {enqueue, NULL, may_use};
