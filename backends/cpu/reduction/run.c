/* Runs a reduction: finds it working memory, and shares its tiles among threads. */
#include "backends/cpu/float_mode.h"
#include "backends/cpu/kinds.h"
#include "backends/cpu/reduction/brief.h"
#include "backends/cpu/reduction/broadcast.h"
#include "backends/cpu/reduction/partial.h"
#include "backends/cpu/reduction/plain_sums.h"
#include "backends/cpu/reduction/states.h"
#include "backends/cpu/reduction/tiles.h"
#include "runtime/error.h"
#include "runtime/threads/threads.h"

#include <stdlib.h>

/* That thread's share of the tiles; or all of them, if the threads share each one. */
static void run_tiles(void *closure, int32_t thread) {
    const Job *job = closure;
    Scratch scratch = job_scratch(job, thread);
    Range tiles = share_of(job->tile_count, thread, job->parts > 1 ? 1 : job->threads);
    bool rounds = job->reduction.build->rounds;
    FloatMode found = rounds ? float_mode_swap(ROUND_UPWARD) : 0;
    if (job->is_plain_sum)
        plain_sums_run(job, tiles, &scratch);
    else
        (job->is_brief ? brief_run : tiles_run)(job, tiles, &scratch);
    if (rounds)
        float_mode_set(found);
}

/* The job may run again for other addresses, so this changes nothing in it but `scratch` and
 * `callers_mode`. */
static SamebitsStatus run_job(const Call *call, JobRoom *room) {
    Job *job = (Job *)room;
    size_t bytes = (size_t)(job->threads * job->scratch_bytes);
    bool on_stack = job->has_scratch_on_stack;
    /* No larger than it must be: each page of a frame is probed, and more than eight such probes
     * evict each other from L1. A tiny call would take a quarter longer. */
    _Alignas(64) char stack[on_stack ? bytes : 1];
    char *heap = on_stack ? NULL : aligned_alloc(64, bytes);
    if (!on_stack && !heap)
        return FAIL(SAMEBITS_ERROR_MEMORY, call->name, "could not allocate %zu bytes of scratch",
                    bytes);
    job->scratch = heap ? heap : stack;
    if (job->parts > 1)
        job->callers_mode = float_mode();
    if (call->stage == STAGE_PARTIAL)
        cpu_make_states(job);
    else if (job->parts > 1 || job->threads == 1)
        run_tiles(job, 0);
    else
        threads_run(job->context, job->threads, run_tiles, job);
    if (job->broadcast.extent > 0)
        broadcast_copy_results(&job->reduction, &job->broadcast);
    job->scratch = NULL;
    free(heap);
    return SAMEBITS_OK;
}

JobRun *cpu_prepare_reduction(const Call *call, const CpuIsa *isa, int threads, JobRoom *room) {
    _Static_assert(sizeof(Job) <= sizeof *room, "a job fits in its room");
    job_prepare(call, isa, threads, (Job *)room);
    return run_job;
}

SamebitsStatus cpu_run_reduction(const Call *call, const CpuIsa *isa, int threads) {
    if (call->stage == STAGE_MERGE || call->stage == STAGE_FINISH) {
        cpu_use_states(call, threads);
        return SAMEBITS_OK;
    }
    JobRoom room;
    return cpu_prepare_reduction(call, isa, threads, &room)(call, &room);
}
