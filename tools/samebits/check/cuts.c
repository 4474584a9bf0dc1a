#include "cuts.h"

#include <inttypes.h>
#include <string.h>

static int32_t draw_reduced_axis(const Layout *layout, Random *random) {
    for (;;) {
        const int32_t axis = (int32_t)random_below(random, layout->rank);
        if (layout->reduced >> axis & 1)
            return axis;
    }
}

/* Often at an end, which leaves an empty chunk. */
static int64_t draw_cut(int64_t extent, Random *random) {
    if (random_one_in(random, 4))
        return random_one_in(random, 2) ? 0 : extent;
    return (int64_t)(random_bits(random) % (uint64_t)(extent + 1));
}

static void cut_a_chunk(Cuts *cuts, const Layout *layout, Random *random) {
    const int32_t axis = draw_reduced_axis(layout, random);
    Chunk *before = &cuts->chunks[random_below(random, cuts->count)];
    Chunk *after = &cuts->chunks[cuts->count++];
    *after = *before;
    before->shape[axis] = draw_cut(before->shape[axis], random);
    after->start[axis] += before->shape[axis];
    after->shape[axis] -= before->shape[axis];
    if (axis != __builtin_ctz(layout->reduced))
        cuts->gives_shape = true;
}

static int32_t take_any(int32_t *states, int32_t count, Random *random) {
    const int64_t index = random_below(random, count);
    const int32_t state = states[index];
    states[index] = states[count - 1];
    return state;
}

static void draw_merges(Cuts *cuts, Random *random) {
    int32_t states[CUTS_MAX_CHUNKS] = {0};
    for (int32_t i = 0; i < cuts->count; i++)
        states[i] = i;
    for (int32_t i = 0, left = cuts->count; left > 1; i++, left--) {
        Merge *merge = &cuts->merges[i];
        merge->a = take_any(states, left, random);
        merge->b = take_any(states, left - 1, random);
        const int32_t targets[] = {merge->a, merge->b, cuts->count + i};
        merge->target = states[left - 2] = targets[random_below(random, 3)];
    }
    cuts->final_state = states[0];
}

Cuts cuts_draw(const Layout *layout, Random *random) {
    Cuts cuts = {.count = 1, .gives_shape = random_one_in(random, 2)};
    memcpy(cuts.chunks[0].shape, layout->shape, sizeof layout->shape);
    const int64_t count =
        random_one_in(random, 8) ? 1 : 2 + random_below(random, CUTS_MAX_CHUNKS - 1);
    while (layout->reduced && cuts.count < count)
        cut_a_chunk(&cuts, layout, random);
    draw_merges(&cuts, random);
    return cuts;
}

void cuts_print(const Cuts *cuts, int32_t rank, FILE *file) {
    (void)fputs("\n  chunks:", file);
    for (int32_t i = 0; i < cuts->count; i++) {
        const Chunk *chunk = &cuts->chunks[i];
        (void)fprintf(file, " s%d = x[", i);
        for (int32_t axis = 0; axis < rank; axis++)
            (void)fprintf(file, "%s%" PRId64 ":%" PRId64, axis ? ", " : "", chunk->start[axis],
                          chunk->start[axis] + chunk->shape[axis]);
        (void)fputs("];", file);
    }
    (void)fprintf(file, " shape %s", cuts->gives_shape ? "given" : "None");
    for (int32_t i = 0; i + 1 < cuts->count; i++)
        (void)fprintf(file, "%s s%d = s%d + s%d", i ? ";" : "\n  merges:", cuts->merges[i].target,
                      cuts->merges[i].a, cuts->merges[i].b);
}
