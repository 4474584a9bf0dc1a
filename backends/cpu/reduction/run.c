/* Runs a reduction: walks each tile, rounds its results, and settles those that are left open. */
#include "backends/cpu/float_mode.h"
#include "backends/cpu/kinds.h"
#include "backends/cpu/reduction/exact_path.h"
#include "backends/cpu/reduction/partial.h"
#include "backends/cpu/reduction/states.h"
#include "backends/cpu/reduction/walk.h"
#include "runtime/error.h"
#include "runtime/threads/threads.h"

#include <stdlib.h>

enum { STACK_BYTES = 48 << 10 }; /* enough for SMALL_CAPACITY lanes of all but the largest fold */

static bool rounds(const Job *job) { return job->reduction.build->rounds; }

static FloatMode begin_rounding(const Job *job) {
    return rounds(job) ? float_mode_swap(ROUND_UPWARD) : 0;
}

static void end_rounding(const Job *job, FloatMode found) {
    if (rounds(job))
        float_mode_set(found);
}

/* May leave the mode at rounding to nearest. */
static void finish_tile(const Job *job, const Tile *tile, const Scratch *scratch) {
    const Plan *plan = &job->reduction.plan;
    const Rule *rule = &job->reduction.rule;
    int bytes = rule->output.bytes;
    for (int which = 0; which < MAX_OUTPUTS && plan->data[OUTPUT + which]; which++) {
        char *output = plan->data[OUTPUT + which] + tile->at.of[OUTPUT + which];
        int64_t stride = kept_axes(plan)->stride.of[OUTPUT + which];
        for (int64_t i = 0; rule->flags & ACCUMULATE && i < tile->width; i++)
            scratch->bits[i] = (int64_t)load_bits(output + i * stride, bytes);
        job->fold->finish(rule, scratch->totals, tile->width, scratch->bits, which,
                          rounds(job) ? (void *)scratch->spare : scratch->bits);
        if (rounds(job)) {
            float_mode_set(ROUND_NEAREST);
            if (job->isa->round(scratch->spare, tile->width, &rule->output, scratch->bits))
                cpu_settle(job, tile, scratch);
        }
        job->isa->store(output, stride, bytes, scratch->bits, tile->width);
    }
}

static void run_whole_tiles(void *closure, int32_t thread) {
    const Job *job = closure;
    Scratch scratch = job_scratch(job, thread);
    Range tiles = share_of(job->tile_count, thread, job->threads);
    FloatMode found = begin_rounding(job);
    for (int64_t number = tiles.begin; number < tiles.end; number++) {
        if (number > tiles.begin && rounds(job))
            float_mode_set(ROUND_UPWARD);
        Tile tile = job_tile(job, number);
        walk_tile(job, &tile, part_of(job, 0), &scratch);
        finish_tile(job, &tile, &scratch);
    }
    end_rounding(job, found);
}

static void walk_part(void *closure, int32_t part) {
    const SharedTile *shared = closure;
    Scratch scratch = job_scratch(shared->job, part);
    FloatMode found = begin_rounding(shared->job);
    walk_tile(shared->job, &shared->tile, part_of(shared->job, part), &scratch);
    end_rounding(shared->job, found);
}

static void run_shared_tiles(const Job *job) {
    Scratch scratch = job_scratch(job, 0);
    for (int64_t number = 0; number < job->tile_count; number++) {
        SharedTile shared = {job, job_tile(job, number)};
        threads_run(job->context, job->parts, walk_part, &shared);
        FloatMode found = begin_rounding(job);
        for (int part = 1; part < job->parts; part++)
            job->fold->merge(&job->reduction.rule, scratch.totals, job_scratch(job, part).totals,
                             shared.tile.width);
        finish_tile(job, &shared.tile, &scratch);
        end_rounding(job, found);
    }
}

/* The job may run again for other addresses, so this changes nothing in it but `scratch`. */
static SamebitsStatus run_job(const Call *call, JobRoom *room) {
    Job *job = (Job *)room;
    size_t bytes = (size_t)(job->threads * job->scratch_bytes);
    bool on_stack = bytes <= STACK_BYTES;
    /* No larger than it must be: each page of a frame is probed, and more than eight such probes
     * evict each other from L1. A tiny call would take a quarter longer. */
    _Alignas(64) char stack[on_stack ? bytes : 1];
    char *heap = on_stack ? NULL : aligned_alloc(64, bytes);
    if (!on_stack && !heap)
        return FAIL(SAMEBITS_ERROR_MEMORY, call->name, "could not allocate %zu bytes of scratch",
                    bytes);
    job->scratch = heap ? heap : stack;
    if (call->stage == STAGE_PARTIAL)
        cpu_make_states(job);
    else if (job->parts > 1)
        run_shared_tiles(job);
    else
        threads_run(job->context, job->threads, run_whole_tiles, job);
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
