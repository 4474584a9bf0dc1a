#include "backends/cpu/accumulation/run.h"

#include "backends/cpu/float_mode.h"
#include "backends/cpu/tuning.h"
#include "runtime/call.h"
#include "runtime/threads/threads.h"

typedef struct AccumulationJob {
    Accumulation accumulation;
    AccumulationLoop *loop;
    int64_t share; /* whole words of `refused`, so that no two threads write to one */
    atomic_bool has_refused;
} AccumulationJob;

static void add_share(void *closure, int32_t thread) {
    AccumulationJob *job = closure;
    int64_t count = job->accumulation.count, start = smaller(thread * job->share, count);
    FloatMode found = float_mode_swap(ROUND_NEAREST);
    if (job->loop(&job->accumulation, start, smaller(start + job->share, count)))
        job->has_refused = true;
    float_mode_set(found);
}

SamebitsStatus cpu_run_accumulation(const Call *call, AccumulationLoop *loop, int threads) {
    int64_t count = call->slice_count;
    threads = threads_for(count * (int64_t)sizeof(double), threads);
    int64_t share = divide_up(divide_up(count, threads), REFUSED_WORD_BITS) * REFUSED_WORD_BITS;
    AccumulationJob job = {accumulation_of(call), loop, share, false};
    threads_run(&call->context, threads, add_share, &job);
    if (job.has_refused)
        *job.accumulation.any_refused = 1;
    return SAMEBITS_OK;
}
