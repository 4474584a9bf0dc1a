#include "../large_layouts.h"
#include "../slicing/slicing.h"
#include "reduction.h"

static void add(Suite *suite, const char *name, Layout layout, Pattern data, int share) {
    suite_add(suite, (Case){.name = name, .layout = layout, .data = data, .share = share});
}

static void add_masked(Suite *suite, const char *name, Layout layout, Pattern data, int share) {
    suite_add(
        suite,
        (Case){.name = name, .is_masked = true, .layout = layout, .data = data, .share = share});
}

static void add_both_ways(Suite *suite, const char *name, int64_t count, int64_t length,
                          Pattern data, int share) {
    add(suite, name, layout_rows(count, length), data, share);
    add(suite, name, layout_columns(count, length), data, share);
}

/* Making a large tensor is what takes time, so types that share kernels and splits take turns: a
 * signed integer with its unsigned twin, and the two floats of one narrow width. */
static bool has_turn(const Suite *suite, size_t turn) {
    const Encoding *type = suite->type;
    const uint8_t code = type->dtype.code;
    const bool is_second = code == kDLUInt || code == kDLBfloat || code == kDLFloat8_e5m2;
    return (type->is_float && type->size >= 4) || turn % 2 == is_second;
}

static void add_degenerate(Suite *suite) {
    add(suite, "rank 0", (Layout){0}, DATA_MIXED, 1);
    add(suite, "no axes", (Layout){.rank = 1, .shape = {300}, .strides = {1}}, DATA_MIXED, 1);
    add(suite, "empty", layout_vector(0), DATA_ORDINARY, 1);
    add_both_ways(suite, "empty slices", 5, 0, DATA_ORDINARY, 1);
    add(suite, "no slices", layout_rows(0, 5), DATA_ORDINARY, 1);
    add_masked(suite, "slices that may be left empty", layout_rows(90, 3), DATA_MIXED, 1);
}

static void add_pairs(Suite *suite) {
    const int64_t count = suite->specials.count * suite->specials.count;
    suite_add(suite, (Case){.name = "every pair",
                            .layout = layout_rows(count, 2),
                            .data = DATA_PAIRS,
                            .is_plain = true,
                            .has_constants = true,
                            .share = 1});
}

/* With this data and no options, nearly every op has a result that the reference works out. */
static void add_whole_numbers(Suite *suite) {
    suite_add(suite, (Case){.name = "easy results",
                            .is_plain = true,
                            .layout = layout_rows(8, 5),
                            .data = DATA_WHOLE_NUMBERS,
                            .share = 1});
}

/* With at least as many slices as positions, the telling element visits every position. Longer
 * slices have it at each edge of a vector, warp, block or tail. */
static void add_positions(Suite *suite) {
    if (suite->size == SUITE_QUICK) {
        add(suite, "every position", layout_rows(70, 67), DATA_MIXED, 1);
        add(suite, "every position", layout_columns(72, 19), DATA_MIXED, 1);
        return;
    }
    static const int64_t lengths[] = {1, 2, 5, 16, 32};
    for (size_t i = 0; i < COUNT(lengths); i++)
        add_both_ways(suite, "every position", 200, lengths[i], DATA_MIXED, 1);
    for (int pattern = 0; pattern < pattern_count(suite->type); pattern++)
        add_both_ways(suite, "every position", 68, 67, (Pattern)pattern, 1);

    enum { LONG_LENGTH = 8192 + 1024 + 128 + 19 };
    int64_t edges[LAYOUT_MAX_EDGES];
    const int edge_count = layout_edges(LONG_LENGTH, edges);
    add_both_ways(suite, "every position", 260, 259, DATA_PEAK, 2);
    if (suite->type->is_float)
        add_both_ways(suite, "every position", 260, 259, DATA_ONE_NAN, 1);
    for (size_t way = 0; way < 2; way++) {
        const Layout layout = (way ? layout_columns : layout_rows)(edge_count, LONG_LENGTH);
        if (has_turn(suite, way))
            add(suite, "every edge", layout, DATA_PEAK, 8);
        if (has_turn(suite, way) && suite->type->is_float)
            add(suite, "every edge", layout, DATA_ONE_NAN, 4);
    }
}

static void add_short_rows(Suite *suite) {
    for (int64_t length = 1; length <= 33; length++) {
        /* A quick run shares out the lengths among the types, except the common 8. */
        if (suite->size == SUITE_QUICK && length != 8 && !random_one_in(&suite->random, 16))
            continue;
        const Pattern data = length % 3 ? DATA_MIXED : DATA_RARELY_HARD;
        add(suite, "short rows", layout_rows(1030 + length, length), data,
            suite->size == SUITE_QUICK ? 8 : 4);
    }
}

/* How many times as many elements as float32 has in the same bytes, if that is more. */
static int narrowness(const Suite *suite) {
    return suite->type->size < 4 ? 4 / (int)suite->type->size : 1;
}

static void add_large(Suite *suite) {
    for (size_t i = 0; i < large_layout_count(); i++) {
        const LargeLayout large = large_layout(i, suite->type->size);
        const char *name = large.name;
        const Layout layout = large.layout;
        const bool is_split = large.is_split;
        const int cost = is_split ? narrowness(suite) : 1;
        if (suite->size == SUITE_QUICK) {
            if (random_one_in(&suite->random, 6 * cost))
                add(suite, name, layout, DATA_HARD, 8);
            continue;
        }
        if (has_turn(suite, i))
            add(suite, name, layout, DATA_HARD, suite->type->is_float || cost > 1 ? cost : 2);
        else if (!random_one_in(&suite->random, cost))
            continue;
        const Pattern other =
            is_split || random_one_in(&suite->random, 2) ? DATA_MIXED : DATA_RARELY_HARD;
        (random_one_in(&suite->random, 2) ? add_masked : add)(suite, name, layout, other, 4 * cost);
    }
}

static void add_long(Suite *suite) {
    const int64_t size = (int64_t)suite->type->size;
    if (size >= 2 && has_turn(suite, 0))
        add(suite, "several MiB", layout_vector(((4 << 20) / size) + 7), DATA_HARD,
            4 * narrowness(suite));

    /* One slice holds one pattern of data, so the merging of its parts needs a case for each. */
    const Layout layout = layout_vector(((520 << 10) / size) + 9);
    for (int pattern = 0; pattern < pattern_count(suite->type); pattern++)
        if (has_turn(suite, (size_t)pattern) && random_one_in(&suite->random, narrowness(suite)))
            add(suite, "one long slice", layout, (Pattern)pattern,
                (pattern >= DATA_NEIGHBOURS ? 2 : 4) * narrowness(suite));
}

static void add_random(Suite *suite) {
    const int count = suite->size == SUITE_QUICK ? 4 : 80;
    for (int i = 0; i < count; i++) {
        const Layout layout =
            layout_random(&suite->random, i % 16 == 14 + (i / 16 % 2) ? 100000 : 5000);
        const Pattern choices[] = {
            DATA_MIXED, DATA_HARD, DATA_RARELY_HARD,
            (Pattern)random_below(&suite->random, pattern_count(suite->type))};
        const Pattern data = choices[random_below(&suite->random, COUNT(choices))];
        (i % 2 == 0 ? add_masked : add)(suite, "random", layout, data, 2);
    }
}

/* Even a part of these slices is split over a GPU's blocks. Each layout meets data for the quick
 * path, data that leaves it in a few places, and data that never takes it. */
static void add_long_for_states(Suite *suite) {
    const bool is_float = suite->type->is_float;
    const int64_t count = (8 << 20) / (int64_t)suite->type->size;
    const Layout layouts[] = {layout_vector(count + 7), layout_rows(3, count / 3 + 1),
                              layout_columns(40, count / 40 + 1)};
    const Pattern patterns[] = {is_float ? DATA_NORMAL : DATA_ORDINARY,
                                is_float ? DATA_FEW_TINY : DATA_TIED_PEAKS, DATA_FULL_RANGE};
    /* Types whose sums are short have one pattern in each layout. */
    const bool has_all = is_float && suite->type->size >= 4;
    const size_t turn = (size_t)random_below(&suite->random, COUNT(patterns));
    for (size_t i = 0; i < COUNT(layouts); i++)
        for (size_t j = 0; j < COUNT(patterns); j++)
            if (has_all || (i + turn) % COUNT(patterns) == j)
                suite_add(suite, (Case){.name = "8 MiB in chunks",
                                        .is_for_gpu = true,
                                        .is_for_states = true,
                                        .layout = layouts[i],
                                        .data = patterns[j],
                                        .share = 1});
}

void reduction_add_cases(Suite *suite) {
    if (suite->size == SUITE_LARGE) {
        if (suite->type->dtype.code == kDLInt && suite->type->size == 1)
            suite_add(suite, (Case){.name = "over 2^32 elements",
                                    .is_plain = true,
                                    .layout = layout_vector((INT64_C(1) << 32) + 70001),
                                    .data = DATA_PAST_32_BITS,
                                    .share = 1});
        return;
    }
    add_degenerate(suite);
    add_pairs(suite);
    add_whole_numbers(suite);
    add_positions(suite);
    add_short_rows(suite);
    add_random(suite);
    add_large(suite);
    if (suite->size == SUITE_FULL) {
        add_long(suite);
        add_long_for_states(suite);
    }
    slicing_add_cases(suite);
}
