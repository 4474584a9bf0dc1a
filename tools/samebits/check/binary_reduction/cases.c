/* The cases for reductions of two inputs. Each varies the layout, the pairing and the weights'
 * type. */
#include "../large_layouts.h"
#include "binary_reduction.h"

static Encoding any_type(Suite *suite) {
    int32_t count = 1;
    while (samebits_dtype_at(count))
        count++;
    Encoding type;
    const DLDataType dtype =
        samebits_dtype_at((int32_t)random_below(&suite->random, count))->dlpack;
    return encoding_init(&type, dtype) ? type : *suite->type;
}

/* float32 with float64 has loops of its own. */
static bool has_partner(const Suite *suite) {
    return suite->type->is_float && suite->type->size >= 4;
}

static Encoding partner(const Suite *suite) {
    Encoding type;
    encoding_init(&type, (DLDataType){kDLFloat, suite->type->size == 4 ? 64 : 32, 1});
    return type;
}

/* Half of the time it is the data's, for which back ends have their fastest loops. */
static Encoding some_type(Suite *suite) {
    if (random_one_in(&suite->random, 2))
        return *suite->type;
    return has_partner(suite) && random_one_in(&suite->random, 2) ? partner(suite)
                                                                  : any_type(suite);
}

static Pairing some_pairing(Suite *suite) {
    return (Pairing)random_below(&suite->random, PAIRING_COUNT);
}

static Pattern some_pattern(Suite *suite) {
    static const Pattern patterns[] = {DATA_MIXED, DATA_MIXED, DATA_HARD, DATA_RARELY_HARD};
    return patterns[random_below(&suite->random, COUNT(patterns))];
}

/* The references take most of the time, so the statistics take turns on all but small tensors. */
static void add_with(Suite *suite, Case current, Weights weights) {
    enum { SMALL_TENSOR = 500 };
    current.details = &weights;
    if (!current.always_for && !current.has_constants &&
        layout_count(&current.layout, ~0U) > SMALL_TENSOR)
        current.always_for = "vecdot";
    current.share = current.always_for ? 3 : 1;
    suite_add(suite, current);
}

static void add(Suite *suite, Case current, Encoding type, Pairing pairing) {
    add_with(suite, current, (Weights){type, pairing, RELATION_NONE});
}

static void add_mixed(Suite *suite, const char *name, Layout layout, Pairing pairing) {
    add(suite, (Case){.name = name, .layout = layout, .data = DATA_MIXED}, some_type(suite),
        pairing);
}

static void add_degenerate(Suite *suite) {
    add_mixed(suite, "rank 0", (Layout){0}, PAIRING_ALIKE);
    add_mixed(suite, "no axes", (Layout){.rank = 1, .shape = {50}, .strides = {1}}, PAIRING_RANDOM);
    add_mixed(suite, "empty", layout_vector(0), PAIRING_ALIKE);
    add_mixed(suite, "empty slices", layout_columns(5, 0), PAIRING_VECTOR);
    add_mixed(suite, "no slices", layout_rows(0, 5), PAIRING_VECTOR);
    add(suite,
        (Case){.name = "slices that may be left empty",
               .is_masked = true,
               .layout = layout_rows(60, 3),
               .data = DATA_MIXED},
        some_type(suite), PAIRING_ALIKE);
}

static void add_specials(Suite *suite) {
    const bool quick = suite->size == SUITE_QUICK;
    Case pairs = {.name = "special values",
                  .is_plain = true,
                  .has_constants = true,
                  .layout = layout_rows(quick ? 30 : 500, 3),
                  .data = DATA_PAIRS};
    add(suite, pairs, *suite->type, PAIRING_ALIKE);
    pairs.name = "every pair";
    pairs.has_constants = false;
    pairs.layout = layout_rows(suite->specials.count * suite->specials.count, 1);
    add(suite, pairs, *suite->type, PAIRING_ALIKE);
}

/* Every pair of types, on their special values and on one other pattern. */
static void add_types(Suite *suite) {
    for (int32_t i = 0; samebits_dtype_at(i); i++) {
        Encoding type;
        if (!encoding_init(&type, samebits_dtype_at(i)->dlpack))
            continue;
        Specials specials;
        specials_init(&specials, &type, false);
        const int64_t pairs = suite->specials.count * specials.count;
        add(suite,
            (Case){.name = "every pair",
                   .layout = layout_rows(pairs < 1024 ? pairs : 512, pairs < 1024 ? 1 : 2),
                   .data = DATA_PAIRS},
            type, PAIRING_ALIKE);
        add(suite,
            (Case){.name = "every type",
                   .layout =
                       (random_one_in(&suite->random, 2) ? layout_rows : layout_columns)(40, 37),
                   .data = DATA_MIXED},
            type, some_pairing(suite));
    }
}

/* A tie is made for the default type of the result and no further terms, so options would undo it.
 */
static void add_ties(Suite *suite) {
    const int64_t count = suite->size == SUITE_QUICK ? 12 : 100;
    for (int i = 0; i < 4 && suite->type->is_float; i++)
        add(suite,
            (Case){.name = "ties",
                   .is_plain = true,
                   .layout = (i % 2 ? layout_columns : layout_rows)(count, 41),
                   .data = DATA_HARD},
            *suite->type, i < 2 ? PAIRING_ALIKE : PAIRING_VECTOR);
}

static void add_related(Suite *suite, Case current, Relation relation, Encoding type) {
    static const char *const hardest_for[RELATION_COUNT] = {
        [RELATION_SAME] = "correlation",           [RELATION_CONSTANT] = "correlation",
        [RELATION_LARGE_MEANS] = "covariance",     [RELATION_UNCORRELATED] = "covariance",
        [RELATION_AVERAGE_TIE] = "average",        [RELATION_COVARIANCE_TIE] = "covariance",
        [RELATION_CORRELATION_TIE] = "correlation"};
    current.name = relation_name(relation);
    current.is_plain = relation >= RELATION_AVERAGE_TIE;
    current.always_for = hardest_for[relation];
    add_with(suite, current, (Weights){type, PAIRING_ALIKE, relation});
}

/* Rows, columns, rows short enough for a thread each, and masked rows. */
static void add_relations(Suite *suite) {
    const bool quick = suite->size == SUITE_QUICK;
    const int64_t count = quick ? 4 : 40;
    const int64_t lengths[] = {45, 45, 8, 90};
    for (Relation relation = RELATION_SAME; relation < RELATION_COUNT; relation++)
        for (size_t i = 0; i < COUNT(lengths); i++) {
            const Layout layout = (i == 1 ? layout_columns : layout_rows)(count, lengths[i]);
            if (!quick || i == relation % 2)
                add_related(suite, (Case){.layout = layout, .is_masked = i == 3}, relation,
                            i < 2 ? *suite->type : some_type(suite));
        }
}

static void add_pairings(Suite *suite) {
    for (Pairing pairing = 0; pairing < PAIRING_COUNT; pairing++) {
        if (suite->size == SUITE_FULL) {
            add_mixed(suite, "every position", layout_rows(68, 67), pairing);
            add_mixed(suite, "every position", layout_columns(68, 67), pairing);
        } else if (pairing <= PAIRING_VECTOR) {
            add_mixed(suite, "rows", layout_rows(16, 67), pairing);
            add_mixed(suite, "columns", layout_columns(36, 19), pairing);
        }
    }
}

/* The width of a load follows the rows' length and both inputs' alignment. */
static void add_short_rows(Suite *suite) {
    for (int64_t length = 1; length <= 64; length += length < 33 ? 1 : 8 - (length % 8)) {
        const bool quick = suite->size == SUITE_QUICK;
        if (quick && length != 8)
            continue;
        const Case rows = {.name = "short rows",
                           .is_for_gpu = !quick && !random_one_in(&suite->random, 4),
                           .layout = layout_rows((quick ? 40 : 520) + length, length),
                           .data = some_pattern(suite)};
        add(suite, rows, some_type(suite),
            (Pairing)random_below(&suite->random, PAIRING_SHIFTED + 1));
        if (!quick && length % 8 == 0)
            add(suite, rows, *suite->type, PAIRING_ALIKE);
    }
}

static void add_random(Suite *suite) {
    for (int i = 0; i < (suite->size == SUITE_QUICK ? 3 : 48); i++) {
        Case current = {.name = "random", .is_masked = i % 3 == 0, .data = some_pattern(suite)};
        current.layout = layout_random(&suite->random, suite->size == SUITE_QUICK ? 1000 : 5000);
        const Encoding type = some_type(suite);
        add(suite, current, type, i % 2 ? PAIRING_RANDOM : some_pairing(suite));
    }
}

/* Back ends have loops for each of the wider floats. The other types share theirs. */
static bool has_own_loops(const Suite *suite) {
    return suite->type->is_float && suite->type->size >= 2;
}

/* Making these inputs is what takes time, so the CPU gets one in `odds`. With few slices, a NaN
 * would hide all else, so those have the patterns that are hard to round or are ordinary. */
static void add_large_case(Suite *suite, size_t index, Encoding type, Pairing pairing, int odds) {
    const LargeLayout large = large_layout(index, suite->type->size + type.size);
    Case current = {.name = large.name, .layout = large.layout, .data = some_pattern(suite)};
    if (large.is_split && current.data == DATA_MIXED)
        current.data = DATA_HARD;
    current.is_for_gpu = !random_one_in(&suite->random, odds);
    current.is_masked = pairing > PAIRING_VECTOR && random_one_in(&suite->random, 4);
    add(suite, current, type, pairing);
}

static void add_large(Suite *suite) {
    for (size_t i = 0; i < large_layout_count(); i++) {
        const Pairing other =
            (Pairing)(PAIRING_SHIFTED +
                      random_below(&suite->random, PAIRING_COUNT - PAIRING_SHIFTED));
        if (has_own_loops(suite)) {
            const int odds = suite->type->size == 2 ? 6 : 3;
            add_large_case(suite, i, *suite->type, PAIRING_ALIKE, odds);
            add_large_case(suite, i, *suite->type, PAIRING_VECTOR, odds);
            add_large_case(suite, i, some_type(suite), other, odds);
            if (has_partner(suite))
                add_large_case(suite, i, partner(suite),
                               (Pairing)random_below(&suite->random, PAIRING_VECTOR + 1), odds);
        } else if (random_one_in(&suite->random, 2)) {
            const Encoding type = some_type(suite);
            add_large_case(suite, i, type, some_pairing(suite), 4);
        }
    }
}

/* More than a cluster of blocks takes on, so that the parts meet in the workspace. Ordinary data
 * is settled there, and hard data by the exact path's own kernel. */
static void add_longest(Suite *suite) {
    for (int i = 0; i < 8; i++) {
        if (!has_own_loops(suite) && !random_one_in(&suite->random, 8))
            continue;
        const Encoding type = i / 2 == 1 ? some_type(suite) : *suite->type;
        const int64_t count = (5 << 20) / (int64_t)(suite->type->size + type.size);
        const Layout layout =
            i < 4 ? layout_vector(count + 7) : layout_columns(40, (count / 40) + 1);
        const Pairing pairings[] = {PAIRING_ALIKE, PAIRING_SHIFTED, PAIRING_ALIKE, PAIRING_VECTOR};
        add(suite,
            (Case){.name = "5 MiB",
                   .is_for_gpu = true,
                   .layout = layout,
                   .data = i % 2 ? DATA_HARD : DATA_ORDINARY},
            type, pairings[i / 2]);
    }
}

/* A statistic's Totals and exact words are the largest that blocks pass to each other. */
static void add_large_relations(Suite *suite) {
    if (!has_partner(suite))
        return;
    const size_t bytes = 2 * suite->type->size;
    for (size_t i = 0; i < large_layout_count(); i++)
        add_related(suite, (Case){.layout = large_layout(i, bytes).layout, .is_for_gpu = true},
                    (Relation)(RELATION_SAME + (i % (RELATION_COUNT - RELATION_SAME))),
                    *suite->type);
    for (Relation relation = RELATION_SAME; relation < RELATION_COUNT; relation++) {
        const int64_t count = (5 << 20) / (int64_t)bytes;
        const Layout layout =
            relation % 2 ? layout_vector(count + 7) : layout_columns(40, (count / 40) + 1);
        add_related(suite, (Case){.layout = layout, .is_for_gpu = true}, relation, *suite->type);
    }
}

void binary_add_cases(Suite *suite) {
    if (suite->size == SUITE_LARGE)
        return;
    add_degenerate(suite);
    add_specials(suite);
    add_ties(suite);
    add_pairings(suite);
    add_short_rows(suite);
    add_random(suite);
    add_relations(suite);
    if (suite->size == SUITE_QUICK)
        return;
    add_types(suite);
    add_large(suite);
    add_longest(suite);
    add_large_relations(suite);
}
