#include "layout.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

Layout layout_vector(int64_t length) {
    return (Layout){.rank = 1, .shape = {length}, .strides = {1}, .reduced = 1};
}

Layout layout_rows(int64_t count, int64_t length) {
    return (Layout){.rank = 2, .shape = {count, length}, .strides = {length, 1}, .reduced = 2};
}

Layout layout_columns(int64_t count, int64_t length) {
    return (Layout){.rank = 2, .shape = {length, count}, .strides = {count, 1}, .reduced = 1};
}

void layout_make_compact(Layout *layout) {
    int64_t stride = 1;
    for (int32_t axis = layout->rank - 1; axis >= 0; axis--) {
        layout->strides[axis] = stride;
        stride *= layout->shape[axis];
    }
}

bool layout_is_compact(const Layout *layout) {
    Layout compact = *layout;
    layout_make_compact(&compact);
    return memcmp(compact.strides, layout->strides, sizeof compact.strides) == 0;
}

bool layout_may_overlap(const Layout *layout) {
    for (int32_t axis = 0; axis < layout->rank; axis++) {
        const int64_t step = llabs(layout->strides[axis]);
        int64_t reach = 0; /* of the other axes whose steps are no longer */
        for (int32_t other = 0; other < layout->rank; other++)
            if (other != axis && llabs(layout->strides[other]) <= step)
                reach += (layout->shape[other] - 1) * llabs(layout->strides[other]);
        if (layout->shape[axis] > 1 && reach >= step)
            return true;
    }
    return false;
}

void layout_scramble(Layout *layout, Random *random, bool may_overlap) {
    int32_t order[LAYOUT_MAX_RANK] = {0};
    for (int32_t i = 0; i < layout->rank; i++) {
        const int64_t other = random_below(random, i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    int64_t stride = 1;
    for (int32_t i = 0; i < layout->rank; i++) {
        const int32_t axis = order[i];
        if (may_overlap && random_one_in(random, 8)) {
            layout->strides[axis] = random_below(random, 2);
            continue;
        }
        if (random_one_in(random, 5))
            stride *= 2;
        layout->strides[axis] = random_one_in(random, 4) ? -stride : stride;
        stride *= layout->shape[axis] + random_one_in(random, 4);
    }
}

/* Spread evenly over the powers of two, and often on or next to one. */
static int64_t random_extent(Random *random, int64_t most) {
    const int64_t power = INT64_C(1) << random_below(random, 64 - __builtin_clzll((uint64_t)most));
    int64_t extent = power;
    if (random_one_in(random, 2))
        extent += random_below(random, power);
    else if (power > 1)
        extent += random_below(random, 3) - 1;
    return extent < most ? extent : most;
}

Layout layout_random(Random *random, int64_t most_elements) {
    Layout layout = {0};
    layout.rank = (int32_t)(random_one_in(random, 4) ? random_below(random, LAYOUT_MAX_RANK + 1)
                                                     : 2 + random_below(random, 2));
    for (int32_t axis = 0; axis < layout.rank; axis++) {
        const int64_t extent = random_extent(random, most_elements);
        most_elements /= extent;
        /* Early draws have the most room, so each goes to a random axis. */
        const int64_t other = random_below(random, axis + 1);
        layout.shape[axis] = layout.shape[other];
        layout.shape[other] = random_one_in(random, 100) ? 0 : extent;
    }
    layout.reduced = (unsigned)random_below(random, INT64_C(1) << layout.rank);
    if (layout.reduced == 0) /* reducing nothing deserves few of the cases */
        layout.reduced = (unsigned)random_below(random, INT64_C(1) << layout.rank);
    layout.margin = random_one_in(random, 2) ? 0 : random_below(random, 18);
    if (random_one_in(random, 3))
        layout_make_compact(&layout);
    else
        layout_scramble(&layout, random, true);
    return layout;
}

Layout layout_random_part(const Layout *full, Random *random) {
    const bool is_whole = random_one_in(random, 2);
    const int32_t dropped =
        is_whole || random_one_in(random, 2) ? 0 : (int32_t)random_below(random, full->rank + 1);
    Layout part = {.rank = full->rank - dropped};
    for (int32_t axis = 0; axis < part.rank; axis++)
        part.shape[axis] = !is_whole && random_one_in(random, 3) ? 1 : full->shape[dropped + axis];
    part.margin = random_one_in(random, 3) ? random_below(random, 18) : 0;
    if (random_one_in(random, 3))
        layout_scramble(&part, random, true);
    else
        layout_make_compact(&part);
    return part;
}

Layout layout_broadcast(const Layout *part, const Layout *full) {
    Layout view = *full;
    view.margin = part->margin;
    for (int32_t axis = 0; axis < full->rank; axis++) {
        const int32_t own = axis - (full->rank - part->rank);
        view.strides[axis] = own >= 0 && part->shape[own] != 1 ? part->strides[own] : 0;
    }
    return view;
}

int64_t layout_count(const Layout *layout, unsigned axes) {
    int64_t count = 1;
    for (int32_t axis = 0; axis < layout->rank; axis++)
        if (axes >> axis & 1)
            count *= layout->shape[axis];
    return count;
}

void layout_offsets(const Layout *layout, unsigned axes, int64_t *offsets) {
    if (layout_count(layout, axes) == 0)
        return;
    int64_t count = 1;
    offsets[0] = 0;
    for (int32_t axis = layout->rank - 1; axis >= 0; axis--) {
        if (!(axes >> axis & 1))
            continue;
        const int64_t inner = count;
        count *= layout->shape[axis];
        for (int64_t i = inner; i < count; i++)
            offsets[i] = offsets[i - inner] + layout->strides[axis];
    }
}

int64_t layout_offset_at(const Layout *layout, unsigned axes, int64_t index) {
    int64_t offset = 0;
    for (int32_t axis = layout->rank - 1; axis >= 0 && index > 0; axis--) {
        if (!(axes >> axis & 1))
            continue;
        offset += index % layout->shape[axis] * layout->strides[axis];
        index /= layout->shape[axis];
    }
    return offset;
}

int64_t layout_span(const Layout *layout) {
    if (layout_count(layout, ~0U) == 0)
        return 2 * layout->margin;
    int64_t span = 1 + (2 * layout->margin);
    for (int32_t axis = 0; axis < layout->rank; axis++)
        span += (layout->shape[axis] - 1) * llabs(layout->strides[axis]);
    return span;
}

int64_t layout_origin(const Layout *layout) {
    int64_t origin = layout->margin;
    if (layout_count(layout, ~0U) == 0)
        return origin;
    for (int32_t axis = 0; axis < layout->rank; axis++)
        if (layout->strides[axis] < 0)
            origin -= (layout->shape[axis] - 1) * layout->strides[axis];
    return origin;
}

static void print_list(const char *label, const int64_t *values, int32_t count, FILE *file) {
    (void)fprintf(file, "%s [", label);
    for (int32_t i = 0; i < count; i++)
        (void)fprintf(file, "%s%" PRId64, i ? ", " : "", values[i]);
    (void)fputc(']', file);
}

int layout_edges(int64_t length, int64_t edges[LAYOUT_MAX_EDGES]) {
    int count = 0;
    for (int64_t power = 1; power <= length; power *= 2) {
        const int64_t borders[] = {power, length / power * power, length - power};
        for (int i = 0; i < 6; i++) {
            const int64_t edge = borders[i / 2] - (i % 2);
            bool is_new = edge >= 0 && edge < length;
            for (int j = 0; j < count && is_new; j++)
                is_new = edges[j] != edge;
            if (is_new && count < LAYOUT_MAX_EDGES)
                edges[count++] = edge;
        }
    }
    return count;
}

void layout_print(const Layout *layout, FILE *file) {
    print_list("shape", layout->shape, layout->rank, file);
    print_list(", strides", layout->strides, layout->rank, file);
    (void)fprintf(file, ", margin %" PRId64, layout->margin);

    int64_t axes[LAYOUT_MAX_RANK] = {0};
    int32_t count = 0;
    for (int32_t axis = 0; axis < layout->rank; axis++)
        if (layout->reduced >> axis & 1)
            axes[count++] = axis;
    if (count > 0)
        print_list(", axes", axes, count, file);
}
