#include "input.h"

#include "../report.h"

#include <stdlib.h>
#include <string.h>

void *check_allocate(int64_t count, size_t size) {
    const size_t bytes = (size_t)count * size;
    void *memory = malloc(bytes > 0 ? bytes : 1);
    if (!memory)
        exit(report_error("check: no memory for %zu bytes", bytes));
    return memory;
}

static Stored *add_stored(Input *input, Layout layout, const Encoding *type, Random *random) {
    Stored *stored = &input->stored[input->stored_count++];
    *stored = (Stored){.layout = layout,
                       .type = *type,
                       .bytes = (size_t)layout_span(&layout) * type->size,
                       .skew = random_one_in(random, 5) ? (size_t)random_below(random, 8) : 0};
    stored->storage =
        (unsigned char *)check_allocate(1, stored->skew + stored->bytes) + stored->skew;
    stored->origin = stored->storage + ((size_t)layout_origin(&layout) * type->size);
    memset(stored->storage, random_one_in(random, 2) ? 0x7b : 0xfb, stored->bytes);
    return stored;
}

/* Operand 0 or 1 of the pair with that index. A third one has every value for each of either. */
static uint64_t pair_member(const Specials *specials, int64_t index, int64_t operand) {
    const int64_t first = index / specials->count;
    const int64_t members[] = {first, index, first + index + 1};
    return specials->values[members[operand] % specials->count];
}

/* ---- Elementwise ---- */

static void add_operand(Input *input, const Encoding *type, Random *random) {
    const Case *source = input->source;
    const bool is_pairs = source->data == DATA_PAIRS;
    const int32_t operand = input->stored_count;
    const Stored *stored =
        add_stored(input, is_pairs ? source->layout : layout_random_part(&source->layout, random),
                   type, random);
    for (size_t i = 0; i < stored->bytes / type->size; i++)
        encoding_store(type, stored->storage + (i * type->size),
                       is_pairs ? pair_member(source->specials, (int64_t)i, operand)
                                : data_draw(type, source->specials, 2, random));
}

/* ---- Reductions ---- */

static void add_mask(Input *input, Random *random) {
    static const int64_t true_in_64[] = {32, 32, 60, 63, 2};
    Encoding type;
    encoding_init(&type, (DLDataType){kDLBool, 8, 1});
    const Stored *mask =
        add_stored(input, layout_random_part(&input->source->layout, random), &type, random);
    const int64_t density = true_in_64[random_below(random, 5)];
    const bool is_any_byte = random_one_in(random, 2);
    for (size_t i = 0; i < mask->bytes; i++) {
        const unsigned char truth = is_any_byte ? 1 + random_below(random, 255) : 1;
        mask->storage[i] = random_below(random, 64) < density ? truth : 0;
    }
}

/* Where slices start, and where the elements of one lie from its start. */
typedef struct Offsets {
    int64_t *starts;
    int64_t *within;
} Offsets;

static Offsets offsets_create(const Input *input, const Stored *stored) {
    const Layout view = layout_broadcast(&stored->layout, &input->source->layout);
    const Offsets offsets = {check_allocate(input->slice_count, sizeof(int64_t)),
                             check_allocate(input->slice_length, sizeof(int64_t))};
    layout_offsets(&view, ~view.reduced, offsets.starts);
    layout_offsets(&view, view.reduced, offsets.within);
    return offsets;
}

/* Room to work on one slice. */
typedef struct Filler {
    Input *input;
    Offsets offsets[2]; /* of the values and the mask */
    uint64_t *values;
    unsigned char *kept; /* NULL without a mask */
} Filler;

/* Fills `kept`, and returns how many elements the mask leaves. */
static int64_t read_mask(const Filler *filler, int64_t slice) {
    const Input *input = filler->input;
    if (!filler->kept)
        return input->slice_length;
    const Offsets *offsets = &filler->offsets[INPUT_MASK];
    const unsigned char *start = input->stored[INPUT_MASK].origin + offsets->starts[slice];
    int64_t count = 0;
    for (int64_t i = 0; i < input->slice_length; i++)
        count += (filler->kept[i] = start[offsets->within[i]] != 0);
    return count;
}

static unsigned char *slice_start(const Filler *filler, int64_t slice) {
    const Stored *stored = &filler->input->stored[INPUT_VALUES];
    return stored->origin +
           (filler->offsets[INPUT_VALUES].starts[slice] * (int64_t)stored->type.size);
}

/* The data is made for the elements that the mask leaves, so that a tie is still one. */
static void write_slice(const Filler *filler, int64_t slice, int64_t position, Random *random) {
    const Input *input = filler->input;
    const Case *source = input->source;
    const Encoding type = input->stored[INPUT_VALUES].type;
    const int64_t count = read_mask(filler, slice);
    if (source->data == DATA_PAIRS)
        for (int64_t i = 0; i < 2; i++)
            filler->values[i] = pair_member(source->specials, slice, i);
    else if (count > 0)
        input->kinds[slice] =
            data_fill(&type, source->data, random, filler->values, count, position % count);

    unsigned char *start = slice_start(filler, slice);
    const int64_t *within = filler->offsets[INPUT_VALUES].within;
    const uint64_t *next = filler->values;
    for (int64_t i = 0; i < input->slice_length; i++)
        encoding_store(&type, start + (within[i] * (int64_t)type.size),
                       count > 0 && (!filler->kept || filler->kept[i])
                           ? *next++
                           : data_draw(&type, source->specials, 1, random));
}

static void read_slice(const Filler *filler, int64_t slice) {
    const Input *input = filler->input;
    const Encoding type = input->stored[INPUT_VALUES].type;
    const unsigned char *start = slice_start(filler, slice);
    const int64_t *within = filler->offsets[INPUT_VALUES].within;
    for (int64_t i = 0; i < input->slice_length; i++)
        filler->values[i] = encoding_load(&type, start + (within[i] * (int64_t)type.size));
    read_mask(filler, slice);
    facts_gather(&input->facts[slice], &type, filler->values, filler->kept, input->slice_length);
}

static void fill_slices(Input *input, Random *random) {
    const int64_t length = input->slice_length;
    Filler filler = {.input = input,
                     .offsets[INPUT_VALUES] = offsets_create(input, &input->stored[INPUT_VALUES]),
                     .values = check_allocate(length, sizeof *filler.values)};
    if (input->source->is_masked) {
        filler.offsets[INPUT_MASK] = offsets_create(input, &input->stored[INPUT_MASK]);
        filler.kept = check_allocate(length, 1);
    }

    int64_t edges[LAYOUT_MAX_EDGES];
    const int edge_count = layout_edges(length, edges);
    const int64_t first_edge = random_below(random, edge_count);
    for (int64_t slice = 0; slice < input->slice_count; slice++)
        write_slice(&filler, slice,
                    input->slice_count >= length ? slice : edges[(first_edge + slice) % edge_count],
                    random);
    /* With overlapping strides, a later slice has changed an earlier one. */
    for (int64_t slice = 0; slice < input->slice_count; slice++)
        read_slice(&filler, slice);

    for (int i = 0; i < 2; i++) {
        free(filler.offsets[i].starts);
        free(filler.offsets[i].within);
    }
    free(filler.values);
    free(filler.kept);
}

/* Ones, but for a lesser peak early on, and zeros and the peak past position 2^32. The facts are
 * those that sum, count_nonzero and argmax depend on. */
static void fill_past_32_bits(Input *input, Random *random) {
    enum { DECOY = 99, PEAK = 100, ZEROS = 1000 };
    const int64_t border = INT64_C(1) << 32;
    const int64_t length = input->slice_length;
    const int64_t peak = border + ZEROS + random_below(random, length - border - ZEROS);
    unsigned char *elements = input->stored[INPUT_VALUES].storage;
    memset(elements, 1, (size_t)length);
    memset(elements + border, 0, ZEROS);
    elements[peak - border] = DECOY;
    elements[peak] = PEAK;
    input->facts[0] = (Facts){.length = length,
                              .zero_count = ZEROS,
                              .greatest = {PEAK, {peak, peak}, {peak, peak}},
                              .wrapped.sum = (uint64_t)length - ZEROS + (DECOY - 1) + (PEAK - 1)};
}

static void add_slices(Input *input, const Encoding *type, Random *random) {
    const Case *source = input->source;
    input->slice_count = layout_count(&source->layout, ~source->layout.reduced);
    input->slice_length = layout_count(&source->layout, source->layout.reduced);
    input->facts = check_allocate(input->slice_count, sizeof *input->facts);
    input->kinds = check_allocate(input->slice_count, sizeof *input->kinds);
    add_stored(input, source->layout, type, random);
    if (source->is_masked)
        add_mask(input, random);

    for (int64_t slice = 0; slice < input->slice_count; slice++) {
        input->kinds[slice] = source->data;
        input->facts[slice] = (Facts){0};
    }
    if (source->data == DATA_PAST_32_BITS)
        fill_past_32_bits(input, random);
    else if (input->slice_length > 0)
        fill_slices(input, random);
}

void input_create(Input *input, const Case *source, const Encoding *type) {
    Random random = source->random;
    *input = (Input){.source = source};
    if (!source->is_elementwise)
        add_slices(input, type, &random);
    while (source->is_elementwise && input->stored_count < RULE_MAX_INPUTS)
        add_operand(input, type, &random);
}

void input_free(Input *input) {
    for (int32_t i = 0; i < input->stored_count; i++)
        free(input->stored[i].storage - input->stored[i].skew);
    free(input->kinds);
    free(input->facts);
}
