/* The kind "function": each result is a rounded function of one float. */
#include "../maps.h"
#include "reference.h"

/* ---- Edges ---- */

enum { MAX_EDGES = 256, EDGE_WIDTH = 8 };

/* The inputs at which some function's result begins to overflow, underflow, be 1 or be NaN. */
typedef struct Edges {
    int64_t count;
    uint64_t inputs[MAX_EDGES];
} Edges;

/* Which of the ranges between those edges the result lies in. */
static int range_at(const Reference *reference, const Encoding *type, uint64_t input) {
    const Question question = {.input = type, .output = type};
    const uint64_t magnitude = function_answer(reference, &question, &input).bits & ~type->sign;
    return (magnitude > 0) + (magnitude >> type->fraction_bits > 0) + (magnitude >= type->one) +
           (magnitude > type->one) + (magnitude > type->largest) + (magnitude > type->highest);
}

/* Bisects the inputs from `low` to `high`, if the two ends differ in their ranges. */
static void find_edges(Edges *edges, const Reference *reference, const Encoding *type, uint64_t low,
                       uint64_t high) {
    const int last_range = range_at(reference, type, high);
    for (int range = range_at(reference, type, low);
         range != last_range && edges->count < MAX_EDGES; range = range_at(reference, type, low)) {
        uint64_t other = high;
        while (other - low > 1) {
            const uint64_t middle = low + ((other - low) / 2);
            *(range_at(reference, type, middle) == range ? &low : &other) = middle;
        }
        edges->inputs[edges->count++] = low = other;
    }
}

static void edges_init(Edges *edges, const Encoding *type) {
    edges->count = 1;
    edges->inputs[0] = type->one;
    for (size_t i = 0; function_reference_at(i); i++) {
        find_edges(edges, function_reference_at(i), type, 0, type->largest);
        find_edges(edges, function_reference_at(i), type, type->sign, type->sign | type->largest);
    }
}

/* ---- Cases ---- */

typedef struct Details {
    const Edges *edges;
    bool in_place;
} Details;

static int64_t telling_count(const Specials *specials, const Edges *edges) {
    return specials->count + (edges->count * EDGE_WIDTH);
}

/* The special values, and then the neighbours of each edge. */
static uint64_t telling_value(const Input *input, int64_t index) {
    const Specials *specials = input->source->specials;
    const Details *details = input->source->details;
    if (index < specials->count)
        return specials->values[index];
    index -= specials->count;
    return (details->edges->inputs[index / EDGE_WIDTH] + (uint64_t)(index % EDGE_WIDTH) -
            (EDGE_WIDTH / 2)) &
           input->type.mask;
}

/* Most have a magnitude from 2^-14 to 2^7, where functions are neither flat nor out of range. */
static uint64_t random_value(const Input *input, Random *random) {
    const Encoding *type = &input->type;
    const Details *details = input->source->details;
    const uint64_t bits = random_bits(random) & type->mask;
    const uint64_t subnormal = bits & (type->sign | ((UINT64_C(1) << type->fraction_bits) - 1));
    switch (random_below(random, 16)) {
    case 0:
        return telling_value(
            input, random_below(random, telling_count(input->source->specials, details->edges)));
    case 1:
        return subnormal;
    case 2:
    case 3:
        return bits;
    default:
        return subnormal |
               (type->one + ((uint64_t)(random_below(random, 21) - 14) << type->fraction_bits));
    }
}

static void fill_input(Input *input, Random *random) {
    const Case *source = input->source;
    const Encoding *type = &input->type;
    const Stored *stored = input_add(input, source->layout, type, random);
    for (size_t i = 0; i < stored->bytes / type->size; i++) {
        uint64_t bits = i;
        if (source->data != DATA_EVERY_VALUE)
            bits = source->has_constants ? telling_value(input, (int64_t)i)
                                         : random_value(input, random);
        encoding_store(type, stored->storage + (i * type->size), bits);
    }
}

static void add(Suite *suite, const Edges *edges, bool in_place, Case current) {
    const Details details = {edges, in_place};
    current.layout.reduced = 0;
    current.details = &details;
    current.share = 1;
    suite_add(suite, current);
}

/* Each goes into a compact output, so the input alone decides whether whole vectors are loaded.
 * The long ones take more than one block of a GPU, and end inside a vector. */
static const struct {
    const char *name;
    bool in_place;
    Layout layout;
} fixed_cases[] = {
    {"rank 0", false, {0}},
    {"empty", false, {.rank = 2, .shape = {0, 5}, .strides = {5, 1}}},
    {"a tail", false, {.rank = 1, .shape = {211}, .strides = {1}}},
    {"a tail", true, {.rank = 1, .shape = {211}, .strides = {1}}},
    {"misaligned", false, {.rank = 1, .shape = {211}, .strides = {1}, .margin = 1}},
    {"every other", false, {.rank = 1, .shape = {211}, .strides = {-2}}},
    {"padded rows", false, {.rank = 2, .shape = {5, 40}, .strides = {48, 1}}},
    {"one row, repeated", false, {.rank = 2, .shape = {5, 40}, .strides = {0, 1}}},
    {"one column, repeated", false, {.rank = 2, .shape = {5, 40}, .strides = {8, 0}}},
    {"transposed", false, {.rank = 2, .shape = {19, 11}, .strides = {1, 19}}},
    {"long", false, {.rank = 1, .shape = {150007}, .strides = {1}}},
    {"long", true, {.rank = 1, .shape = {20011}, .strides = {1}}},
    {"long, misaligned", false, {.rank = 1, .shape = {20011}, .strides = {1}, .margin = 3}},
    {"long padded rows", false, {.rank = 2, .shape = {9, 2056}, .strides = {2064, 1}}},
};

/* Kernels load whole vectors of the first, and take the second one element at a time. */
static void add_every_value(Suite *suite, const Edges *edges) {
    Case every = {.name = "every value",
                  .has_compact_output = true,
                  .layout = layout_vector(1 << 16),
                  .data = DATA_EVERY_VALUE};
    add(suite, edges, false, every);
    add(suite, edges, true, every);
    every.layout.strides[0] = -1;
    add(suite, edges, false, every);
}

static void add_cases(Suite *suite) {
    if (suite->size == SUITE_LARGE)
        return;
    const bool quick = suite->size == SUITE_QUICK;
    Edges edges;
    edges_init(&edges, suite->type);
    add(suite, &edges, false,
        (Case){.name = "special values and edges",
               .is_plain = true,
               .has_constants = true,
               .has_compact_output = true,
               .layout = layout_vector(telling_count(&suite->specials, &edges)),
               .data = DATA_PAIRS});
    for (size_t i = 0; i < COUNT(fixed_cases); i++)
        if (!quick || layout_count(&fixed_cases[i].layout, ~0U) < 1000)
            add(suite, &edges, fixed_cases[i].in_place,
                (Case){.name = fixed_cases[i].name,
                       .has_compact_output = true,
                       .layout = fixed_cases[i].layout,
                       .data = DATA_MIXED});
    for (int i = 0; i < (quick ? 3 : 40); i++)
        add(suite, &edges, i % 3 == 1,
            (Case){.name = "random",
                   .layout = layout_random(&suite->random, 5000),
                   .data = DATA_MIXED});
    if (!quick && suite->type->size == 2)
        add_every_value(suite, &edges);
}

static void draw_call(Trial *trial) {
    const Details *details = trial->input->source->details;
    maps_draw_call(trial, details->in_place, function_answer);
}

const Kind function_kind = {.name = "function",
                            .shape_rule = "broadcast",
                            .type_rule = "shared",
                            .cuts = "kept",
                            .most_inputs = 1,
                            .find_reference = function_find_reference,
                            .add_cases = add_cases,
                            .fill_input = fill_input,
                            .draw_call = draw_call,
                            .operand_count = maps_operand_count,
                            .operand = maps_operand};
