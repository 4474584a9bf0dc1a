#include "backends/cuda/product/methods.h"

#include "backends/cuda/product/moduli.h"

#include <stdlib.h>

enum { MAX_GRID_Y = 65535, PANEL_ALIGNMENT = 1024 };

/* ---- How the factors can be read ---- */

/* Whether the operand's start is a multiple of `bytes`, in every batch and all along `steps`. */
static bool is_aligned(const Product *product, int operand, const Axis *steps, int bytes) {
    uint64_t offsets = (uintptr_t)product->data[operand];
    offsets |= steps->extent > 1 ? (uint64_t)steps->stride.of[operand] : 0;
    for (int axis = 0; axis < product->batch_rank; axis++)
        offsets |= (uint64_t)product->batch[axis].stride.of[operand];
    return offsets % (uint64_t)bytes == 0;
}

static bool has_adjacent_elements(const Product *product, int factor, const Axis *along) {
    int bytes = input_format(&product->rule, factor)->bytes;
    return (bytes == 2 || bytes == 4) && along->stride.of[factor] == bytes;
}

static void describe_layout(ProductJob *job) {
    const Product *product = &job->product;
    const Axis *inner = &product->inner, *columns = &product->lines[1];
    for (int factor = 0; factor < 2; factor++) {
        const Axis *lines = &product->lines[factor];
        job->is_packed[factor] = has_adjacent_elements(product, factor, inner) &&
                                 is_aligned(product, factor, lines, LOAD_BYTES);
        job->is_across[factor] =
            lines->extent > 1 && llabs(lines->stride.of[factor]) < llabs(inner->stride.of[factor]);
    }
    job->has_packed_columns = has_adjacent_elements(product, 1, columns) &&
                              columns->extent % 4 == 0 &&
                              is_aligned(product, 1, inner, 4 * product->rule.second_input.bytes);
    const Axis *rows = &product->lines[0];
    int bytes = product->rule.output.bytes;
    job->has_plain_results = columns->stride.of[PRODUCT_OUT] == bytes &&
                             is_aligned(product, PRODUCT_OUT, rows, 2 * bytes) &&
                             rows->stride.of[PRODUCT_BIAS] == 0;
}

/* ---- Panels of residues ---- */

void panel_set_size(Panel *panel, int64_t batches, const int64_t lines[2], int64_t positions) {
    panel->batches = (int)batches;
    panel->positions = (int)positions;
    panel->chunk_slabs = (int)divide_up(positions, SLAB);
    for (int factor = 0; factor < 2; factor++) {
        int unit = 1 + factor; /* a task takes two slabs of columns */
        panel->lines[factor] = (int)lines[factor];
        panel->slabs[factor] = (int)divide_up(lines[factor], (int64_t)unit * SLAB) * unit;
    }
}

/* The arrays of a panel, in the order in which they lie in the workspace. */
enum { SUMS, RESIDUES, FACTS = RESIDUES + 2, PANEL_ARRAYS = FACTS + 2 };

static int64_t array_bytes(const Panel *panel, int moduli, int array) {
    int64_t slab_of_each = (int64_t)panel->batches * moduli * SLAB_BYTES;
    if (array == SUMS)
        return slab_of_each * panel->slabs[0] * panel->slabs[1];
    if (array < FACTS)
        return slab_of_each * panel->slabs[array - RESIDUES] * panel->chunk_slabs;
    return (int64_t)panel->batches * panel->lines[array - FACTS] * (int64_t)sizeof(Line);
}

static size_t panel_bytes(const Panel *panel, int moduli) {
    int64_t bytes = PANEL_ALIGNMENT;
    for (int array = 0; array < PANEL_ARRAYS; array++)
        bytes += array_bytes(panel, moduli, array);
    return (size_t)bytes;
}

static int64_t halved(int64_t extent) { return divide_up(extent, (int64_t)4 * SLAB) * 2 * SLAB; }

/* Each further panel splits some lines again, and each further chunk reads and writes the sums
 * again. Returns false if only a panel too small to be fast would fit. */
static bool choose_panel(size_t room, Method *method) {
    const Product *product = &method->job.product;
    Panel *panel = &method->job.panel;
    int moduli = moduli_count(product);
    int64_t lines[2] = {product->lines[0].extent, product->lines[1].extent};
    int64_t positions = product->inner.extent;
    while (positions > MAX_CHUNK)
        positions = halved(positions);
    for (;;) {
        int64_t *longer = &lines[lines[1] > lines[0]];
        panel_set_size(panel, 1, lines, positions);
        if (*longer <= MAX_PANEL_LINES && panel_bytes(panel, moduli) <= room)
            break;
        if (*longer <= WIDE_PANEL_LINES && positions > LEAST_PANEL_SIDE * 2)
            positions = halved(positions);
        else if (*longer > LEAST_PANEL_SIDE)
            *longer = halved(*longer);
        else
            return false;
    }
    int64_t fit =
        (int64_t)((room - PANEL_ALIGNMENT) / (panel_bytes(panel, moduli) - PANEL_ALIGNMENT));
    panel->batches = (int)smaller(smaller(fit, MAX_GRID_Y), product->batch_count);
    method->workspace_bytes = panel_bytes(panel, moduli);
    return true;
}

static bool suits_residues(const Product *product) {
    double rows = (double)product->lines[0].extent, columns = (double)product->lines[1].extent;
    int64_t length = product->inner.extent;
    double terms = rows * columns * (double)length * (double)product->batch_count;
    return length >= LEAST_RESIDUE_LENGTH && length <= MAX_RESIDUE_LENGTH &&
           rows * columns >= LEAST_RESIDUE_REUSE * (rows + columns) && terms >= LEAST_RESIDUE_TERMS;
}

/* ---- Blocks and parts ---- */

/* The inner axis is split to give `busy` blocks work, and to keep the bounds of long sums tight. */
static void choose_parts(int rows, int columns, int busy, size_t room, Method *method) {
    ProductJob *job = &method->job;
    const Product *product = &job->product;
    int64_t length = product->inner.extent;
    job->blocks[0] = divide_up(product->lines[0].extent, rows);
    job->blocks[1] = divide_up(product->lines[1].extent, columns);
    int64_t part_bytes = product_result_count(product) * PART_RESULT_BYTES;
    int64_t parts = smaller(busy / (job->blocks[0] * job->blocks[1] * product->batch_count),
                            length / LEAST_PRODUCT_PART);
    parts = smaller(larger(parts, divide_up(length, LONG_PRODUCT_PART)), MAX_PARTS);
    parts = larger(smaller(parts, (int64_t)room / part_bytes), 1);
    job->part_length = divide_up(length, parts * PART_UNIT) * PART_UNIT;
    job->parts = (int)divide_up(length, job->part_length);
    method->workspace_bytes = job->parts > 1 ? (size_t)(job->parts * part_bytes) : 0;
}

static GpuKernel choose_kernel(size_t room, Method *method) {
    Product *product = &method->job.product;
    const Rule *rule = &product->rule;
    const Axis *lines = product->lines;
    bool is_narrow =
        rule->input.bytes < 8 && rule->second_input.bytes < 8 && rule->output.bytes < 8;
    int64_t length = product->inner.extent;
    if (length == 0 ||
        (lines[0].extent * lines[1].extent <= SMALL_RESULTS && length <= SMALL_LENGTH))
        return MULTIPLY_SMALL;
    if (is_narrow && smaller(lines[0].extent, lines[1].extent) <= MOST_FEW_LINES) {
        if (lines[1].extent < lines[0].extent)
            product_swap_factors(product);
        choose_parts(FEW_ROWS, FEW_COLUMNS, BUSY_MULTIPROCESSORS * FEW_BLOCKS, room, method);
        return MULTIPLY_FEW_LINES;
    }
    /* A warp writes neighbouring columns. */
    if (llabs(lines[0].stride.of[PRODUCT_OUT]) < llabs(lines[1].stride.of[PRODUCT_OUT]))
        product_swap_factors(product);
    if (is_narrow && suits_residues(product) && choose_panel(room, method))
        return MULTIPLY_RESIDUES;
    int resident = is_narrow ? TILE_BLOCKS : PAIR_BLOCKS;
    choose_parts(TILE_LINES, TILE_LINES, BUSY_MULTIPROCESSORS * resident, room, method);
    return is_narrow ? MULTIPLY_TILES : MULTIPLY_PAIRS;
}

void method_choose(const Call *call, size_t room, Method *method) {
    *method = (Method){.job.parts = 1};
    product_prepare(call, &method->job.product);
    method->kernel = choose_kernel(room < MAX_PRODUCT_BYTES ? room : MAX_PRODUCT_BYTES, method);
    if (method->job.part_length > MAX_PART_LENGTH) { /* for want of room, or past 2^41 */
        method->kernel = MULTIPLY_SMALL;
        method->job.parts = 1;
        method->workspace_bytes = 0;
    }
    describe_layout(&method->job);
}

void method_use_workspace(Method *method, char *workspace) {
    ProductJob *job = &method->job;
    job->part_results = workspace;
    if (method->kernel != MULTIPLY_RESIDUES)
        return;
    moduli_choose(&job->product, &job->moduli);
    Panel *panel = &job->panel;
    void *arrays[PANEL_ARRAYS];
    workspace += -(uintptr_t)workspace % PANEL_ALIGNMENT;
    for (int array = 0; array < PANEL_ARRAYS; array++) {
        arrays[array] = workspace;
        workspace += array_bytes(panel, job->moduli.count, array);
    }
    panel->sums = arrays[SUMS];
    for (int factor = 0; factor < 2; factor++) {
        panel->residues[factor] = arrays[RESIDUES + factor];
        panel->facts[factor] = arrays[FACTS + factor];
    }
}
