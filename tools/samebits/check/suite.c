#include "suite.h"

#include "../invoke.h"
#include "../row.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

static bool takes_mask(const SamebitsOp *op) {
    Invocation call;
    invocation_init(&call, op);
    return invocation_find_option(&call, "where", SAMEBITS_OPTION_MASK) >= 0;
}

bool case_suits(const Case *source, int32_t op_index) {
    const SamebitsRow *row = samebits_op_row(samebits_op_at(op_index));
    if (source->data == DATA_PAST_32_BITS)
        return strcmp(row->name, "sum") == 0 || strcmp(row->name, "count_nonzero") == 0 ||
               strcmp(row->name, "argmax") == 0;
    return source->is_elementwise == row_is_elementwise(row) &&
           (!source->is_masked || takes_mask(samebits_op_at(op_index))) &&
           (source->random.state + (uint64_t)op_index) % (uint64_t)source->share == 0;
}

bool case_is_plain(const Case *source) {
    return source->data == DATA_PAIRS || source->data == DATA_PAST_32_BITS;
}

typedef struct Suite {
    const Encoding *type;
    bool quick;
    Specials specials;
    Random random;
    int64_t count;
    CaseVisitor *visit;
    void *closure;
} Suite;

static void add_case(Suite *suite, Case current) {
    current.number = suite->count++;
    current.specials = &suite->specials;
    current.random = (Random){random_bits(&suite->random)};
    suite->visit(suite->closure, &current);
}

static void add(Suite *suite, const char *name, Layout layout, DataKind data, int share) {
    add_case(suite, (Case){.name = name, .layout = layout, .data = data, .share = share});
}

static void add_masked(Suite *suite, const char *name, Layout layout, DataKind data, int share) {
    add_case(
        suite,
        (Case){.name = name, .is_masked = true, .layout = layout, .data = data, .share = share});
}

static void add_elementwise(Suite *suite, Layout layout, DataKind data, int share) {
    layout.reduced = 0;
    add_case(suite, (Case){.name = "elementwise",
                           .is_elementwise = true,
                           .layout = layout,
                           .data = data,
                           .share = share});
}

static Layout vector(int64_t length) {
    return (Layout){.rank = 1, .shape = {length}, .strides = {1}, .reduced = 1};
}

static Layout rows(int64_t count, int64_t length) {
    return (Layout){.rank = 2, .shape = {count, length}, .strides = {length, 1}, .reduced = 2};
}

static Layout columns(int64_t count, int64_t length) {
    return (Layout){.rank = 2, .shape = {length, count}, .strides = {count, 1}, .reduced = 1};
}

static void add_both_ways(Suite *suite, const char *name, int64_t count, int64_t length,
                          DataKind data, int share) {
    add(suite, name, rows(count, length), data, share);
    add(suite, name, columns(count, length), data, share);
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
    add(suite, "empty", vector(0), DATA_ORDINARY, 1);
    add_both_ways(suite, "empty slices", 5, 0, DATA_ORDINARY, 1);
    add(suite, "no slices", rows(0, 5), DATA_ORDINARY, 1);
    add_masked(suite, "slices that may be left empty", rows(90, 3), DATA_MIXED, 1);
    add_elementwise(suite, (Layout){0}, DATA_MIXED, 1);
    add_elementwise(suite, rows(0, 5), DATA_MIXED, 1);
}

static void add_pairs(Suite *suite) {
    const int64_t count = suite->specials.count * suite->specials.count;
    add(suite, "every pair", rows(count, 2), DATA_PAIRS, 1);
    add_elementwise(suite, vector(count), DATA_PAIRS, 1);
}

/* With at least as many slices as positions, the telling element visits every position. Longer
 * slices have it at each edge of a vector, warp, block or tail. */
static void add_positions(Suite *suite) {
    if (suite->quick) {
        add(suite, "every position", rows(70, 67), DATA_MIXED, 1);
        add(suite, "every position", columns(72, 19), DATA_MIXED, 1);
        return;
    }
    static const int64_t lengths[] = {1, 2, 5, 16, 32};
    for (size_t i = 0; i < COUNT(lengths); i++)
        add_both_ways(suite, "every position", 200, lengths[i], DATA_MIXED, 1);
    for (int kind = 0; kind < data_kind_count(suite->type); kind++)
        add_both_ways(suite, "every position", 68, 67, (DataKind)kind, 1);

    enum { LONG_LENGTH = 8192 + 1024 + 128 + 19 };
    int64_t edges[LAYOUT_MAX_EDGES];
    const int edge_count = layout_edges(LONG_LENGTH, edges);
    add_both_ways(suite, "every position", 260, 259, DATA_PEAK, 2);
    if (suite->type->is_float)
        add_both_ways(suite, "every position", 260, 259, DATA_ONE_NAN, 1);
    for (size_t way = 0; way < 2; way++) {
        const Layout layout = (way ? columns : rows)(edge_count, LONG_LENGTH);
        if (has_turn(suite, way))
            add(suite, "every edge", layout, DATA_PEAK, 8);
        if (has_turn(suite, way) && suite->type->is_float)
            add(suite, "every edge", layout, DATA_ONE_NAN, 4);
    }
}

static void add_short_rows(Suite *suite) {
    for (int64_t length = 1; length <= 33; length++) {
        /* A quick run shares out the lengths among the types, except the common 8. */
        if (suite->quick && length != 8 && !random_one_in(&suite->random, 16))
            continue;
        const DataKind data = length % 3 ? DATA_MIXED : DATA_RARELY_HARD;
        add(suite, "short rows", rows(1030 + length, length), data, suite->quick ? 8 : 4);
    }
}

/* Enough for threads on the CPU, and for each way to spread work over a GPU. Strides are row-major
 * unless given. Lengths that are powers of 4 let a variance be a tie.
 *
 * A GPU splits a slice over blocks once a block would read over 512 KiB. Where that is the aim, the
 * shape is for elements of 4 bytes, and the longest axis is scaled to keep the bytes. */
static const struct {
    const char *name;
    bool is_split;
    Layout layout;
} large_layouts[] = {
    {"whole tensor", true, {.rank = 1, .shape = {1 << 18}, .reduced = 1}},
    {"whole tensor, misaligned", true, {.rank = 2, .shape = {3, 45007}, .reduced = 3, .margin = 1}},
    {"few long rows", true, {.rank = 2, .shape = {2, 135011}, .reduced = 2}},
    {"thin columns", true, {.rank = 2, .shape = {70001, 2}, .reduced = 1}},
    {"thin columns", true, {.rank = 2, .shape = {45007, 3}, .reduced = 1}},
    {"thin columns", true, {.rank = 2, .shape = {65536, 4}, .reduced = 1}},
    {"tall columns", true, {.rank = 2, .shape = {3400, 40}, .reduced = 1}},
    {"long channels", true, {.rank = 3, .shape = {9, 2, 15000}, .reduced = 5}},
    {"transposed whole", true, {.rank = 2, .shape = {300, 460}, .strides = {1, 300}, .reduced = 3}},
    {"reversed", true, {.rank = 1, .shape = {135011}, .strides = {-1}, .reduced = 1}},
    {"every other", true, {.rank = 2, .shape = {3, 45007}, .strides = {2, 6}, .reduced = 2}},
    {"rows of a block", false, {.rank = 2, .shape = {30, 4096}, .reduced = 2}},
    {"many rows", false, {.rank = 2, .shape = {500, 256}, .reduced = 2}},
    {"odd rows", false, {.rank = 2, .shape = {101, 1001}, .reduced = 2, .margin = 1}},
    {"many short rows", false, {.rank = 2, .shape = {9001, 8}, .reduced = 2}},
    {"short wide columns", false, {.rank = 2, .shape = {9, 8000}, .reduced = 1}},
    {"wide columns", false, {.rank = 2, .shape = {256, 320}, .reduced = 1}},
    {"odd columns", false, {.rank = 2, .shape = {401, 201}, .reduced = 1, .margin = 1}},
    {"channels", false, {.rank = 4, .shape = {16, 12, 16, 16}, .reduced = 13}},
    {"middle axis", false, {.rank = 3, .shape = {7, 300, 40}, .reduced = 2}},
};

static Layout large_layout(size_t index, const Encoding *type) {
    Layout layout = large_layouts[index].layout;
    int32_t longest = 0;
    for (int32_t axis = 1; axis < layout.rank; axis++)
        if (layout.shape[axis] > layout.shape[longest])
            longest = axis;
    if (large_layouts[index].is_split)
        layout.shape[longest] = layout.shape[longest] * 4 / (int64_t)type->size;
    if (layout.strides[0] == 0)
        layout_make_compact(&layout);
    return layout;
}

/* How many times as many elements as float32 has in the same bytes, if that is more. */
static int narrowness(const Suite *suite) {
    return suite->type->size < 4 ? 4 / (int)suite->type->size : 1;
}

static void add_large(Suite *suite) {
    for (size_t i = 0; i < COUNT(large_layouts); i++) {
        const char *name = large_layouts[i].name;
        const Layout layout = large_layout(i, suite->type);
        const bool is_split = large_layouts[i].is_split;
        const int cost = is_split ? narrowness(suite) : 1;
        if (suite->quick) {
            if (random_one_in(&suite->random, 6 * cost))
                add(suite, name, layout, DATA_HARD, 8);
            continue;
        }
        if (has_turn(suite, i))
            add(suite, name, layout, DATA_HARD, suite->type->is_float || cost > 1 ? cost : 2);
        else if (!random_one_in(&suite->random, cost))
            continue;
        const DataKind other =
            is_split || random_one_in(&suite->random, 2) ? DATA_MIXED : DATA_RARELY_HARD;
        (random_one_in(&suite->random, 2) ? add_masked : add)(suite, name, layout, other, 4 * cost);
    }
}

static void add_long(Suite *suite) {
    const int64_t size = (int64_t)suite->type->size;
    if (size >= 2 && has_turn(suite, 0))
        add(suite, "several MiB", vector(((4 << 20) / size) + 7), DATA_HARD, 4 * narrowness(suite));
    add_elementwise(suite, rows(5, 40009), DATA_MIXED, 3);

    /* One slice holds one kind of data, so the merging of its parts needs a case for each. */
    const Layout layout = vector(((520 << 10) / size) + 9);
    for (int kind = 0; kind < data_kind_count(suite->type); kind++)
        if (has_turn(suite, (size_t)kind) && random_one_in(&suite->random, narrowness(suite)))
            add(suite, "one long slice", layout, (DataKind)kind,
                (kind >= DATA_NEIGHBOURS ? 2 : 4) * narrowness(suite));
}

static void add_random(Suite *suite) {
    const int count = suite->quick ? 6 : 120;
    for (int i = 0; i < count; i++) {
        const Layout layout = layout_random(&suite->random, i % 16 == 15 ? 100000 : 5000);
        const DataKind choices[] = {
            DATA_MIXED, DATA_HARD, DATA_RARELY_HARD,
            (DataKind)random_below(&suite->random, data_kind_count(suite->type))};
        const DataKind data = choices[random_below(&suite->random, COUNT(choices))];
        if (i % 3 == 0)
            add_elementwise(suite, layout, DATA_MIXED, 1);
        else
            (i % 3 == 1 ? add_masked : add)(suite, "random", layout, data, 2);
    }
}

/* Even a part of these slices is split over a GPU's blocks. Each layout meets data for the quick
 * path, data that leaves it in a few places, and data that never takes it. */
static void add_long_for_states(Suite *suite) {
    const bool is_float = suite->type->is_float;
    const int64_t count = (8 << 20) / (int64_t)suite->type->size;
    const Layout layouts[] = {vector(count + 7), rows(3, count / 3 + 1),
                              columns(40, count / 40 + 1)};
    const DataKind kinds[] = {is_float ? DATA_NORMAL : DATA_ORDINARY,
                              is_float ? DATA_FEW_TINY : DATA_TIED_PEAKS, DATA_FULL_RANGE};
    /* Types whose sums are short have one kind in each layout. */
    const bool has_all = is_float && suite->type->size >= 4;
    const size_t turn = (size_t)random_below(&suite->random, COUNT(kinds));
    for (size_t i = 0; i < COUNT(layouts); i++)
        for (size_t j = 0; j < COUNT(kinds); j++)
            if (has_all || (i + turn) % COUNT(kinds) == j)
                add_case(suite, (Case){.name = "8 MiB in chunks",
                                       .is_for_gpu_states = true,
                                       .layout = layouts[i],
                                       .data = kinds[j],
                                       .share = 1});
}

void suite_visit(const Encoding *type, uint64_t seed, SuiteSize size, CaseVisitor *visit,
                 void *closure) {
    const uint64_t label = (uint64_t)type->dtype.code << 8 | type->dtype.bits;
    Suite suite = {.type = type,
                   .quick = size == SUITE_QUICK,
                   .random = random_branch((Random){seed}, label),
                   .visit = visit,
                   .closure = closure};
    specials_init(&suite.specials, type, suite.quick);
    if (size == SUITE_LARGE) {
        if (type->dtype.code == kDLInt && type->size == 1)
            add(&suite, "over 2^32 elements", vector((INT64_C(1) << 32) + 70001), DATA_PAST_32_BITS,
                1);
        return;
    }
    add_degenerate(&suite);
    add_pairs(&suite);
    add_positions(&suite);
    add_short_rows(&suite);
    add_random(&suite);
    add_large(&suite);
    if (suite.quick)
        return;
    add_long(&suite);
    add_long_for_states(&suite);
}
