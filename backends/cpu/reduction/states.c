#include "backends/cpu/reduction/states.h"

#include "backends/cpu/float_mode.h"
#include "backends/cpu/reduction/job.h"
#include "backends/cpu/tuning.h"
#include "runtime/threads/threads.h"

#include <string.h>

typedef struct StateJob {
    const Call *call;
    Reduction reduction;
    int threads;
} StateJob;

static void merge_slices(const StateJob *job, Range slices) {
    const Call *call = job->call;
    const Rule *rule = &job->reduction.rule;
    for (int64_t slice = slices.begin; slice < slices.end; slice++) {
        int64_t at = slice * rule->state_words, *into = (int64_t *)call->outputs[0].data + at;
        const int64_t *first = (const int64_t *)call->inputs[0].data + at;
        if (into != first)
            memcpy(into, first, sizeof *into * (size_t)rule->state_words);
        job->reduction.build->states.merge(into, (const int64_t *)call->inputs[1].data + at, rule);
    }
}

static void finish_slices(const StateJob *job, Range slices) {
    const Plan *plan = &job->reduction.plan;
    const Rule *rule = &job->reduction.rule;
    for (int64_t slice = slices.begin; slice < slices.end; slice++) {
        Offsets at = locate(kept_axes(plan), plan->kept_rank, slice);
        const int64_t *state = (const int64_t *)(plan->data[INPUT] + at.of[INPUT]);
        for (int which = 0; which < MAX_OUTPUTS && plan->data[OUTPUT + which]; which++) {
            char *output = plan->data[OUTPUT + which] + at.of[OUTPUT + which];
            store_bits(output, rule->output.bytes,
                       job->reduction.build->states.finish(state, output, which, rule));
        }
    }
}

static void run_share(void *closure, int32_t thread) {
    const StateJob *job = closure;
    Range slices = share_of(job->call->slice_count, thread, job->threads);
    FloatMode found = float_mode_swap(ROUND_UPWARD);
    (job->call->stage == STAGE_MERGE ? merge_slices : finish_slices)(job, slices);
    float_mode_set(found);
}

void cpu_use_states(const Call *call, int threads) {
    StateJob job;
    job.call = call;
    job.threads = threads_for(call->lead->count * (int64_t)sizeof(int64_t), threads);
    (call->stage == STAGE_MERGE ? reduction_choose : reduction_prepare)(call, &job.reduction);
    threads_run(&call->context, job.threads, run_share, &job);
}
