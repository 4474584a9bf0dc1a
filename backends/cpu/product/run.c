/* Runs a product: chooses its method, and lets the threads take its patches one by one. */
#include "backends/cpu/float_mode.h"
#include "backends/cpu/kinds.h"
#include "backends/cpu/prefetch.h"
#include "backends/cpu/product/results.h"
#include "backends/cpu/tuning.h"
#include "runtime/error.h"
#include "runtime/threads/threads.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef struct Work {
    const ProductJob *job;
    char *memory; /* a workspace for each thread */
    int64_t workspace_bytes, patch_count;
    _Atomic int64_t next_patch;
} Work;

static int64_t room_bytes(const ProductJob *job, Room room) {
    return round_up(job->room_size[room] * (int64_t)sizeof(double), CACHE_LINE_BYTES);
}

static void run_patches(void *closure, int32_t thread) {
    Work *work = closure;
    const ProductJob *job = work->job;
    Workspace workspace = {.job = job};
    char *memory = work->memory + thread * work->workspace_bytes;
    for (Room room = 0; room < ROOM_COUNT; memory += room_bytes(job, room++))
        workspace.room[room] = (double *)memory;
    FloatMode found = float_mode_swap(ROUND_NEAREST);
    for (int64_t number; (number = work->next_patch++) < work->patch_count;) {
        Patch patch = job_patch(job, number);
        job->run(&workspace, &patch);
        results_settle(&workspace);
    }
    float_mode_set(found);
}

static void plan(ProductJob *job) {
    Product *product = &job->product;
    int64_t rows = product->lines[ROWS].extent, columns = product->lines[COLUMNS].extent;
    int64_t inner = product->inner.extent;
    if (product->batch->extent < PATCH_BATCHES)
        plan_put_longest_first(product->batch, product->batch_rank);
    bool is_tiny = inner > 0 && inner < SHORT_INNER_AXIS && rows * columns <= TINY_RESULTS;
    if (is_tiny && product->batch->extent >= LEAST_BATCHES)
        plan_batched(job);
    else if (smaller(rows, columns) <= FEW_ROWS || inner == 0)
        plan_streamed(job);
    else
        plan_packed(job);
}

SamebitsStatus cpu_run_product(const Call *call, const CpuIsa *isa, int threads) {
    ProductJob job;
    product_prepare(call, &job.product);
    const Rule *rule = &job.product.rule;
    job.isa = isa;
    job.loops = isa->product;
    job.in_pairs =
        rule->input.bytes == 8 || rule->second_input.bytes == 8 || rule->output.bytes == 8;
    job.threads = threads;
    memset(job.room_size, 0, sizeof job.room_size);
    plan(&job);

    Work work = {.job = &job, .patch_count = job_patch_count(&job)};
    for (Room room = 0; room < ROOM_COUNT; room++)
        work.workspace_bytes += room_bytes(&job, room);
    /* Aligned by hand: aligned_alloc would take a tenth of a tiny call's time. */
    size_t bytes = (size_t)(job.threads * work.workspace_bytes) + CACHE_LINE_BYTES;
    char *memory = malloc(bytes);
    if (!memory)
        return FAIL(SAMEBITS_ERROR_MEMORY, call->name, "could not allocate %zu bytes of scratch",
                    bytes);
    work.memory = memory + -(uintptr_t)memory % CACHE_LINE_BYTES;
    threads_run(&call->context, job.threads, run_patches, &work);
    free(memory);
    return SAMEBITS_OK;
}
