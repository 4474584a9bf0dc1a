#include "backends/cuda/kinds.h"
#include "backends/cuda/map.h"
#include "ops/math/order_rule.h"

static SamebitsStatus enqueue(const Call *call, const Visit *visit) {
    GpuMap job;
    map_prepare(call, &job.map);
    order_set(&job.map.rule);
    int size = __builtin_ctz((unsigned)job.map.rule.input.bytes);
    return cuda_map(call, visit, FIRST_ELEMENTWISE_MODULE + size, &job);
}

static bool may_use(const SamebitsOp *op, int module) {
    (void)op;
    return module >= FIRST_ELEMENTWISE_MODULE && module < FIRST_FUNCTION_MODULE;
}

const CudaKind cuda_elementwise = {enqueue, NULL, may_use};
