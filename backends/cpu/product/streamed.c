/* The method for few rows. Packing the columns would cost more than multiplying them, so they are
 * read once, in place if they can be, with vectors along them or across them. */
#include "backends/cpu/float_mode.h"
#include "backends/cpu/product/results.h"
#include "backends/cpu/tuning.h"

#include <stdlib.h>
#include <string.h>

static const TallyLoops *loops_of(const ProductJob *job) {
    return &job->loops->tallies[job->in_pairs];
}

/* How many of the first `width` elements in each row of the view the loops can read in place. */
static int64_t readable_width(const ProductJob *job, Strided view, int64_t width) {
    bool has_loop = loops_of(job)->in_place >> job->product.rule.second_input.dtype & 1;
    return has_loop && view.column_stride == view.bytes ? width & -job->loops->lanes : 0;
}

static Runs runs_in_place(const ProductJob *job, Strided view, int64_t count, int64_t width) {
    return (Runs){view.data, &job->product.rule.second_input, view.row_stride, count,
                  vectors_for(job, width)};
}

/* A stretch of each row, as float64s. Returns the distance between them. */
static int64_t read_rows(const Workspace *workspace, const Patch *patch, const Offsets *at,
                         int64_t depth) {
    const Product *product = &workspace->job->product;
    workspace_read(workspace, workspace->room[ROOM_ROWS], ROWS,
                   operand_view(product, ROWS, at, &product->lines[ROWS], &product->inner),
                   patch->extent[ROWS], depth);
    return padded(workspace->job, depth);
}

/* ---- Along the columns: a Tally for each result ---- */

static void add_stretch_along(const Workspace *workspace, const Patch *patch, const Offsets *at,
                              int64_t depth) {
    const ProductJob *job = workspace->job;
    const Product *product = &job->product;
    const int64_t tally_size = (int64_t)loops_of(job)->vectors * job->loops->lanes;
    const int64_t row_stride = read_rows(workspace, patch, at, depth);
    const int64_t columns = patch->extent[COLUMNS];
    for (int64_t column = 0; column < columns; column += STREAMED_LINES) {
        int64_t count = smaller(STREAMED_LINES, columns - column);
        Offsets first = moved(*at, &product->lines[COLUMNS], column);
        Strided view =
            operand_view(product, COLUMNS, &first, &product->lines[COLUMNS], &product->inner);
        for (int64_t done = 0, length; done < depth; done += length) {
            length = readable_width(job, view, depth - done);
            Runs runs = runs_in_place(job, view, count, length);
            if (length == 0) {
                length = smaller(depth - done, CONVERTED_LENGTH);
                runs = workspace_read(workspace, workspace->room[ROOM_COLUMNS], COLUMNS, view,
                                      count, length);
            }
            for (int64_t row = 0; row < patch->extent[ROWS]; row++)
                loops_of(job)->along(workspace->room[ROOM_SUMS] +
                                         (row * padded(job, columns) + column) * tally_size,
                                     workspace->room[ROOM_ROWS] + row * row_stride + done, &runs);
            if (done + length < depth)
                view.data += length * view.column_stride;
        }
    }
}

/* ---- Across them: a lane for each result ---- */

static void add_stretch_across(const Workspace *workspace, const Patch *patch, const Offsets *at,
                               int64_t depth) {
    const ProductJob *job = workspace->job;
    const Product *product = &job->product;
    const int64_t row_stride = read_rows(workspace, patch, at, depth);
    const int64_t columns = patch->extent[COLUMNS];
    for (int64_t position = 0; position < depth; position += PASS_ROWS) {
        int64_t count = smaller(PASS_ROWS, depth - position);
        Offsets first = moved(*at, &product->inner, position);
        Strided view =
            operand_view(product, COLUMNS, &first, &product->inner, &product->lines[COLUMNS]);
        for (int64_t done = 0, width; done < columns; done += width) {
            width = readable_width(job, view, columns - done);
            Runs runs = runs_in_place(job, view, count, width);
            if (width == 0) {
                width = smaller(columns - done, CONVERTED_LENGTH);
                runs = workspace_read(workspace, workspace->room[ROOM_COLUMNS], COLUMNS, view,
                                      count, width);
            }
            for (int64_t row = 0; row < patch->extent[ROWS]; row++)
                loops_of(job)->across(
                    workspace->room[ROOM_SUMS] +
                        (row * padded(job, columns) + done) * loops_of(job)->vectors,
                    workspace->room[ROOM_ROWS] + row * row_stride + position, &runs);
            if (done + width < columns)
                view.data += width * view.column_stride;
        }
    }
}

/* ---- Both ---- */

static bool goes_along(const ProductJob *job) {
    const Product *product = &job->product;
    if (product->inner.extent < SHORT_INNER_AXIS)
        return false;
    return product->lines[COLUMNS].extent < FEW_COLUMNS ||
           llabs(product->inner.stride.of[COLUMNS]) <=
               llabs(product->lines[COLUMNS].stride.of[COLUMNS]);
}

/* For that many results, with each row padded. */
static int64_t tallies_size(const ProductJob *job, int64_t results) {
    return results * loops_of(job)->vectors * (goes_along(job) ? job->loops->lanes : 1);
}

static void multiply_matrix(Workspace *workspace, const Patch *patch, Offsets start) {
    const ProductJob *job = workspace->job;
    const Product *product = &job->product;
    const int64_t width = padded(job, patch->extent[COLUMNS]), count = patch->extent[ROWS] * width;
    const bool along = goes_along(job);
    double *tallies = workspace->room[ROOM_SUMS], *estimates = workspace->room[ROOM_ESTIMATES];
    float_mode_set(ROUND_UPWARD);
    memset(tallies, 0, (size_t)tallies_size(job, count) * sizeof *tallies);
    for (int64_t position = 0; position < product->inner.extent; position += job->depth) {
        Offsets at = moved(start, &product->inner, position);
        (along ? add_stretch_along : add_stretch_across)(
            workspace, patch, &at, smaller(job->depth, product->inner.extent - position));
    }
    if (along)
        loops_of(job)->collapse(tallies, count);
    loops_of(job)->estimate(estimates, tallies, vectors_for(job, count));
    float_mode_set(ROUND_NEAREST);
    for (int64_t row = 0; row < patch->extent[ROWS]; row++)
        results_finish(workspace,
                       &(Results){moved(start, &product->lines[ROWS], row),
                                  &product->lines[COLUMNS], patch->extent[COLUMNS]},
                       estimates + row * width * ESTIMATE_VECTORS);
}

static void run_streamed(Workspace *workspace, const Patch *patch) {
    for (int64_t batch = 0; batch < patch->extent[BATCHES]; batch++)
        multiply_matrix(workspace, patch, moved(patch->at, workspace->job->product.batch, batch));
}

void plan_streamed(ProductJob *job) {
    Product *product = &job->product;
    if (product->lines[ROWS].extent > product->lines[COLUMNS].extent)
        product_swap_factors(product);
    bool along = goes_along(job);
    int64_t rows = smaller(product->lines[ROWS].extent, FEW_ROWS);
    int64_t most = along ? ALONG_PATCH_COLUMNS : ACROSS_PATCH_RESULTS / rows;
    int64_t unit = along ? STREAMED_LINES : FEW_COLUMNS;
    job->run = run_streamed;
    job->depth = smaller(product->inner.extent, STREAMED_DEPTH);
    job_share(job, &(PatchLimits){{rows, unit, 1},
                                  {rows, most, INT32_MAX},
                                  job->in_pairs ? TALLY_PAIR_COST : TALLY_COST});

    int64_t depth = padded(job, job->depth), width = padded(job, job->patch_extent[COLUMNS]);
    int64_t converted = along ? STREAMED_LINES * smaller(depth, CONVERTED_LENGTH)
                              : PASS_ROWS * smaller(width, CONVERTED_LENGTH);
    job_reserve(job, ROOM_ROWS, rows * depth);
    job_reserve(job, ROOM_COLUMNS, converted);
    job_reserve(job, ROOM_GATHERED, larger(rows * depth, converted));
    job_reserve(job, ROOM_SUMS, tallies_size(job, rows * width));
    job_reserve(job, ROOM_ESTIMATES, rows * width * ESTIMATE_VECTORS);
    results_reserve(job, width);
}
