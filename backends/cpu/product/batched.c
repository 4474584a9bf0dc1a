/* The method for many tiny matrices, whose lines would leave most of a vector empty. Each lane
 * takes another matrix of the batch. */
#include "backends/cpu/float_mode.h"
#include "backends/cpu/product/results.h"
#include "backends/cpu/tuning.h"

#include <string.h>

static void run_batched(Workspace *workspace, const Patch *patch) {
    const ProductJob *job = workspace->job;
    const Product *product = &job->product;
    const TallyLoops *loops = &job->loops->tallies[job->in_pairs];
    const int64_t batches = patch->extent[BATCHES], width = padded(job, batches);
    const int64_t rows = patch->extent[ROWS], columns = patch->extent[COLUMNS];
    const int64_t line_size = job->depth * width, count = rows * columns * width;
    double *tallies = workspace->room[ROOM_SUMS], *estimates = workspace->room[ROOM_ESTIMATES];
    float_mode_set(ROUND_UPWARD);
    memset(tallies, 0, (size_t)(count * loops->vectors) * sizeof *tallies);
    for (int64_t row = 0; row < rows; row++) {
        Offsets at = moved(patch->at, &product->lines[ROWS], row);
        workspace_read(workspace, workspace->room[ROOM_ROWS] + row * line_size, ROWS,
                       operand_view(product, ROWS, &at, &product->inner, product->batch),
                       job->depth, batches);
    }
    for (int64_t column = 0; column < columns; column++) {
        Offsets at = moved(patch->at, &product->lines[COLUMNS], column);
        Runs runs =
            workspace_read(workspace, workspace->room[ROOM_COLUMNS], COLUMNS,
                           operand_view(product, COLUMNS, &at, &product->inner, product->batch),
                           job->depth, batches);
        for (int64_t row = 0; row < rows; row++)
            loops->side_by_side(tallies + (row * columns + column) * width * loops->vectors,
                                workspace->room[ROOM_ROWS] + row * line_size, &runs);
    }
    loops->estimate(estimates, tallies, vectors_for(job, count));
    float_mode_set(ROUND_NEAREST);
    for (int64_t row = 0; row < rows; row++)
        for (int64_t column = 0; column < columns; column++) {
            Offsets at = moved(moved(patch->at, &product->lines[ROWS], row),
                               &product->lines[COLUMNS], column);
            results_finish(workspace, &(Results){at, product->batch, batches},
                           estimates + (row * columns + column) * width * ESTIMATE_VECTORS);
        }
}

void plan_batched(ProductJob *job) {
    const Product *product = &job->product;
    int64_t rows = product->lines[ROWS].extent, columns = product->lines[COLUMNS].extent;
    job->run = run_batched;
    job->depth = product->inner.extent;
    job_share(job, &(PatchLimits){{rows, columns, PATCH_BATCHES},
                                  {rows, columns, PATCH_BATCHES},
                                  job->in_pairs ? TALLY_PAIR_COST : TALLY_COST});

    int64_t width = padded(job, job->patch_extent[BATCHES]), count = rows * columns * width;
    job_reserve(job, ROOM_ROWS, rows * job->depth * width);
    job_reserve(job, ROOM_COLUMNS, job->depth * width);
    job_reserve(job, ROOM_GATHERED, job->depth * width);
    job_reserve(job, ROOM_SUMS, count * job->loops->tallies[job->in_pairs].vectors);
    job_reserve(job, ROOM_ESTIMATES, count * ESTIMATE_VECTORS);
    results_reserve(job, width);
}
