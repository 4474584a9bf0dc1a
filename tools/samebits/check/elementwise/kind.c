/* The kind "elementwise": each result is chosen among one element of each input. */
#include "../maps.h"
#include "../words.h"

typedef struct ElementwiseReference {
    Reference words;
    uint64_t (*map)(const Question *question, const uint64_t *operands);
} ElementwiseReference;

static uint64_t maximum(const Question *question, const uint64_t *operands) {
    return reference_choose(question, operands[0], operands[1], true);
}

static uint64_t minimum(const Question *question, const uint64_t *operands) {
    return reference_choose(question, operands[0], operands[1], false);
}

static uint64_t clip(const Question *question, const uint64_t *operands) {
    return reference_choose(question, maximum(question, operands), operands[2], false);
}

static const ElementwiseReference references[] = {
    {{"maximum", ORDERED, 2}, maximum},
    {{"minimum", ORDERED, 2}, minimum},
    {{"clip", ORDERED, 3}, clip},
};

static const Reference *find_reference(const char *computes) {
    return reference_find(references, COUNT(references), sizeof *references, computes);
}

static void add(Suite *suite, Layout layout, Pattern data, int share) {
    layout.reduced = 0;
    suite_add(suite, (Case){.name = "elementwise",
                            .is_plain = data == DATA_PAIRS,
                            .has_constants = data == DATA_PAIRS,
                            .layout = layout,
                            .data = data,
                            .share = share});
}

static void add_cases(Suite *suite) {
    if (suite->size == SUITE_LARGE)
        return;
    add(suite, (Layout){0}, DATA_MIXED, 1);
    add(suite, layout_rows(0, 5), DATA_MIXED, 1);
    add(suite, layout_vector(suite->specials.count * suite->specials.count), DATA_PAIRS, 1);
    for (int i = 0; i < (suite->size == SUITE_QUICK ? 2 : 40); i++)
        add(suite, layout_random(&suite->random, i % 16 == 15 ? 100000 : 5000), DATA_MIXED, 1);
    if (suite->size == SUITE_FULL)
        add(suite, layout_rows(5, 40009), DATA_MIXED, 3);
    for (int i = 0; suite->size == SUITE_FULL && i < map_layout_count; i++)
        suite_add(suite, (Case){.name = map_layouts[i].name,
                                .has_compact_output = true,
                                .layout = map_layouts[i].first,
                                .details = &map_layouts[i],
                                .data = DATA_MIXED,
                                .share = 2});
}

static void fill_input(Input *input, Random *random) {
    const Case *source = input->source;
    const Encoding *type = &input->type;
    const MapLayouts *fixed = source->details;
    const bool is_pairs = source->data == DATA_PAIRS;
    for (int32_t operand = 0; operand < PROMISE_MAX_INPUTS; operand++) {
        const Layout layout = fixed      ? (operand == 0 ? fixed->first : fixed->second)
                              : is_pairs ? source->layout
                                         : layout_random_part(&source->layout, random);
        const Stored *stored = input_add(input, layout, type, random);
        for (size_t i = 0; i < stored->bytes / type->size; i++)
            encoding_store(type, stored->storage + (i * type->size),
                           is_pairs ? specials_pair_member(source->specials, (int64_t)i, operand)
                                    : data_draw(type, source->specials, 2, random));
    }
}

static Answer answer(const Reference *reference, const Question *question,
                     const uint64_t *operands) {
    return answer_of(((const ElementwiseReference *)reference)->map(question, operands));
}

static void draw_call(Trial *trial) { maps_draw_call(trial, trial_happens(trial, 4), answer); }

const Kind elementwise_kind = {.name = "elementwise",
                               .shape_rule = "broadcast",
                               .type_rule = "shared",
                               .cuts = "kept",
                               .most_inputs = PROMISE_MAX_INPUTS,
                               .find_reference = find_reference,
                               .check_words = check_words_of_maps,
                               .add_cases = add_cases,
                               .fill_input = fill_input,
                               .draw_call = draw_call,
                               .operand_count = maps_operand_count,
                               .operand = maps_operand};
