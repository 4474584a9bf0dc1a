/* Makes two inputs whose products are as hard to add up as the patterns of data.h.
 *
 * The weights come first, since many slices may share them. For a pattern that is about the sum,
 * such as a tie, they take only a few magnitudes, one of which is a power of two: the unit. The
 * data then has the pattern where the weight is the unit, and elsewhere pairs whose products
 * cancel. */
#include "../slice_view.h"
#include "binary_reduction.h"

#include <stdlib.h>

enum { PALETTE_SIZE = 4 };

typedef struct Filler {
    Input *input;
    Random *random;
    SliceView data, weights, mask;
    Marks marks;
    Specials weight_specials;
    uint64_t *pattern;   /* room for one slice */
    bool shares_weights; /* between slices */
} Filler;

static bool is_about_the_sum(Pattern pattern) {
    return (pattern >= DATA_SUBNORMALS && pattern < DATA_MIXED) || pattern == DATA_FEW_TINY;
}

/* Kernels treat a 64-bit integer differently once a float64 cannot hold it, or nearly cannot. */
static void narrow_sometimes(const Encoding *type, uint64_t *elements, int64_t count,
                             Random *random) {
    if (type->is_float || type->size < 8 || random_one_in(random, 3))
        return;
    const int64_t shift =
        random_one_in(random, 2) ? 8 + random_below(random, 7) : random_below(random, 60);
    for (int64_t i = 0; i < count; i++)
        elements[i] = type->sign ? (uint64_t)((int64_t)elements[i] >> shift) : elements[i] >> shift;
}

static uint64_t negated(const Encoding *type, uint64_t bits) {
    if (type->is_float)
        return bits ^ type->sign;
    return type->sign ? (0 - bits) & type->mask : bits;
}

static uint64_t magnitude_of(const Encoding *type, uint64_t bits) {
    return bits & type->sign ? negated(type, bits) : bits;
}

/* ---- The weights ---- */

static void fill_from_palette(const Filler *filler, int64_t count) {
    const Encoding *type = &filler->weights.stored->type;
    Random *random = filler->random;
    uint64_t palette[PALETTE_SIZE];
    data_fill(type, random_one_in(random, 3) ? DATA_FULL_RANGE : DATA_ORDINARY, random, palette,
              PALETTE_SIZE, 0);
    narrow_sometimes(type, palette, PALETTE_SIZE, random);
    /* Now and then the unit is any power of two, so that the pattern overflows or underflows. */
    const uint64_t power = magnitude_of(type, palette[0]) >> type->fraction_bits
                                                                 << type->fraction_bits;
    palette[0] =
        type->is_float && power && random_one_in(random, 3) ? power : encoding_from_double(type, 1);
    for (int64_t i = 0; i < count; i++) {
        const uint64_t bits = random_bits(random);
        const uint64_t weight = palette[bits & 1 ? 0 : (bits >> 2) % PALETTE_SIZE];
        filler->weights.values[i] = bits & 2 ? negated(type, weight) : weight;
    }
}

/* Both inputs have their telling element at one position, so a zero meets an infinity there. A NaN
 * among shared weights would hide every result, and so would one in a case with few slices. */
static Pattern weight_pattern(const Filler *filler, Pattern pattern) {
    if (filler->shares_weights || filler->input->source->data != DATA_MIXED ||
        filler->input->slice_count < 8 || random_one_in(filler->random, 2))
        return DATA_ORDINARY;
    return pattern == DATA_INFINITIES ? DATA_ODD_ONE_OUT : DATA_MIXED;
}

static void fill_weights(const Filler *filler, int64_t slice, int64_t count) {
    const Encoding *type = &filler->weights.stored->type;
    const Pattern pattern = filler->input->patterns[slice];
    if (is_about_the_sum(pattern) ||
        (filler->shares_weights && filler->input->source->data != DATA_ORDINARY)) {
        fill_from_palette(filler, count);
        return;
    }
    data_fill(type, weight_pattern(filler, pattern), filler->random, filler->weights.values, count,
              marks_at(&filler->marks, slice, count));
    narrow_sometimes(type, filler->weights.values, count, filler->random);
}

/* ---- The data ---- */

static bool is_power_of_two(const Encoding *type, uint64_t bits) {
    return __builtin_popcountll(encoding_parts(type, bits).magnitude) == 1;
}

/* The positions whose products are not yet cancelled, with at most one for each magnitude. */
typedef struct Unpaired {
    int count;
    int64_t positions[PALETTE_SIZE];
} Unpaired;

static void cancel_or_wait(const Filler *filler, Unpaired *unpaired, int64_t position) {
    const Encoding *type = &filler->weights.stored->type;
    const uint64_t *weights = filler->weights.values;
    uint64_t *data = filler->data.values;
    for (int i = 0; i < unpaired->count; i++) {
        const int64_t other = unpaired->positions[i];
        if (magnitude_of(type, weights[other]) != magnitude_of(type, weights[position]))
            continue;
        data[position] = data[other] ^
                         (weights[other] == weights[position] ? filler->data.stored->type.sign : 0);
        unpaired->positions[i] = unpaired->positions[--unpaired->count];
        return;
    }
    if (unpaired->count < PALETTE_SIZE)
        unpaired->positions[unpaired->count++] = position;
    else
        data[position] = 0;
}

/* The data is a float. */
static void fill_against_weights(const Filler *filler, int64_t slice, int64_t count) {
    const Encoding *type = &filler->data.stored->type, *weight_type = &filler->weights.stored->type;
    const uint64_t *weights = filler->weights.values;
    uint64_t *data = filler->data.values;
    int64_t first = 0;
    while (first < count - 1 && !is_power_of_two(weight_type, weights[first]))
        first++;
    const uint64_t unit = magnitude_of(weight_type, weights[first]);
    int64_t units = 0;
    for (int64_t i = 0; i < count; i++)
        units += magnitude_of(weight_type, weights[i]) == unit;

    data_fill(type, filler->input->patterns[slice], filler->random, filler->pattern, units,
              marks_at(&filler->marks, slice, units));
    data_fill(type, random_one_in(filler->random, 3) ? DATA_FULL_RANGE : DATA_ORDINARY,
              filler->random, data, count, 0);
    Unpaired unpaired = {0};
    const uint64_t *next = filler->pattern;
    for (int64_t i = 0; i < count; i++) {
        if (magnitude_of(weight_type, weights[i]) == unit)
            data[i] = *next++ ^ (weights[i] == unit ? 0 : type->sign);
        else
            cancel_or_wait(filler, &unpaired, i);
    }
    for (int i = 0; i < unpaired.count; i++)
        data[unpaired.positions[i]] = 0;
}

static void fill_data(const Filler *filler, int64_t slice, int64_t count) {
    const Encoding *type = &filler->data.stored->type;
    if (is_about_the_sum(filler->input->patterns[slice])) {
        slice_view_read(&filler->weights, slice);
        mask_view_pack(&filler->mask, &filler->weights);
        fill_against_weights(filler, slice, count);
        return;
    }
    data_fill(type, filler->input->patterns[slice], filler->random, filler->data.values, count,
              marks_at(&filler->marks, slice, count));
    narrow_sometimes(type, filler->data.values, count, filler->random);
}

/* ---- Both ---- */

/* Slices of one element go through the pairs of special values. Longer ones have random pairs. */
static void fill_specials(const Filler *filler, int64_t slice) {
    const Specials *own = filler->input->source->specials, *other = &filler->weight_specials;
    for (int64_t i = 0; i < filler->data.length; i++) {
        const int64_t pair = filler->data.length == 1
                                 ? slice
                                 : random_below(filler->random, own->count * other->count);
        filler->data.values[i] = own->values[pair % own->count];
        filler->weights.values[i] = other->values[pair / own->count % other->count];
    }
    slice_view_write(&filler->data, slice);
    slice_view_write(&filler->weights, slice);
}

/* Masked positions get special values, but not among shared weights, which another slice may keep.
 */
static void fill_patterns(const Filler *filler) {
    Input *input = filler->input;
    for (int64_t slice = 0; slice < input->slice_count; slice++) {
        input->patterns[slice] =
            pattern_choose(&filler->data.stored->type, input->source->data, filler->random);
        const int64_t count =
            filler->shares_weights ? input->slice_length : mask_view_read(&filler->mask, slice);
        if (count > 0 && (slice == 0 || !filler->shares_weights))
            fill_weights(filler, slice, count);
        if (!filler->shares_weights)
            mask_view_spread(&filler->mask, &filler->weights, count, &filler->weight_specials,
                             filler->random);
        slice_view_write(&filler->weights, slice);
    }
    for (int64_t slice = 0; slice < input->slice_count; slice++) {
        const int64_t count = mask_view_read(&filler->mask, slice);
        if (count > 0)
            fill_data(filler, slice, count);
        mask_view_spread(&filler->mask, &filler->data, count, input->source->specials,
                         filler->random);
        slice_view_write(&filler->data, slice);
    }
}

/* It has the rank of the data, and an extent of 1 where it is broadcast. */
static Layout weight_layout(const Layout *data, Pairing pairing, Random *random) {
    Layout layout = *data;
    if (pairing == PAIRING_SHIFTED)
        layout.margin += INT64_C(1) << random_below(random, 2);
    if (pairing == PAIRING_ALIKE || pairing == PAIRING_SHIFTED)
        return layout;
    const unsigned broadcast[PAIRING_COUNT] = {[PAIRING_VECTOR] = ~data->reduced,
                                               [PAIRING_PER_SLICE] = data->reduced,
                                               [PAIRING_RANDOM] = (unsigned)random_bits(random)};
    for (int32_t axis = 0; axis < layout.rank; axis++)
        if (broadcast[pairing] >> axis & 1)
            layout.shape[axis] = 1;
    layout_make_compact(&layout);
    if (pairing == PAIRING_SCRAMBLED || (pairing == PAIRING_RANDOM && random_one_in(random, 2)))
        layout_scramble(&layout, random, pairing == PAIRING_RANDOM);
    return layout;
}

void binary_fill_input(Input *input, Random *random) {
    const Case *source = input->source;
    const Weights *weights = source->details;
    const Encoding type = input->type;
    const Layout layout = weight_layout(&source->layout, weights->pairing, random);
    const int32_t data_index = random_one_in(random, 2);
    for (int32_t i = 0; i < 2; i++)
        input_add(input, i == data_index ? source->layout : layout,
                  i == data_index ? &type : &weights->type, random);
    input_mix_types(input, &type, &weights->type);
    input_add_slices(input, random);
    if (input->slice_length == 0)
        return;
    if (weights->relation != RELATION_NONE) {
        relation_fill_input(input, weights->relation, random);
        return;
    }

    Filler filler = {.input = input,
                     .random = random,
                     .data = slice_view_create(input, data_index),
                     .weights = slice_view_create(input, 1 - data_index),
                     .mask = mask_view_create(input),
                     .pattern = check_allocate(input->slice_length, sizeof *filler.pattern),
                     .shares_weights = layout_count(&layout, ~layout.reduced) < input->slice_count};
    marks_init(&filler.marks, input, random);
    specials_init(&filler.weight_specials, &weights->type, false);
    if (source->data == DATA_PAIRS)
        for (int64_t slice = 0; slice < input->slice_count; slice++)
            fill_specials(&filler, slice);
    else
        fill_patterns(&filler);
    slice_view_free(&filler.data);
    slice_view_free(&filler.weights);
    slice_view_free(&filler.mask);
    free(filler.pattern);
}
