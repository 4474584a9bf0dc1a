#include "backends/cpu/product/results.h"

#include "backends/cpu/float_mode.h"
#include "backends/cpu/tuning.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static _Atomic int64_t second_tries, exact_results;

int64_t cpu_second_try_count(void) { return second_tries; }
int64_t cpu_exact_result_count(void) { return exact_results; }

static int64_t backlog_capacity(const ProductJob *job) {
    const int64_t *extent = job->patch_extent;
    return smaller(extent[ROWS] * extent[COLUMNS] * extent[BATCHES], PRODUCT_BACKLOG);
}

static bool has_adjacent_elements(const Product *product, int factor) {
    return product->inner.stride.of[factor] == operand_format(product, factor)->bytes;
}

/* All results of the backlog take a stretch before any takes the next. Neighbouring columns of a
 * row-major factor then find each other's cache lines. */
static int64_t settling_depth(const Product *product) {
    bool adjacent = has_adjacent_elements(product, ROWS) && has_adjacent_elements(product, COLUMNS);
    return smaller(adjacent ? SETTLING_DEPTH : STRIDED_SETTLING_DEPTH, product->inner.extent);
}

void results_reserve(ProductJob *job, int64_t count) {
    int64_t length = padded(job, count), capacity = padded(job, backlog_capacity(job));
    int64_t depth = padded(job, settling_depth(&job->product));
    job_reserve(job, ROOM_BIASES, length);
    job_reserve(job, ROOM_BITS, length);
    job_reserve(job, ROOM_GATHERED, larger(length, larger(depth, capacity)));
    job_reserve(job, ROOM_BACKLOG, capacity * (int64_t)(sizeof(Offsets) / sizeof(double)));
    job_reserve(job, ROOM_BACKLOG_LINES, 2 * depth);
    job_reserve(job, ROOM_BACKLOG_TALLIES,
                capacity * job->loops->tallies[true].vectors * job->loops->lanes);
    job_reserve(job, ROOM_BACKLOG_ESTIMATES, capacity * ESTIMATE_VECTORS);
    job_reserve(job, ROOM_BACKLOG_BIASES, capacity);
    job_reserve(job, ROOM_BACKLOG_BITS, capacity);
}

const double *results_biases(const Workspace *workspace, const Results *results) {
    const Product *product = &workspace->job->product;
    if (!product->bias.bytes)
        return NULL;
    workspace_read(workspace, workspace->room[ROOM_BIASES], PRODUCT_BIAS,
                   operand_view(product, PRODUCT_BIAS, &results->at, NULL, results->axis), 1,
                   results->count);
    return workspace->room[ROOM_BIASES];
}

static Offsets *backlog_of(const Workspace *workspace) {
    return (Offsets *)workspace->room[ROOM_BACKLOG];
}

void results_write(Workspace *workspace, const Results *results, bool any_undecided) {
    const ProductJob *job = workspace->job;
    const int64_t *bits = (const int64_t *)workspace->room[ROOM_BITS];
    job->isa->store(job->product.data[PRODUCT_OUT] + results->at.of[PRODUCT_OUT],
                    results->axis->stride.of[PRODUCT_OUT], job->product.rule.output.bytes, bits,
                    results->count);
    for (int64_t i = 0; any_undecided && i < results->count; i++) {
        if (bits[i] != UNDECIDED)
            continue;
        backlog_of(workspace)[workspace->backlog_count++] = moved(results->at, results->axis, i);
        if (workspace->backlog_count == backlog_capacity(job))
            results_settle(workspace);
    }
}

void results_finish(Workspace *workspace, const Results *results, const double *estimates) {
    const ProductJob *job = workspace->job;
    bool any_undecided = job->loops->round(
        estimates, vectors_for(job, results->count), results_biases(workspace, results),
        &job->product.rule.output, (int64_t *)workspace->room[ROOM_BITS]);
    results_write(workspace, results, any_undecided);
}

/* ---- Settling ---- */

static int compare_columns(const void *a, const void *b) {
    int64_t first = ((const Offsets *)a)->of[COLUMNS], second = ((const Offsets *)b)->of[COLUMNS];
    return (first > second) - (first < second);
}

/* The results come row by row. A strided column is slow to read, so its results go together. */
static void order_backlog(const Workspace *workspace) {
    const Product *product = &workspace->job->product;
    if (!has_adjacent_elements(product, COLUMNS) && product->inner.extent >= STRIDED_SETTLING_DEPTH)
        qsort(backlog_of(workspace), (size_t)workspace->backlog_count, sizeof(Offsets),
              compare_columns);
}

/* A result reads only those of its lines that the one before it did not have. */
static void add_stretch(const Workspace *workspace, const TallyLoops *loops, int64_t position,
                        int64_t length) {
    const ProductJob *job = workspace->job;
    const Product *product = &job->product;
    const Offsets *backlog = backlog_of(workspace);
    double *row = workspace->room[ROOM_BACKLOG_LINES], *lines[] = {row, row + padded(job, length)};
    double *tallies = workspace->room[ROOM_BACKLOG_TALLIES];
    const Runs column = {(const char *)lines[COLUMNS], dtype_format(DTYPE_FLOAT64), 0, 1,
                         vectors_for(job, length)};
    for (int64_t i = 0; i < workspace->backlog_count; i++) {
        Offsets at = moved(backlog[i], &product->inner, position);
        for (int factor = ROWS; factor <= COLUMNS; factor++)
            if (i == 0 || backlog[i].of[factor] != backlog[i - 1].of[factor])
                workspace_read(workspace, lines[factor], factor,
                               operand_view(product, factor, &at, NULL, &product->inner), 1,
                               length);
        loops->along(tallies + i * loops->vectors * job->loops->lanes, row, &column);
    }
}

static void estimate_backlog(const Workspace *workspace, const TallyLoops *loops) {
    const ProductJob *job = workspace->job;
    int64_t count = padded(job, workspace->backlog_count), length = job->product.inner.extent;
    int64_t depth = settling_depth(&job->product);
    double *tallies = workspace->room[ROOM_BACKLOG_TALLIES];
    memset(tallies, 0, (size_t)(count * loops->vectors * job->loops->lanes) * sizeof *tallies);
    for (int64_t position = 0; position < length; position += depth)
        add_stretch(workspace, loops, position, smaller(depth, length - position));
    loops->collapse(tallies, count);
    loops->estimate(workspace->room[ROOM_BACKLOG_ESTIMATES], tallies, vectors_for(job, count));
}

static const double *backlog_biases(const Workspace *workspace) {
    const ProductJob *job = workspace->job;
    const Format *format = &job->product.bias;
    if (!format->bytes)
        return NULL;
    char *gathered = (char *)workspace->room[ROOM_GATHERED];
    memset(gathered, 0, (size_t)(padded(job, workspace->backlog_count) * format->bytes));
    for (int64_t i = 0; i < workspace->backlog_count; i++)
        memcpy(gathered + i * format->bytes,
               job->product.data[PRODUCT_BIAS] + backlog_of(workspace)[i].of[PRODUCT_BIAS],
               (size_t)format->bytes);
    job->loops->convert(
        workspace->room[ROOM_BACKLOG_BIASES],
        &(Runs){gathered, format, 0, 1, vectors_for(job, workspace->backlog_count)});
    return workspace->room[ROOM_BACKLOG_BIASES];
}

static uint64_t exact_result(const Product *product, const Offsets *at) {
    int64_t words[MAX_PRODUCT_WORDS];
    memset(words, 0, (size_t)product->rule.exact_words * sizeof *words);
    for (int64_t position = 0; position < product->inner.extent; position++) {
        product_exact_add(words, product, at, position);
        if ((position + 1) % EXACT_MAX_ADDS == 0)
            exact_carry(words, &product->rule);
    }
    return product_exact_finish(words, product, at);
}

static void store_result(const Product *product, const Offsets *at, uint64_t bits) {
    store_bits(product->data[PRODUCT_OUT] + at->of[PRODUCT_OUT], product->rule.output.bytes, bits);
}

/* Writes the results that those loops decide, and leaves the others in the backlog. */
static void try_again(Workspace *workspace, const TallyLoops *loops) {
    const ProductJob *job = workspace->job;
    int64_t *bits = (int64_t *)workspace->room[ROOM_BACKLOG_BITS];
    int64_t count = workspace->backlog_count;
    if (count == 0)
        return;
    float_mode_set(ROUND_UPWARD);
    estimate_backlog(workspace, loops);
    float_mode_set(ROUND_NEAREST);
    job->loops->round(workspace->room[ROOM_BACKLOG_ESTIMATES], vectors_for(job, count),
                      backlog_biases(workspace), &job->product.rule.output, bits);
    Offsets *backlog = backlog_of(workspace);
    workspace->backlog_count = 0;
    for (int64_t i = 0; i < count; i++)
        if (bits[i] == UNDECIDED)
            backlog[workspace->backlog_count++] = backlog[i];
        else
            store_result(&job->product, &backlog[i], (uint64_t)bits[i]);
}

void results_settle(Workspace *workspace) {
    const ProductJob *job = workspace->job;
    const Offsets *backlog = backlog_of(workspace);
    if (workspace->backlog_count == 0)
        return;
    atomic_fetch_add_explicit(&second_tries, workspace->backlog_count, memory_order_relaxed);
    order_backlog(workspace);
    if (!job->in_pairs) /* where a line has outliers, a Tally is far tighter than the norms */
        try_again(workspace, &job->loops->tallies[false]);
    try_again(workspace, &job->loops->tallies[true]);
    atomic_fetch_add_explicit(&exact_results, workspace->backlog_count, memory_order_relaxed);
    for (int64_t i = 0; i < workspace->backlog_count; i++)
        store_result(&job->product, &backlog[i], exact_result(&job->product, &backlog[i]));
    workspace->backlog_count = 0;
}
