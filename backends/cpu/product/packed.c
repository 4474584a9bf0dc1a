/* The method for many rows and many columns. A stretch of each factor's lines is packed as
 * float64s, and the norms found on the way bound the error of the sums.
 *
 * For each stretch, a patch's rows are packed once. Its columns are packed a band at a time, and a
 * band stays in L2 while each panel of rows passes over it. */
#include "backends/cpu/float_mode.h"
#include "backends/cpu/prefetch.h"
#include "backends/cpu/product/results.h"
#include "backends/cpu/tuning.h"

#include <stdlib.h>
#include <string.h>

static Summation summation_of(const ProductJob *job) {
    return (Summation){job->depth, divide_up(job->product.inner.extent, job->depth), job->in_pairs};
}

/* Beyond PLAIN_STRETCHES, rounding the sum of the stretches would widen the bound too much. */
static bool has_tails(const ProductJob *job) {
    return job->in_pairs || job->product.inner.extent > PLAIN_STRETCHES * job->depth;
}

/* The odd vector keeps strips out of each other's cache sets. */
static int64_t strip_stride(const ProductJob *job) { return (job->depth | 1) * job->loops->lanes; }

static int64_t band_columns(const ProductJob *job) {
    return job->loops->lanes < 8 ? NARROW_BAND_COLUMNS : BAND_COLUMNS;
}

static int64_t padded_rows(const ProductJob *job, int64_t rows) {
    return round_up(rows, job->loops->packed.panel_rows);
}

static Strips some_strips(const ProductJob *job, Strips strips, int64_t first, int64_t count) {
    return (Strips){strips.values + first * strips.stride,
                    strips.measures + first * MEASURE_VECTORS * job->loops->lanes, strips.stride,
                    count};
}

static void prefetch_lines(Strided view, int64_t first, int64_t end, int64_t depth) {
    for (int64_t line = first; view.row_stride == view.bytes && line < end; line++)
        for (int64_t done = 0; done < depth * view.bytes; done += CACHE_LINE_BYTES)
            prefetch_for_later(view.data, line * view.column_stride + done);
}

/* Fills all the strips: with `count` lines from `at`, and then with zeros. */
static void pack_lines(const Workspace *workspace, const Strips *strips, int factor,
                       const Offsets *at, int64_t count, int64_t depth) {
    const ProductJob *job = workspace->job;
    const Product *product = &job->product;
    const PackedLoops *loops = &job->loops->packed;
    const Format *format = operand_format(product, factor);
    Strided view = operand_view(product, factor, at, &product->inner, &product->lines[factor]);
    int64_t lanes = job->loops->lanes, done = 0;
    if (view.column_stride == view.bytes) {
        done = count / loops->panel_rows * loops->panel_rows;
        loops->pack(strips, &(Runs){view.data, format, view.row_stride, depth, done / lanes});
    }
    char *gathered = (char *)workspace->room[ROOM_GATHERED];
    for (; done < count; done += GATHERED_LINES) {
        int64_t width = smaller(GATHERED_LINES, strips->count * lanes - done);
        Strided group = view;
        group.data += done * view.column_stride;
        gather(job->isa, gathered, width, group, depth, smaller(width, count - done));
        prefetch_lines(view, done + width, smaller(done + 2 * width, count), depth);
        Strips some = some_strips(job, *strips, done / lanes, width / lanes);
        loops->pack(&some, &(Runs){gathered, format, width * view.bytes, depth, some.count});
    }
    loops->close(strips);
}

static Sums sums_at(const ProductJob *job, double *memory, int64_t width, bool with_tails) {
    return (Sums){memory, with_tails ? memory + job->loops->packed.panel_rows * width : NULL,
                  width};
}

static void add_stretch(const Workspace *workspace, const Panel *panel, const Sums *sums,
                        bool is_first) {
    const ProductJob *job = workspace->job;
    const PackedLoops *loops = &job->loops->packed;
    if (!sums->tails) {
        loops->multiply(panel, sums, !is_first);
        return;
    }
    Sums stretch = sums_at(job, workspace->room[ROOM_STRETCH_SUMS], sums->stride, job->in_pairs);
    if (job->in_pairs)
        loops->multiply_in_pairs(panel, is_first ? sums : &stretch);
    else
        loops->multiply(panel, is_first ? sums : &stretch, false);
    if (!is_first)
        loops->accumulate(sums, &stretch, loops->panel_rows * panel->columns.count);
    else if (!job->in_pairs)
        memset(sums->tails, 0, (size_t)(loops->panel_rows * sums->stride) * sizeof(double));
}

/* Stores that miss the cache would hold up the rounding of the next row. */
static void prefetch_next_panel(const ProductJob *job, const Results *results) {
    const Product *product = &job->product;
    int64_t bytes = product->rule.output.bytes;
    if (results->axis->stride.of[PRODUCT_OUT] != bytes)
        return;
    int64_t next = job->loops->packed.panel_rows * product->lines[ROWS].stride.of[PRODUCT_OUT];
    for (int64_t done = 0; done < results->count * bytes; done += CACHE_LINE_BYTES)
        prefetch_for_later(product->data[PRODUCT_OUT] + results->at.of[PRODUCT_OUT], next + done);
}

/* `results` are those of the panel's first row. */
static void finish_panel(Workspace *workspace, const Panel *panel, const Sums *sums,
                         Results results, int64_t rows) {
    const ProductJob *job = workspace->job;
    const Axis *down = &job->product.lines[ROWS];
    const Summation summation = summation_of(job);
    const double *biases = NULL;
    for (int64_t row = 0; row < rows; row++, results.at = moved(results.at, down, 1)) {
        if (row == 0 || down->stride.of[PRODUCT_BIAS] != 0)
            biases = results_biases(workspace, &results);
        prefetch_next_panel(job, &results);
        bool any_undecided = job->loops->packed.round(panel, sums, row, &summation, biases,
                                                      &job->product.rule.output,
                                                      (int64_t *)workspace->room[ROOM_BITS]);
        results_write(workspace, &results, any_undecided);
    }
}

static Strips strips_of(const Workspace *workspace, int factor, int64_t lines) {
    return (Strips){workspace->room[ROOM_ROWS + factor],
                    workspace->room[ROOM_ROW_MEASURES + factor], strip_stride(workspace->job),
                    vectors_for(workspace->job, lines)};
}

/* Takes the stretch that starts at `position`, and after the last one writes the results. */
static void multiply_stretch(Workspace *workspace, const Patch *patch, int64_t position) {
    const ProductJob *job = workspace->job;
    const Product *product = &job->product;
    const int64_t panel_rows = job->loops->packed.panel_rows, rows = patch->extent[ROWS];
    const int64_t depth = smaller(job->depth, product->inner.extent - position);
    const bool is_last = position + depth == product->inner.extent, with_tails = has_tails(job);
    const Strips all_rows = strips_of(workspace, ROWS, padded_rows(job, rows));
    Offsets at = moved(patch->at, &product->inner, position);
    pack_lines(workspace, &all_rows, ROWS, &at, rows, depth);
    double *memory = workspace->room[ROOM_SUMS];
    for (int64_t column = 0; column < patch->extent[COLUMNS]; column += band_columns(job)) {
        int64_t width = smaller(band_columns(job), patch->extent[COLUMNS] - column);
        Panel panel = {.columns = strips_of(workspace, COLUMNS, width), .depth = depth};
        panel.columns.measures += column * MEASURE_VECTORS;
        Offsets band = moved(at, &product->lines[COLUMNS], column);
        pack_lines(workspace, &panel.columns, COLUMNS, &band, width, depth);
        for (int64_t row = 0; row < rows; row += panel_rows) {
            panel.rows =
                some_strips(job, all_rows, vectors_for(job, row), vectors_for(job, panel_rows));
            Sums sums = sums_at(job, memory, padded(job, width), with_tails);
            add_stretch(workspace, &panel, &sums, position == 0);
            if (is_last) {
                Offsets first = moved(moved(band, &product->inner, -position), product->lines, row);
                finish_panel(workspace, &panel, &sums,
                             (Results){first, &product->lines[COLUMNS], width},
                             smaller(panel_rows, rows - row));
            }
            if (job->depth < product->inner.extent) /* otherwise no panel's sums need be kept */
                memory += (1 + with_tails) * panel_rows * sums.stride;
        }
    }
}

static void run_packed(Workspace *workspace, const Patch *patch) {
    const ProductJob *job = workspace->job;
    float_mode_set(ROUND_NEAREST);
    for (int64_t batch = 0; batch < patch->extent[BATCHES]; batch++) {
        Patch matrix = *patch;
        matrix.at = moved(patch->at, job->product.batch, batch);
        job->loops->packed.start(workspace->room[ROOM_ROW_MEASURES],
                                 vectors_for(job, padded_rows(job, patch->extent[ROWS])));
        job->loops->packed.start(workspace->room[ROOM_COLUMN_MEASURES],
                                 vectors_for(job, patch->extent[COLUMNS]));
        for (int64_t position = 0; position < job->product.inner.extent; position += job->depth)
            multiply_stretch(workspace, &matrix, position);
    }
}

void plan_packed(ProductJob *job) {
    Product *product = &job->product;
    if (llabs(product->lines[ROWS].stride.of[PRODUCT_OUT]) <
        llabs(product->lines[COLUMNS].stride.of[PRODUCT_OUT]))
        product_swap_factors(product); /* a vector's results are then neighbours in memory */
    int64_t lanes = job->loops->lanes, panel_rows = job->loops->packed.panel_rows;
    job->run = run_packed;
    job->depth = divide_up(product->inner.extent, divide_up(product->inner.extent, PACKED_DEPTH));
    job_share(job, &(PatchLimits){{panel_rows, TILE_STRIPS * lanes, 1},
                                  {PACKED_PATCH_SIDE, PACKED_PATCH_SIDE, INT32_MAX},
                                  job->in_pairs ? PACKED_PAIR_COST : PACKED_COST});

    int64_t rows = padded_rows(job, job->patch_extent[ROWS]);
    int64_t columns = padded(job, job->patch_extent[COLUMNS]);
    int64_t band = smaller(columns, band_columns(job)), planes = 1 + has_tails(job);
    bool keeps_sums = job->depth < product->inner.extent;
    job_reserve(job, ROOM_ROWS, vectors_for(job, rows) * strip_stride(job));
    job_reserve(job, ROOM_COLUMNS, vectors_for(job, band) * strip_stride(job));
    job_reserve(job, ROOM_ROW_MEASURES, rows * MEASURE_VECTORS);
    job_reserve(job, ROOM_COLUMN_MEASURES, columns * MEASURE_VECTORS);
    job_reserve(job, ROOM_SUMS, planes * (keeps_sums ? rows * columns : panel_rows * band));
    job_reserve(job, ROOM_STRETCH_SUMS, planes * panel_rows * band);
    job_reserve(job, ROOM_GATHERED, GATHERED_LINES * job->depth);
    results_reserve(job, band);
}
