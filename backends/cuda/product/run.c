/* Launches the kernels of a product's method. */
#include "backends/cuda/kinds.h"
#include "backends/cuda/launch.h"
#include "backends/cuda/product/methods.h"
#include "backends/cuda/resources.h"
#include "runtime/error.h"

enum { MAX_GRID_X = INT32_MAX };

static const struct {
    ProductModule module;
    unsigned threads;
} kernels[GPU_KERNEL_COUNT] = {[MULTIPLY_SMALL] = {PRODUCT_singles, BLOCK_THREADS},
                               [MERGE_PRODUCT_PARTS] = {PRODUCT_singles, BLOCK_THREADS},
                               [MULTIPLY_FEW_LINES] = {PRODUCT_few_lines, FEW_THREADS},
                               [MULTIPLY_TILES] = {PRODUCT_tiles, TILE_THREADS},
                               [MULTIPLY_PAIRS] = {PRODUCT_pairs, TILE_THREADS},
                               [SURVEY_LINES] = {PRODUCT_residues, BLOCK_THREADS},
                               [SPLIT_LINES] = {PRODUCT_residues, BLOCK_THREADS},
                               [REBUILD_RESULTS] = {PRODUCT_residues, BLOCK_THREADS},
                               [MULTIPLY_RESIDUES] = {PRODUCT_residue_products, BLOCK_THREADS}};

/* One call's launches. Their kernels are all loaded before the first. */
typedef struct Sequence {
    const Call *call;
    const Visit *visit;
    Method method;
    LoadedKernel loaded[GPU_KERNEL_COUNT];
    bool has_begun;
} Sequence;

static SamebitsStatus load(Sequence *sequence, GpuKernel kernel) {
    LoadedKernel *loaded = &sequence->loaded[kernel];
    *loaded = (LoadedKernel){.threads = kernels[kernel].threads};
    return cuda_checked(
        sequence->call->name, "load its kernels",
        cuda_kernel(FIRST_PRODUCT_MODULE + (int)kernels[kernel].module, kernel, &loaded->handle));
}

static SamebitsStatus launch(Sequence *sequence, GpuKernel kernel, int64_t groups, int parts,
                             bool is_last) {
    bool is_first = !sequence->has_begun;
    sequence->has_begun = true;
    sequence->method.job.is_followed = !is_last;
    return launch_one(sequence->call, sequence->visit, &sequence->loaded[kernel],
                      &(Launch){kernel, (unsigned)groups, (unsigned)parts, false},
                      &sequence->method.job, is_first);
}

/* ---- Methods that read the factors in place ---- */

static SamebitsStatus launch_blocks(Sequence *sequence, GpuKernel kernel, int64_t blocks, int parts,
                                    bool is_last) {
    for (int64_t first = 0; first < blocks; first += MAX_GRID_X) {
        int64_t count = smaller(blocks - first, MAX_GRID_X);
        sequence->method.job.first_block = first;
        TRY(launch(sequence, kernel, count, parts, is_last && first + count == blocks));
    }
    return SAMEBITS_OK;
}

static SamebitsStatus multiply_in_place(Sequence *sequence) {
    const ProductJob *job = &sequence->method.job;
    GpuKernel kernel = sequence->method.kernel;
    int64_t singles = divide_up(product_result_count(&job->product), BLOCK_THREADS);
    int64_t blocks = kernel == MULTIPLY_SMALL
                         ? singles
                         : job->blocks[0] * job->blocks[1] * job->product.batch_count;
    TRY(load(sequence, kernel));
    if (job->parts == 1)
        return launch_blocks(sequence, kernel, blocks, 1, true);
    TRY(load(sequence, MERGE_PRODUCT_PARTS));
    TRY(launch_blocks(sequence, kernel, blocks, job->parts, false));
    return launch_blocks(sequence, MERGE_PRODUCT_PARTS, singles, 1, true);
}

/* ---- Residues ---- */

/* Hopper's machine code has a further warp, and stages in shared memory. Only the driver knows
 * whether it took that code, or compiled the PTX. */
static CUresult fit_block_to_code(CUdevice device, LoadedKernel *loaded) {
    const Driver *driver = cuda_driver();
    int threads;
    CUDA_TRY(driver->cuKernelGetAttribute(&threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
                                          loaded->handle, device));
    if (threads != RESIDUE_THREADS)
        return CUDA_SUCCESS;
    *loaded = (LoadedKernel){loaded->handle, RESIDUE_THREADS, RESIDUE_SHARED_BYTES};
    return driver->cuKernelSetAttribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                        RESIDUE_SHARED_BYTES, loaded->handle, device);
}

/* The job's panel says where this one starts. */
static SamebitsStatus multiply_panel(Sequence *sequence, const Panel *largest) {
    ProductJob *job = &sequence->method.job;
    const Product *product = &job->product;
    Panel *panel = &job->panel;
    int64_t batches_left = product->batch_count - panel->first_batch, lines[2];
    int batches = (int)smaller(batches_left, largest->batches);
    bool is_last = batches == batches_left;
    for (int factor = 0; factor < 2; factor++) {
        int64_t left = product->lines[factor].extent - panel->first_line[factor];
        lines[factor] = smaller(left, largest->lines[factor]);
        is_last &= lines[factor] == left;
    }
    panel_set_size(panel, batches, lines, 0);
    TRY(launch(sequence, SURVEY_LINES,
               divide_up(lines[0], SURVEYED_LINES) + divide_up(lines[1], SURVEYED_LINES), batches,
               false));
    int64_t length = product->inner.extent;
    int resident = cuda_driver()->gpus[sequence->visit->ordinal].multiprocessors;
    for (int64_t position = 0; position < length; position += largest->positions) {
        panel->first_position = position;
        panel_set_size(panel, batches, lines, smaller(length - position, largest->positions));
        TRY(launch(sequence, SPLIT_LINES,
                   (int64_t)(panel->slabs[0] + panel->slabs[1]) * panel->chunk_slabs, batches,
                   false));
        TRY(launch(sequence, MULTIPLY_RESIDUES, smaller(residue_task_count(job), resident), 1,
                   false));
    }
    return launch(sequence, REBUILD_RESULTS, divide_up(lines[0], REBUILD_ROWS) * panel->slabs[1],
                  batches, is_last);
}

static SamebitsStatus multiply_as_residues(Sequence *sequence) {
    for (GpuKernel kernel = SURVEY_LINES; kernel <= REBUILD_RESULTS; kernel++)
        TRY(load(sequence, kernel));
    TRY(cuda_checked(
        sequence->call->name, "prepare a kernel",
        fit_block_to_code(sequence->visit->device, &sequence->loaded[MULTIPLY_RESIDUES])));
    const Product *product = &sequence->method.job.product;
    Panel *panel = &sequence->method.job.panel;
    const Panel largest = *panel;
    int64_t *first = panel->first_line;
    for (; panel->first_batch < product->batch_count; panel->first_batch += largest.batches)
        for (first[0] = 0; first[0] < product->lines[0].extent; first[0] += largest.lines[0])
            for (first[1] = 0; first[1] < product->lines[1].extent; first[1] += largest.lines[1])
                TRY(multiply_panel(sequence, &largest));
    return SAMEBITS_OK;
}

/* ---- The kind ---- */

static SamebitsStatus multiply(void *state, char *workspace) {
    Sequence *sequence = state;
    method_use_workspace(&sequence->method, workspace);
    return sequence->method.kernel == MULTIPLY_RESIDUES ? multiply_as_residues(sequence)
                                                        : multiply_in_place(sequence);
}

static SamebitsStatus enqueue(const Call *call, const Visit *visit) {
    Sequence sequence = {.call = call, .visit = visit};
    method_choose(call, call->context.workspace ? call->context.workspace_bytes : SIZE_MAX,
                  &sequence.method);
    return launch_with_workspace(call, visit, sequence.method.workspace_bytes, multiply, &sequence);
}

static size_t workspace_bytes(const Call *call) {
    Method method;
    method_choose(call, SIZE_MAX, &method);
    return method.workspace_bytes;
}

static bool may_use(const SamebitsOp *op, int module) {
    (void)op;
    return module >= FIRST_PRODUCT_MODULE && module < FIRST_NORM_MODULE;
}

const CudaKind cuda_product = {enqueue, workspace_bytes, may_use};
