/* Lays out the factors and the bias of a product, and fills them from the pools. */
#include "product.h"

#include <math.h>
#include <stdlib.h>

/* The products that are worked out for one case: about 10 ms. */
enum { WORKED_TERMS = 3 << 19, LEAST_POOL = 3 };

static int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

/* ---- Layouts ---- */

static Layout without_axis(Layout layout, int32_t axis) {
    layout.rank--;
    for (int32_t i = axis; i < layout.rank; i++) {
        layout.shape[i] = layout.shape[i + 1];
        layout.strides[i] = layout.strides[i + 1];
    }
    layout.shape[layout.rank] = layout.strides[layout.rank] = 0;
    return layout;
}

static Layout transposed(Layout layout) {
    const Layout old = layout;
    for (int32_t i = 0; i < 2; i++) {
        layout.shape[old.rank - 1 - i] = old.shape[old.rank - 2 + i];
        layout.strides[old.rank - 1 - i] = old.strides[old.rank - 2 + i];
    }
    return layout;
}

Layout product_without_vector_axes(const Problem *problem, Layout layout) {
    if (problem->factors[0].is_vector && layout.rank >= 2)
        layout = without_axis(layout, layout.rank - 2);
    if (problem->factors[1].is_vector && layout.rank >= 1)
        layout = without_axis(layout, layout.rank - 1);
    return layout;
}

static Layout padded(Layout layout, int64_t padding) {
    layout.shape[layout.rank - 1] += padding;
    layout_make_compact(&layout);
    layout.shape[layout.rank - 1] -= padding;
    return layout;
}

/* With every batch axis, then the lines, and then the inner axis. */
static Layout lay_out_factor(const Case *source, const Factor *factor, Random *random) {
    const Problem *problem = source->details;
    Layout layout = source->layout;
    const int32_t lines = layout.rank - 2;
    for (int32_t axis = 0; axis < lines; axis++)
        if (factor->is_vector || factor->broadcast >> axis & 1)
            layout.shape[axis] = 1;
    layout.shape[lines] = factor->storage == STORED_ONCE ? 1 : factor->lines;
    layout.shape[lines + 1] = problem->inner;

    const bool is_shifted = factor->storage == STORED_SHIFTED;
    const int64_t padding = is_shifted ? random_below(random, 9) : 0;
    if (factor->storage == STORED_BY_POSITION || (is_shifted && random_one_in(random, 2)))
        layout = transposed(padded(transposed(layout), padding));
    else
        layout = padded(layout, padding);
    if (factor->storage == STORED_SCRAMBLED)
        layout_scramble(&layout, random, false);
    if (is_shifted || factor->storage == STORED_SCRAMBLED)
        layout.margin = 1 + random_below(random, 7);
    if (factor->storage == STORED_ONCE) {
        layout.shape[lines] = factor->lines;
        layout.strides[lines] = 0;
    }
    return layout;
}

/* As the call takes it. A factor may lack leading axes that the other one has. */
static Layout as_argument(const Problem *problem, int index, Layout layout) {
    const Factor *factor = &problem->factors[index], *other = &problem->factors[1 - index];
    while (factor->is_vector && layout.rank > 1)
        layout = without_axis(layout, 0);
    if (layout.rank > 2 && !other->is_vector && factor->broadcast & ~other->broadcast & 1)
        layout = without_axis(layout, 0);
    return index == 1 && !factor->is_vector ? transposed(layout) : layout;
}

static Layout lay_out_bias(const Case *source, Random *random) {
    const Problem *problem = source->details;
    Layout layout = {0};
    if (problem->bias == BIAS_RANDOM)
        return layout_random_part(&source->layout, random);
    if (problem->bias == BIAS_PER_RESULT)
        layout = source->layout;
    if (problem->bias == BIAS_PER_COLUMN)
        layout = (Layout){.rank = 1, .shape = {problem->factors[1].lines}};
    if (problem->bias == BIAS_PER_ROW)
        layout = (Layout){.rank = 2, .shape = {problem->factors[0].lines, 1}};
    layout_make_compact(&layout);
    return layout;
}

/* ---- Pools ---- */

/* The factor's lines, each stored one once: its layout without the inner axis. */
static Layout stored_lines(Layout layout) {
    layout = without_axis(layout, layout.rank - 1);
    if (layout.strides[layout.rank - 1] == 0 && layout.shape[layout.rank - 1] > 1)
        layout.shape[layout.rank - 1] = 1;
    return layout;
}

static Layout number_lines(const Case *source, int index, Layout lines) {
    layout_make_compact(&lines);
    lines.shape[lines.rank++] = 1;
    if (index == 1)
        lines = transposed(lines);
    return layout_broadcast(&lines, &source->layout);
}

/* How many lines of each factor can be paired with each other in the time allowed. */
static void count_worked_lines(const int64_t *lines, int64_t inner, int64_t *worked) {
    /* Rounding a result costs as much as so many terms, and drawing a line as so many results. */
    enum { ROUNDING_TERMS = 100, DRAWING_LINES = 6 };
    const int64_t pairs = WORKED_TERMS / (inner + ROUNDING_TERMS);
    const int fewer = lines[1] < lines[0];
    worked[fewer] = smaller(lines[fewer], LEAST_POOL + (int64_t)sqrt((double)pairs));
    worked[1 - fewer] =
        smaller(lines[1 - fewer], LEAST_POOL + (pairs / (worked[fewer] + DRAWING_LINES)));
}

static ProductFacts *create_facts(const Problem *problem, const int64_t *lines, Random *random) {
    int64_t worked[2], counts[2];
    count_worked_lines(lines, problem->inner, worked);
    for (int i = 0; i < 2; i++)
        counts[i] = problem->has_distinct_lines ? lines[i] : worked[i];
    const size_t elements = (size_t)((counts[0] + counts[1]) * problem->inner);
    ProductFacts *facts = check_allocate(1, sizeof *facts + (elements * sizeof(uint64_t)) +
                                                ((size_t)(lines[0] + lines[1]) * sizeof(int32_t)));
    *facts = (ProductFacts){0};
    for (int i = 0; i < 2; i++) {
        Pool *pool = &facts->pools[i];
        pool->count = counts[i];
        pool->sample_step = worked[i] ? counts[i] / worked[i] : 1;
        pool->elements = (uint64_t *)(facts + 1) + (i * counts[0] * problem->inner);
        pool->picks = (int32_t *)((uint64_t *)(facts + 1) + elements) + (i * lines[0]);
        for (int64_t line = 0; line < lines[i]; line++)
            pool->picks[line] =
                (int32_t)(line < counts[i] ? line : random_below(random, counts[i]));
    }
    return facts;
}

/* A few positions of all lines at a time, unless the elements of a line are the adjacent ones. */
static void copy_lines(const Stored *stored, const Layout *layout, const Pool *pool) {
    const Layout lines = stored_lines(*layout);
    const int64_t count = layout_count(&lines, ~0U), length = layout->shape[layout->rank - 1];
    const Encoding type = stored->type;
    const int64_t size = (int64_t)type.size, step = layout->strides[layout->rank - 1] * size;
    int64_t *offsets = check_allocate(count, sizeof *offsets);
    layout_offsets(&lines, ~0U, offsets);
    const int64_t run = llabs(step) <= 2 * size ? length : 8;
    for (int64_t start = 0; start < length; start += run)
        for (int64_t line = 0; line < count; line++) {
            const uint64_t *from = pool->elements + (pool->picks[line] * length);
            unsigned char *to = stored->origin + (offsets[line] * size);
            for (int64_t i = start, end = smaller(start + run, length); i < end; i++)
                encoding_store(&type, to + (i * step), from[i]);
        }
    free(offsets);
}

static void add_bias(Input *input, ProductFacts *facts, Random *random) {
    const Problem *problem = input->source->details;
    const Layout layout = lay_out_bias(input->source, random);
    facts->bias_view = layout_broadcast(&layout, &input->source->layout);
    /* An axis that a vector leaves out has extent 1, so the elements stay where they are. */
    const Stored *stored =
        input_add(input, product_without_vector_axes(problem, layout), &problem->bias_type, random);
    product_draw_bias_values(problem, facts->bias_values, random);
    for (size_t byte = 0; byte < stored->bytes; byte += stored->type.size)
        encoding_store(&stored->type, stored->storage + byte,
                       facts->bias_values[random_below(random, BIAS_VALUE_COUNT)]);
}

void product_fill_input(Input *input, Random *random) {
    const Case *source = input->source;
    const Problem *problem = source->details;
    input_mix_types(input, &problem->factors[0].type, &problem->factors[1].type);
    Encoding output = problem->has_chosen_output ? problem->output : input->type;
    if (output.size == 1)
        encoding_init(&output, (DLDataType){kDLFloat, 32, 1});

    Layout layouts[2], lines[2];
    int64_t counts[2];
    for (int i = 0; i < 2; i++) {
        layouts[i] = lay_out_factor(source, &problem->factors[i], random);
        lines[i] = stored_lines(layouts[i]);
        counts[i] = layout_count(&lines[i], ~0U);
    }
    ProductFacts *facts = input->facts = create_facts(problem, counts, random);
    product_fill_pools(problem, &output, facts->pools, random);
    for (int i = 0; i < 2; i++) {
        facts->pools[i].numbering = number_lines(source, i, lines[i]);
        copy_lines(input_add(input, as_argument(problem, i, layouts[i]), &problem->factors[i].type,
                             random),
                   &layouts[i], &facts->pools[i]);
    }
    if (problem->bias != BIAS_NONE)
        add_bias(input, facts, random);
}
