#include "backends/cpu/product/job.h"

#include "backends/cpu/tuning.h"
#include "runtime/numbers/dtype.h"

static const Axis *patch_axis(const Product *product, int axis) {
    return axis == BATCHES ? product->batch : &product->lines[axis];
}

/* The extent that cuts the axis into about that many equal pieces. */
static int64_t piece_of(const ProductJob *job, const PatchLimits *limits, int axis,
                        int64_t pieces) {
    int64_t extent = patch_axis(&job->product, axis)->extent;
    return smaller(round_up(divide_up(extent, pieces), limits->unit[axis]), extent);
}

/* Tries each way to cut a matrix that leaves no thread idle in the last round of patches. */
static void cut_matrices(ProductJob *job, const PatchLimits *limits) {
    const Product *product = &job->product;
    int64_t least[2], best = INT64_MAX;
    for (int axis = ROWS; axis <= COLUMNS; axis++)
        least[axis] = divide_up(product->lines[axis].extent, limits->most[axis]);
    for (int64_t down = least[ROWS]; down < least[ROWS] + job->threads; down++) {
        int64_t rows = piece_of(job, limits, ROWS, down);
        int64_t bands = product->batch_count * divide_up(product->lines[ROWS].extent, rows);
        int64_t rounds = divide_up(bands * least[COLUMNS], job->threads);
        int64_t columns = piece_of(job, limits, COLUMNS, rounds * job->threads / bands);
        int64_t time = rounds * (rows * columns + LINE_COST * (rows + columns));
        if (time < best) {
            best = time;
            job->patch_extent[ROWS] = rows;
            job->patch_extent[COLUMNS] = columns;
        }
    }
}

void job_share(ProductJob *job, const PatchLimits *limits) {
    const Product *product = &job->product;
    int64_t matrix_cost = product->lines[ROWS].extent * product->lines[COLUMNS].extent *
                          (product->inner.extent + RESULT_TERMS) * limits->term_cost;
    job->threads = threads_for(product->batch_count * matrix_cost / 8, job->threads);
    cut_matrices(job, limits);
    int64_t batches = smaller(PATCH_BYTES * 8 / matrix_cost + 1, limits->most[BATCHES]);
    job->patch_extent[BATCHES] =
        smaller(round_up(batches, limits->unit[BATCHES]), product->batch->extent);
    job->threads = (int)smaller(job->threads, job_patch_count(job));
}

static int64_t patches_along(const ProductJob *job, int axis) {
    return divide_up(patch_axis(&job->product, axis)->extent, job->patch_extent[axis]);
}

int64_t job_patch_count(const ProductJob *job) {
    return job->product.batch_count / job->product.batch->extent * patches_along(job, BATCHES) *
           patches_along(job, COLUMNS) * patches_along(job, ROWS);
}

Patch job_patch(const ProductJob *job, int64_t number) {
    const Product *product = &job->product;
    Patch patch;
    int64_t first[PATCH_AXES];
    for (int axis = 0; axis < PATCH_AXES; axis++) {
        int64_t count = patches_along(job, axis);
        first[axis] = number % count * job->patch_extent[axis];
        number /= count;
        patch.extent[axis] =
            smaller(job->patch_extent[axis], patch_axis(product, axis)->extent - first[axis]);
    }
    patch.at = product_locate(product, number * product->batch->extent + first[BATCHES],
                              first[ROWS], first[COLUMNS]);
    return patch;
}

Runs workspace_read(const Workspace *workspace, double *to, int operand, Strided view, int64_t rows,
                    int64_t width) {
    const ProductJob *job = workspace->job;
    int64_t length = padded(job, width);
    Runs runs = {view.data, operand_format(&job->product, operand), view.row_stride, rows,
                 vectors_for(job, width)};
    if (view.column_stride != view.bytes || length != width) {
        char *gathered = (char *)workspace->room[ROOM_GATHERED];
        gather(job->isa, gathered, length, view, rows, width);
        runs.data = gathered;
        runs.stride = length * view.bytes;
    }
    job->loops->convert(to, &runs);
    return (Runs){(const char *)to, dtype_format(DTYPE_FLOAT64), length * (int64_t)sizeof *to, rows,
                  runs.vectors};
}
