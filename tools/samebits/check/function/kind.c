/* The kind "function": each result is a rounded function of one float, or for pow of two. */
#include "../maps.h"
#include "reference.h"
#include "values.h"

#include <limits.h>

typedef enum Values {
    DRAWN,
    TELLING,
    EVERY_VALUE,
    NEAREST_TO_TIES,
    PAIRS_OF_SPECIALS,
    EXACT_POWERS
} Values;

typedef struct Details {
    const Telling *telling;
    Values values;
    bool in_place;
    bool broadcasts;      /* the exponents have a layout of their own */
    double only_exponent; /* if not 0, they are one element of this value */
    const Layout *second; /* if not NULL, that of the exponents */
} Details;

static void draw_pair(const Input *input, int64_t index, Random *random, uint64_t pair[2]) {
    const Details *details = input->source->details;
    const Telling *telling = details->telling;
    pair[1] = draw_exponent(telling, random);
    switch (details->values) {
    case DRAWN:
        pair[0] = draw_argument(telling, random);
        break;
    case TELLING:
        pair[0] = telling->values[index];
        break;
    case EVERY_VALUE:
        pair[0] = (uint64_t)index;
        break;
    case NEAREST_TO_TIES:
        pair[0] = near_ties[index];
        pair[1] = near_ties[(index + 1) % near_tie_count];
        break;
    case PAIRS_OF_SPECIALS:
        for (int i = 0; i < 2; i++)
            pair[i] = specials_pair_member(input->source->specials, index, i);
        break;
    case EXACT_POWERS:
        draw_exact_power(&input->type, random, pair);
    }
    if (details->only_exponent != 0)
        pair[1] = encoding_from_double(&input->type, details->only_exponent);
}

static void fill_input(Input *input, Random *random) {
    const Layout *layout = &input->source->layout;
    const Details *details = input->source->details;
    const Encoding *type = &input->type;
    input_add(input, *layout, type, random);
    input_add(input,
              details->only_exponent != 0 ? (Layout){0}
              : details->second           ? *details->second
              : details->broadcasts       ? layout_random_part(layout, random)
                                          : *layout,
              type, random);
    const Stored *stored = input->stored;
    for (size_t at = 0; at < stored[0].bytes || at < stored[1].bytes; at += type->size) {
        uint64_t pair[2] = {0};
        draw_pair(input, (int64_t)(at / type->size), random, pair);
        for (int i = 0; i < 2; i++)
            if (at < stored[i].bytes)
                encoding_store(type, stored[i].storage + at, pair[i]);
    }
}

static void add(Suite *suite, Details details, Case current) {
    const bool is_for_pow = details.values >= PAIRS_OF_SPECIALS || details.only_exponent != 0;
    current.layout.reduced = 0;
    current.details = &details;
    current.share = is_for_pow ? INT_MAX : details.second ? 4 : 1;
    current.always_for = "pow";
    current.data = details.values == DRAWN         ? DATA_MIXED
                   : details.values == EVERY_VALUE ? DATA_EVERY_VALUE
                   : details.values == TELLING || details.values == PAIRS_OF_SPECIALS
                       ? DATA_PAIRS
                       : DATA_NEAR_TIE;
    suite_add(suite, current);
}

/* One call on a compact vector, with tensors for all inputs. */
static Case plain(const char *name, int64_t length, bool has_constants) {
    return (Case){.name = name,
                  .is_plain = true,
                  .has_constants = has_constants,
                  .has_compact_output = true,
                  .layout = layout_vector(length)};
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
    {"transposed, aligned", false, {.rank = 2, .shape = {72, 136}, .strides = {1, 72}}},
    {"long", false, {.rank = 1, .shape = {150007}, .strides = {1}}},
    {"long", true, {.rank = 1, .shape = {20011}, .strides = {1}}},
    {"long, misaligned", false, {.rank = 1, .shape = {20011}, .strides = {1}, .margin = 3}},
    {"long padded rows", false, {.rank = 2, .shape = {9, 2056}, .strides = {2064, 1}}},
};

/* Kernels load whole vectors of the first, and take the last one element at a time. */
static void add_every_value(Suite *suite, const Telling *telling) {
    Case every = {
        .name = "every value", .has_compact_output = true, .layout = layout_vector(1 << 16)};
    add(suite, (Details){telling, .values = EVERY_VALUE}, every);
    add(suite, (Details){telling, EVERY_VALUE, .in_place = true}, every);
    every.layout.strides[0] = -1;
    add(suite, (Details){telling, .values = EVERY_VALUE}, every);
}

static void add_hard_values(Suite *suite, const Telling *telling) {
    static const double common_exponents[] = {2, 3, 0.5, -1};
    const int64_t specials = suite->specials.count;
    add(suite, (Details){telling, .values = TELLING},
        plain("special values and edges", telling->count, true));
    if (suite->type->size == 4)
        add(suite, (Details){telling, .values = NEAREST_TO_TIES},
            plain("nearest to ties", near_tie_count, false));
    add(suite, (Details){telling, .values = PAIRS_OF_SPECIALS},
        plain("pairs of special values", specials * specials, true));
    add(suite, (Details){telling, .values = EXACT_POWERS}, plain("exact powers", 1000, false));
    for (size_t i = 0; i < COUNT(common_exponents); i++)
        add(suite, (Details){telling, .only_exponent = common_exponents[i]},
            plain("one exponent", suite->size == SUITE_QUICK ? 500 : 5003, false));
}

static void add_cases(Suite *suite) {
    if (suite->size == SUITE_LARGE)
        return;
    const bool quick = suite->size == SUITE_QUICK;
    Telling telling;
    telling_init(&telling, suite->type, &suite->specials);
    add_hard_values(suite, &telling);
    for (size_t i = 0; i < COUNT(fixed_cases); i++)
        if (!quick || layout_count(&fixed_cases[i].layout, ~0U) < 1000)
            add(suite, (Details){&telling, .in_place = fixed_cases[i].in_place},
                (Case){.name = fixed_cases[i].name,
                       .has_compact_output = true,
                       .layout = fixed_cases[i].layout});
    for (int i = 0; i < (quick ? 3 : 40); i++)
        add(suite, (Details){&telling, .in_place = i % 3 == 1, .broadcasts = true},
            (Case){.name = "random", .layout = layout_random(&suite->random, 5000)});
    if (!quick && suite->type->size == 2)
        add_every_value(suite, &telling);
    for (int i = 0; !quick && i < map_layout_count; i++)
        add(suite, (Details){&telling, .second = &map_layouts[i].second},
            (Case){.name = map_layouts[i].name,
                   .has_compact_output = true,
                   .layout = map_layouts[i].first});
}

static void draw_call(Trial *trial) {
    const Details *details = trial->input->source->details;
    maps_draw_call(trial, details->in_place, function_answer);
}

const Kind function_kind = {.name = "function",
                            .shape_rule = "broadcast",
                            .type_rule = "shared",
                            .cuts = "kept",
                            .most_inputs = 2,
                            .find_reference = function_find_reference,
                            .add_cases = add_cases,
                            .fill_input = fill_input,
                            .draw_call = draw_call,
                            .operand_count = maps_operand_count,
                            .operand = maps_operand};
