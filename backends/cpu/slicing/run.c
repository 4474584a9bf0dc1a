/* Runs a grouped, running or rolling reduction. */
#include "backends/cpu/kinds.h"
#include "backends/cpu/slicing/job.h"
#include "backends/cpu/tuning.h"
#include "runtime/error.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>

/* Only advice, so a refusal does not matter. */
static void ask_for_huge_pages(char *memory, int64_t bytes) {
    int64_t skipped = (int64_t)(-(uintptr_t)memory % (64 << 10)); /* to a page of any size */
    (void)madvise(memory + skipped, (size_t)(bytes - skipped) & -(size_t)(64 << 10), MADV_HUGEPAGE);
}

SamebitsStatus cpu_run_slicing(const Call *call, const CpuIsa *isa, int threads) {
    Pass passes[MAX_PASSES];
    SlicingJob jobs[MAX_PASSES];
    int count = passes_prepare(call, passes);
    int64_t bytes = 0;
    for (int i = 0; i < count; i++) {
        slicing_job_prepare(call, isa, threads, &passes[i], &jobs[i]);
        bytes = larger(bytes, slicing_job_lay_out(&jobs[i], NULL));
    }
    /* Most of it is for the exact path, and stays untouched. It cannot wait until that is needed,
     * since a refusal must come before the first write. */
    char *memory = aligned_alloc(64, (size_t)bytes);
    if (!memory)
        return FAIL(SAMEBITS_ERROR_MEMORY, call->name,
                    "could not allocate %" PRId64 " bytes of scratch", bytes);
    if (passes[0].lines.is_grouped && bytes >= HUGE_PAGES_BYTES)
        ask_for_huge_pages(memory, bytes);
    for (SlicingJob *job = jobs; job < jobs + count; job++) {
        slicing_job_lay_out(job, memory);
        (job->lines->is_grouped ? fold_groups : scan_lines)(job);
        if (job->build->rounds)
            settle_doubts(job);
    }
    free(memory);
    return SAMEBITS_OK;
}
