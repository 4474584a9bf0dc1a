#include "backends/cuda/accumulation/job.h"
#include "backends/cuda/kinds.h"
#include "backends/cuda/launch.h"

static SamebitsStatus enqueue(const Call *call, const Visit *visit) {
    Accumulation job = accumulation_of(call);
    Launch launch = {ADD_TO_LEVELS, (unsigned)divide_up(job.count, ACCUMULATED_A_BLOCK), 1, false};
    return launch_all(call, visit, ACCUMULATION_MODULE, &launch, 1, &job, NULL);
}

const CudaKind cuda_accumulation = {enqueue, NULL, NULL};
