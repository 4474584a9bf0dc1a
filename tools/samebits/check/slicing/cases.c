#include "slicing.h"

typedef struct Shape {
    const char *name;
    Layout layout;
} Shape;

static Layout stepped(Layout layout, int64_t step, int64_t margin) {
    for (int32_t axis = 0; axis < layout.rank; axis++)
        layout.strides[axis] *= step;
    layout.margin = margin;
    return layout;
}

static bool is_wide_float(const Suite *suite) {
    return suite->type->is_float && suite->type->size >= 4;
}

/* Ops take turns, so that a case costs about the same whatever its size. The wide floats get the
 * most, since only their sums have every path; but the exact path of float64 is slow. */
static int share_of(const Suite *suite, const Layout *layout) {
    const int64_t count = layout_count(layout, ~0U);
    if (suite->size == SUITE_QUICK)
        return is_wide_float(suite) ? 1 : 4;
    if (!is_wide_float(suite))
        return (int)(3 + (count / 4000));
    return (int)(1 + (count / (suite->type->size == 4 ? 30000 : 12000)));
}

/* The name of `current` is without the kind. */
static void add_as_given(Suite *suite, Case current, SlicingCase details) {
    static const char *const kinds[] = {[SAMEBITS_GROUPED] = "grouped",
                                        [SAMEBITS_RUNNING] = "running",
                                        [SAMEBITS_ROLLING] = "rolling"};
    char name[64];
    (void)snprintf(name, sizeof name, "%s %s", kinds[details.kind], current.name);
    current.name = name;
    current.details = &details;
    current.data_name = pieces_name(details.pieces);
    suite_add(suite, current);
}

/* `current` has its layout, its name, and any of its flags. */
static void add(Suite *suite, Case current, SlicingCase details) {
    current.is_masked = random_one_in(&suite->random, 3);
    current.share = share_of(suite, &current.layout);
    current.always_for = is_wide_float(suite) ? "sum" : NULL;
    add_as_given(suite, current, details);
}

/* For a path that draws seldom reach: one op, with no mask and the default options. */
static void add_fixed(Suite *suite, const char *op, Case current, SlicingCase details) {
    current.always_for = op;
    current.is_plain = true;
    add_as_given(suite, current, details);
}

static int64_t length_of(const Layout *layout) { return layout_count(layout, layout->reduced); }

static Pieces draw_pieces(Suite *suite) {
    return (Pieces)random_below(&suite->random, PIECES_COUNT);
}

static SlicingCase draw_groups(Suite *suite, const Layout *layout, Labelling labelling) {
    static const int64_t few[] = {1, 3, 16, 41};
    const int64_t length = length_of(layout);
    int64_t count = 1 + (length >> (1 + random_below(&suite->random, 5)));
    if (labelling == LABELS_MOSTLY_EMPTY)
        count = (2 * length) + 1;
    else if (labelling == LABELS_FEW ||
             (labelling != LABELS_MANY && random_one_in(&suite->random, 2)))
        count = few[random_below(&suite->random, COUNT(few))];
    return (SlicingCase){SAMEBITS_GROUPED, labelling, count, .pieces = draw_pieces(suite)};
}

static SlicingCase draw_details(Suite *suite, const Layout *layout, SamebitsSlicingKind kind) {
    if (kind == SAMEBITS_GROUPED)
        return draw_groups(suite, layout, (Labelling)random_below(&suite->random, LABELLING_COUNT));
    const int64_t most = length_of(layout) >> random_below(&suite->random, 6);
    return (SlicingCase){
        kind, .window = kind == SAMEBITS_ROLLING ? 1 + random_below(&suite->random, most + 2) : 0,
        .pieces = draw_pieces(suite)};
}

static void add_each_kind(Suite *suite, const Shape *shape) {
    for (SamebitsSlicingKind kind = SAMEBITS_GROUPED; kind <= SAMEBITS_ROLLING; kind++)
        add(suite, (Case){.name = shape->name, .layout = shape->layout},
            draw_details(suite, &shape->layout, kind));
}

static void add_small(Suite *suite) {
    const Shape shapes[] = {{"empty lines", layout_rows(3, 0)},
                            {"no lines", layout_rows(0, 5)},
                            {"short rows", layout_rows(301, 5)},
                            {"short columns", layout_columns(530, 3)},
                            {"rows", layout_rows(37, 33)},
                            {"rows", stepped(layout_rows(11, 301), 1, 1)},
                            {"columns", layout_columns(70, 83)},
                            {"columns", layout_columns(64, 48)},
                            {"few columns", layout_columns(3, 1101)},
                            {"vector", stepped(layout_vector(4099), 1, 3)},
                            {"reversed vector", stepped(layout_vector(1031), -1, 0)},
                            {"strided rows", stepped(layout_rows(9, 140), 2, 0)}};
    for (size_t i = 0; i < COUNT(shapes); i++)
        add_each_kind(suite, &shapes[i]);
    add(suite, (Case){.name = "into no groups", .layout = layout_rows(3, 40)},
        (SlicingCase){.kind = SAMEBITS_GROUPED});
}

/* Each has normal data, and data that leaves most of its results to the exact path. */
static void add_large(Suite *suite) {
    const Shape shapes[] = {{"long vector", layout_vector(300007)},
                            {"long reversed vector", stepped(layout_vector(140001), -2, 1)},
                            {"long rows", layout_rows(5, 30011)},
                            {"many rows", layout_rows(600, 256)},
                            {"many short rows", layout_rows(20011, 6)},
                            {"long columns", layout_columns(36, 4501)},
                            {"many columns", layout_columns(4100, 35)},
                            {"few long columns", layout_columns(3, 50021)}};
    for (size_t i = 0; i < COUNT(shapes); i++) {
        for (SamebitsSlicingKind kind = SAMEBITS_GROUPED; kind <= SAMEBITS_ROLLING; kind++) {
            const Case current = {.name = shapes[i].name, .layout = shapes[i].layout};
            SlicingCase details = draw_details(suite, &current.layout, kind);
            add(suite, current, details);
            details.pieces =
                details.pieces == PIECES_CANCELLING ? PIECES_NORMAL : PIECES_CANCELLING;
            if (is_wide_float(suite))
                add(suite, current, details);
        }
    }
}

/* Lines of a few windows, but for the last, which is past any length. */
static void add_windows(Suite *suite) {
    static const int64_t windows[] = {1, 2, 7, 16, 17, 64, 100, 1000, 5000, 40000, INT64_MAX};
    for (size_t i = 0; i < COUNT(windows); i++) {
        const int64_t length = windows[i] == INT64_MAX ? 333 : (windows[i] * 5 / 2) + 41;
        const int64_t lines = length < 1000 ? 13 : length < 50000 ? 9 : 2;
        const Shape shapes[] = {{"windows of a vector", layout_vector(length + 2000)},
                                {"windows of rows", layout_rows(lines, length)},
                                {"windows of columns", layout_columns(lines + 1, length)}};
        for (size_t j = 0; j < COUNT(shapes); j++)
            add(suite, (Case){.name = shapes[j].name, .layout = shapes[j].layout},
                (SlicingCase){SAMEBITS_ROLLING, .window = windows[i],
                              .pieces = draw_pieces(suite)});
    }
}

static void add_labellings(Suite *suite) {
    static const char *const names[] = {[LABELS_FEW] = "few groups",
                                        [LABELS_MANY] = "many groups",
                                        [LABELS_MOSTLY_EMPTY] = "mostly empty groups",
                                        [LABELS_SORTED] = "sorted labels",
                                        [LABELS_ONE_HUGE] = "one huge group"};
    for (Labelling labelling = 0; labelling < LABELLING_COUNT; labelling++) {
        const char *name = names[labelling];
        const Shape shapes[] = {{name, layout_vector(3001)},
                                {name, layout_vector(200003)},
                                {name, layout_rows(3, 2003)},
                                {name, layout_columns(128, 601)}};
        for (size_t i = 0; i < COUNT(shapes); i++)
            add(suite, (Case){.name = shapes[i].name, .layout = shapes[i].layout},
                draw_groups(suite, &shapes[i].layout, labelling));
    }
}

/* The states of more groups than these would be too large to be tried. */
static void add_for_states(Suite *suite, Layout layout) {
    SlicingCase details = draw_details(suite, &layout, SAMEBITS_GROUPED);
    const int64_t most = suite->size == SUITE_QUICK ? 8 : 512;
    details.count = 1 + (details.count % (most / layout_count(&layout, ~layout.reduced)));
    add(suite, (Case){.name = "states", .layout = layout, .is_for_states = true}, details);
}

static void add_random(Suite *suite, int count, int64_t most_elements) {
    for (int i = 0; i < count; i++) {
        Layout layout;
        do
            layout = layout_random(&suite->random, most_elements);
        while (layout.rank == 0);
        layout.reduced = 1U << random_below(&suite->random, layout.rank);
        add(suite, (Case){.name = "random", .layout = layout},
            draw_details(suite, &layout, (SamebitsSlicingKind)(SAMEBITS_GROUPED + (i % 3))));
    }
}

/* Enough to fill a GPU, and to add a level to its trees. */
static void add_for_gpu(Suite *suite) {
    const Case current = {
        .name = "longest vector", .layout = layout_vector((2 << 20) + 4099), .is_for_gpu = true};
    for (SamebitsSlicingKind kind = SAMEBITS_GROUPED; kind <= SAMEBITS_ROLLING; kind++)
        add(suite, current, draw_details(suite, &current.layout, kind));
}

/* From a width of 16 on, a GPU's thread takes four columns, and finishes an empty group once for
 * them all. The mean of no integers is left to the exact path, which must hear of each column. */
static void add_empty_groups_of_rows(Suite *suite) {
    static const int64_t widths[] = {16, 19, 132};
    for (size_t i = 0; i < COUNT(widths); i++)
        add_fixed(
            suite, "mean",
            (Case){.name = "mostly empty groups of rows", .layout = layout_columns(widths[i], 50)},
            (SlicingCase){SAMEBITS_GROUPED, LABELS_MOSTLY_EMPTY, .count = 101});
}

/* A GPU sorts in two rounds for more than 2^17 groups, if there are 32 positions for each. */
static void add_two_rounds(Suite *suite) {
    const int64_t count = (1 << 17) + 1031;
    const Case current = {
        .name = "two rounds", .layout = layout_vector((32 * count) + 5), .is_for_gpu = true};
    const SlicingCase details = {SAMEBITS_GROUPED, LABELS_MANY, count,
                                 .pieces = PIECES_RARELY_HARD};
    add_fixed(suite, "sum", current, details);
    add_fixed(suite, suite->type->size == 4 ? "argmax" : "nanstd", current, details);
}

/* The first try at a float32 deviation must allow for measuring the elements from an origin. */
static void add_large_means(Suite *suite) {
    static const int64_t windows[] = {7, 100, 1000};
    const Layout layouts[] = {layout_vector(20011), layout_columns(9, 2503)};
    for (size_t i = 0; i < COUNT(windows); i++)
        for (size_t j = 0; j < COUNT(layouts); j++)
            add_fixed(
                suite, "std", (Case){.name = "large mean", .layout = layouts[j]},
                (SlicingCase){SAMEBITS_ROLLING, .window = windows[i], .pieces = PIECES_LARGE_MEAN});
}

void slicing_add_cases(Suite *suite) {
    suite->kind = &slicing_kind;
    if (suite->size == SUITE_QUICK) {
        add_each_kind(suite, &(Shape){"vector", layout_vector(150)});
        add_random(suite, 3, 100);
        add_for_states(suite, layout_rows(2, 50));
        return;
    }
    add_small(suite);
    add_windows(suite);
    add_labellings(suite);
    add_random(suite, 24, 5000);
    add_for_states(suite, layout_vector(700));
    add_for_states(suite, layout_rows(3, 2003));
    add_for_states(suite, layout_columns(40, 100));
    add_for_states(suite, layout_vector(100003));
    add_large(suite);
    if (!suite->type->is_float)
        add_empty_groups_of_rows(suite);
    if (!is_wide_float(suite))
        return;
    add_for_gpu(suite);
    add_two_rounds(suite);
    add_large_means(suite);
}
