#include "backends/cpu/product/results.h"

#include "backends/cpu/float_mode.h"
#include "backends/cpu/tuning.h"

#include <stdatomic.h>
#include <string.h>

static _Atomic int64_t second_tries, exact_results;

int64_t cpu_second_try_count(void) { return second_tries; }
int64_t cpu_exact_result_count(void) { return exact_results; }

static int64_t backlog_capacity(const ProductJob *job) {
    const int64_t *extent = job->patch_extent;
    return smaller(extent[ROWS] * extent[COLUMNS] * extent[BATCHES], PRODUCT_BACKLOG);
}

/* All results of the backlog take a stretch before any takes the next. Neighbouring columns of a
 * row-major factor then find each other's cache lines. */
static int64_t settling_depth(const Product *product) {
    bool adjacent = product->inner.stride.of[0] == product->rule.input.bytes &&
                    product->inner.stride.of[1] == product->rule.second_input.bytes;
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

static void estimate_backlog(const Workspace *workspace) {
    const ProductJob *job = workspace->job;
    const Product *product = &job->product;
    const TallyLoops *loops = &job->loops->tallies[true];
    int64_t count = padded(job, workspace->backlog_count), depth = settling_depth(product);
    int64_t tally_size = (int64_t)loops->vectors * job->loops->lanes;
    double *tallies = workspace->room[ROOM_BACKLOG_TALLIES];
    double *row = workspace->room[ROOM_BACKLOG_LINES], *column = row + padded(job, depth);
    memset(tallies, 0, (size_t)(count * tally_size) * sizeof *tallies);
    for (int64_t position = 0; position < product->inner.extent; position += depth) {
        int64_t length = smaller(depth, product->inner.extent - position);
        for (int64_t i = 0; i < workspace->backlog_count; i++) {
            Offsets at = moved(backlog_of(workspace)[i], &product->inner, position);
            workspace_read(workspace, row, ROWS,
                           operand_view(product, ROWS, &at, NULL, &product->inner), 1, length);
            Runs run = workspace_read(workspace, column, COLUMNS,
                                      operand_view(product, COLUMNS, &at, NULL, &product->inner), 1,
                                      length);
            loops->along(tallies + i * tally_size, row, &run);
        }
    }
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

void results_settle(Workspace *workspace) {
    const ProductJob *job = workspace->job;
    const Product *product = &job->product;
    int64_t count = workspace->backlog_count, exact = 0;
    if (count == 0)
        return;
    int64_t *bits = (int64_t *)workspace->room[ROOM_BACKLOG_BITS];
    float_mode_set(ROUND_UPWARD);
    estimate_backlog(workspace);
    float_mode_set(ROUND_NEAREST);
    job->loops->round(workspace->room[ROOM_BACKLOG_ESTIMATES], vectors_for(job, count),
                      backlog_biases(workspace), &product->rule.output, bits);
    for (int64_t i = 0; i < count; i++) {
        const Offsets *at = &backlog_of(workspace)[i];
        exact += bits[i] == UNDECIDED;
        store_bits(product->data[PRODUCT_OUT] + at->of[PRODUCT_OUT], product->rule.output.bytes,
                   bits[i] == UNDECIDED ? exact_result(product, at) : (uint64_t)bits[i]);
    }
    workspace->backlog_count = 0;
    atomic_fetch_add_explicit(&second_tries, count, memory_order_relaxed);
    atomic_fetch_add_explicit(&exact_results, exact, memory_order_relaxed);
}
