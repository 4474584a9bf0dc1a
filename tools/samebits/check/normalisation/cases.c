/* The shapes that reach each loop of the kernels, and the options that are drawn for them. */
#include "normalisation.h"

/* ---- Options ---- */

static Encoding draw_type(const Suite *suite, Random *random) {
    static const DLDataType floats[] = {{kDLFloat, 16, 1}, {kDLBfloat, 16, 1}, {kDLFloat, 32, 1}};
    Encoding type = *suite->type;
    if (random_one_in(random, 2))
        encoding_init(&type, floats[random_below(random, 3)]);
    return type;
}

/* Models have one for each position, or none, so those come most often. */
static Spread draw_spread(Random *random) {
    if (random_one_in(random, 2))
        return random_one_in(random, 2) ? SPREAD_ABSENT : SPREAD_PER_POSITION;
    return (Spread)random_below(random, SPREAD_COUNT);
}

static const double default_eps = 1e-5;

/* The first few leave results that tell something about any data. With 2^300, r is a tie between
 * 0 and the least subnormal for a constant slice. */
enum { MILD_EPS_COUNT = 4 };
static const double eps_values[] = {
    0, 5e-324, 1e-12, 1, 1e308, 0x1p300, 1e-77, 0x1p280, 0x1.fffffffffffffp299};

static void draw_scale_options(const Suite *suite, Task *task, Random *random) {
    for (Role role = ROLE_WEIGHT; role <= (task->steps->centres ? ROLE_BIAS : ROLE_WEIGHT);
         role++) {
        task->spreads[role] = draw_spread(random);
        task->types[role] = draw_type(suite, random);
    }
    /* Nothing but a tie of r is hard without a mean. */
    const bool is_hard = task->data == SLICE_RARELY_HARD;
    task->has_tied_scale = (is_hard && !task->steps->centres) || random_one_in(random, 3);
    task->has_eps = task->has_tied_scale || random_one_in(random, 2);
    task->eps = task->has_eps ? eps_values[random_below(random, MILD_EPS_COUNT)] : default_eps;
}

/* An error in the last place of a sum or of r seldom shows in a 16-bit output. So float32 outputs
 * are drawn often. */
static void draw_output(const Suite *suite, Task *task, Random *random) {
    task->output = draw_type(suite, random);
    if (random_one_in(random, 4))
        encoding_init(&task->output, (DLDataType){kDLFloat, 32, 1});
    const int64_t place = random_below(random, 6);
    task->output_place = place <= OUTPUT_SCRAMBLED ? (OutputPlace)place : OUTPUT_LIKE_INPUT;
}

static void put_in_place(Task *task, Role role) {
    task->in_place = true;
    task->overwritten = role;
    task->output = task->types[role];
    if (role == ROLE_X)
        task->output_place = OUTPUT_LIKE_INPUT;
}

static Task draw_task(Suite *suite, const Steps *steps, SliceData data) {
    Random *random = &suite->random;
    Task task = {.steps = steps, .data = data, .types[ROLE_X] = *suite->type};
    if (!steps->exponentiates)
        draw_scale_options(suite, &task, random);
    draw_output(suite, &task, random);
    if (random_one_in(random, 5))
        put_in_place(&task, ROLE_X);
    for (Role role = ROLE_WEIGHT; role < ROLE_COUNT; role++)
        if (task.spreads[role] == SPREAD_PER_ELEMENT && random_one_in(random, 3))
            put_in_place(&task, role);
    return task;
}

static void add(Suite *suite, const Task *task, Case current) {
    current.details = task;
    current.data_name = slice_data_name(task->data);
    current.always_for = task->steps->words.computes;
    suite_add(suite, current);
}

/* ---- Shapes ---- */

#define ROWS(count, length)                                                                        \
    { 2, {count, length}, {length, 1}, 2, 0 }
#define COLUMNS(count, length)                                                                     \
    { 2, {length, count}, {count, 1}, 1, 0 }

/* After `rank` come the shape, the strides, a bit for each axis of a slice, and the margin. */
static const struct {
    const char *name;
    Layout layout;
} shapes[] = {
    {"rank 0", {0}},
    {"no slices", ROWS(0, 5)},
    {"empty slices", ROWS(5, 0)},
    {"no axes", {2, {5, 9}, {9, 1}, 0, 0}},

    {"short rows", ROWS(1, 1)},
    {"short rows", ROWS(67, 1)},
    {"short rows", ROWS(1, 2)},
    {"short rows", ROWS(131, 2)},
    {"short rows", ROWS(5, 3)},
    {"short rows", ROWS(1031, 3)},
    {"short rows", ROWS(70001, 3)},
    {"short rows", ROWS(3, 7)},
    {"short rows", ROWS(43, 7)},
    {"short rows", ROWS(531, 8)},
    {"short rows", ROWS(261, 16)},
    {"rows", ROWS(1, 33)},
    {"rows", ROWS(23, 33)},
    {"rows", ROWS(67, 64)},
    {"rows", ROWS(1, 128)},
    {"rows", ROWS(5, 128)},
    {"rows", ROWS(67, 128)},
    {"rows", ROWS(2111, 128)},
    {"rows", ROWS(3, 197)},
    {"rows", ROWS(37, 197)},
    {"rows", ROWS(21, 256)},
    {"rows", ROWS(9, 768)},
    {"rows", ROWS(5, 1025)},
    {"rows", ROWS(3, 2048)},
    {"rows", ROWS(1, 4096)},
    {"rows", ROWS(5, 4096)},
    {"rows", ROWS(141, 4096)},
    {"rows", ROWS(1, 4100)},
    {"rows", ROWS(21, 4100)},
    {"rows that fill a GPU", ROWS(20011, 128)},
    {"rows that fill a GPU", ROWS(601, 4096)},
    {"rows that fill a GPU", ROWS(35, 128256)},
    {"long rows", ROWS(3, 8192)},
    {"long rows", ROWS(2, 16392)},
    {"long rows", ROWS(2, 32768)},
    {"long rows", ROWS(1, 50257)},
    {"long rows", ROWS(3, 50257)},
    {"long rows", ROWS(1, 128256)},
    {"long rows", ROWS(5, 128256)},
    {"long rows", ROWS(2, 262147)},
    {"long rows", ROWS(1, 1048583)},
    {"long rows", ROWS(2, 1100000)},

    {"columns", COLUMNS(2, 7)},
    {"columns", COLUMNS(3, 33)},
    {"columns", COLUMNS(33, 2)},
    {"columns", COLUMNS(33, 21)},
    {"columns", COLUMNS(33, 197)},
    {"columns", COLUMNS(64, 128)},
    {"columns", COLUMNS(4096, 3)},
    {"columns", COLUMNS(4096, 67)},
    {"long columns", COLUMNS(2, 4100)},
    {"long columns", COLUMNS(2, 128256)},
    {"long columns", COLUMNS(3, 50257)},
    {"long columns", COLUMNS(33, 4100)},
    {"long columns", COLUMNS(4096, 523)},
    {"a middle axis", {3, {3, 7, 33}, {231, 33, 1}, 2, 0}},
    {"a middle axis", {3, {5, 197, 3}, {591, 3, 1}, 2, 0}},
    {"a middle axis", {3, {3, 4100, 2}, {8200, 2, 1}, 2, 0}},
    {"a middle axis", {3, {2, 5, 4096}, {20480, 4096, 1}, 2, 0}},

    {"several axes", {3, {7, 5, 8}, {40, 8, 1}, 6, 0}},
    {"several axes", {3, {7, 5, 9}, {45, 9, 1}, 5, 0}},
    {"several axes", {4, {3, 5, 7, 4}, {140, 28, 4, 1}, 5, 0}},
    {"several axes", {3, {37, 3, 512}, {1536, 512, 1}, 5, 0}},
    {"several axes, padded", {2, {300, 197}, {200, 1}, 3, 0}},
    {"padded rows", {2, {5, 128}, {136, 1}, 2, 0}},
    {"padded rows", {2, {3, 4100}, {4104, 1}, 2, 0}},
    {"misaligned rows", {2, {5, 128}, {128, 1}, 2, 1}},
    {"misaligned rows", {2, {3, 4096}, {4096, 1}, 2, 3}},
    {"misaligned rows", {2, {1, 128256}, {128256, 1}, 2, 1}},
    {"misaligned columns", {2, {33, 64}, {64, 1}, 1, 1}},
    {"reversed", {2, {5, 128}, {-128, -1}, 2, 0}},
    {"reversed", {2, {2, 4096}, {4096, -1}, 2, 0}},
    {"reversed", {1, {50257}, {-1}, 1, 0}},
    {"reversed columns", {2, {21, 33}, {-33, -1}, 1, 0}},
    {"every other", {2, {5, 33}, {70, 2}, 2, 0}},
    {"every other", {2, {2, 20011}, {40022, 2}, 2, 0}},
    {"transposed", {2, {21, 33}, {1, 21}, 2, 0}},
    {"transposed", {2, {4100, 5}, {1, 4100}, 1, 0}},
    {"one row, repeated", {2, {5, 128}, {0, 1}, 2, 0}},
    {"one row, repeated", {2, {3, 4100}, {0, 1}, 2, 0}},
    {"one column, repeated", {2, {23, 33}, {1, 0}, 2, 0}},
    {"one column, repeated", {2, {3, 4100}, {1, 0}, 2, 0}},
};

/* How often a shape of up to so many elements is drawn, for each op and type. */
typedef struct Effort {
    int64_t most_elements;
    int on_cpu, on_gpu;
} Effort;

/* The larger shapes come with only one of the three types, which differs from op to op. */
enum { IN_TURN = -1 };
static const Effort full_efforts[] = {{1000, 12, 12},        {10000, 4, 6},
                                      {70000, 1, 3},         {300000, IN_TURN, 2},
                                      {1050000, IN_TURN, 1}, {INT64_MAX, 0, IN_TURN}};
static const Effort quick_efforts[] = {{1000, 1, 2}, {10000, 0, 1}, {INT64_MAX, 0, 0}};

static int count_draws(int effort, size_t turn) {
    return effort == IN_TURN ? turn % 3 == 0 : effort;
}

/* Only where every operand suits it does a kernel take its fastest loop. */
static void keep_to_what_models_do(Task *task) {
    for (Role role = ROLE_WEIGHT; role < ROLE_COUNT; role++)
        if (task->spreads[role] != SPREAD_ABSENT)
            task->spreads[role] = SPREAD_PER_POSITION;
    task->output_place = OUTPUT_LIKE_INPUT;
    task->in_place = false;
}

/* In the full suite the first draw is hard. In every other turn it is in place, where an exact path
 * can no longer read the elements that have been written. */
static void add_shape(Suite *suite, const Steps *steps, size_t index, size_t turn) {
    const Layout *layout = &shapes[index].layout;
    const Effort *effort = suite->size == SUITE_QUICK ? quick_efforts : full_efforts;
    while (layout_count(layout, ~0U) > effort->most_elements)
        effort++;
    for (int draw = 0; draw < count_draws(effort->on_gpu, turn); draw++) {
        const bool is_hard = suite->size == SUITE_QUICK ? (draw + index) % 2 : draw % 2 == 0;
        Task task = draw_task(suite, steps, is_hard ? SLICE_RARELY_HARD : SLICE_MIXED);
        if (draw == 0 && suite->size == SUITE_FULL)
            keep_to_what_models_do(&task);
        if (draw == 0 && turn % 2 == 0)
            put_in_place(&task, ROLE_X);
        add(suite, &task,
            (Case){.name = shapes[index].name,
                   .layout = *layout,
                   .is_for_gpu = draw >= count_draws(effort->on_cpu, turn)});
    }
}

/* Short slices of each kind of data with a tied r, and all kinds with each eps. */
static void add_data_and_eps(Suite *suite, const Steps *steps) {
    const int64_t count = suite->size == SUITE_QUICK ? 4 : 16;
    for (SliceData data = 0; data < SLICE_MIXED; data++) {
        Task task = draw_task(suite, steps, data);
        task.has_tied_scale = task.has_eps = !steps->exponentiates;
        add(suite, &task, (Case){.name = "one kind of data", .layout = layout_rows(count, 33)});
    }
    for (size_t i = 0; i < COUNT(eps_values) && !steps->exponentiates; i++) {
        Task task = draw_task(suite, steps, SLICE_MIXED);
        task.has_tied_scale = false;
        task.has_eps = true;
        task.eps = eps_values[i];
        task.spreads[ROLE_BIAS] = SPREAD_ABSENT; /* it would hide the tiny results */
        task.in_place = false;
        add(suite, &task,
            (Case){.name = "each eps", .layout = layout_rows(count / 4 * SLICE_MIXED, 7)});
    }
}

/* samebits_fold gives one result, so it takes slices of one element. */
static void add_constants(Suite *suite, const Steps *steps) {
    const Task task = {
        .steps = steps, .data = SLICE_MIXED, .output = *suite->type, .eps = default_eps};
    add(suite, &task,
        (Case){.name = "single elements",
               .is_plain = true,
               .has_constants = true,
               .layout = layout_rows(SLICE_MIXED, 1)});
}

void normalisation_add_cases(Suite *suite) {
    const size_t type_turn = suite->type->size == 4 ? 2 : suite->type->dtype.code == kDLBfloat;
    for (size_t op = 0; steps_at(op) && suite->size != SUITE_LARGE; op++) {
        const Steps *steps = steps_at(op);
        add_constants(suite, steps);
        add_data_and_eps(suite, steps);
        for (size_t i = 0; i < COUNT(shapes); i++)
            add_shape(suite, steps, i, op + i + type_turn);
        for (int i = 0; i < (suite->size == SUITE_QUICK ? 4 : 80); i++) {
            const Task task = draw_task(suite, steps, i % 2 ? SLICE_MIXED : SLICE_RARELY_HARD);
            add(suite, &task,
                (Case){.name = "random", .layout = layout_random(&suite->random, 5000)});
        }
    }
}
