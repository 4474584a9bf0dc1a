/* The elements and labels of a case. */
#include "../slice_view.h"
#include "slicing.h"

#include <stdlib.h>

/* ---- Labels ---- */

/* Narrow types wrap some of the labels, to other groups or out of range. A plain case has none. */
static Encoding draw_label_type(const Case *source, Random *random) {
    static const uint8_t widths[] = {8, 16, 32, 32, 64, 64};
    const int64_t first = source->is_plain ? 2 : 0;
    const uint8_t code = random_one_in(random, 3) ? kDLUInt : kDLInt;
    Encoding type;
    encoding_init(
        &type, (DLDataType){
                   code, widths[first + random_below(random, (int64_t)COUNT(widths) - first)], 1});
    return type;
}

/* The last would be in range if its upper half were lost. */
static uint64_t draw_stray_label(const Encoding *type, int64_t count, Random *random) {
    const uint64_t strays[] = {UINT64_MAX, (uint64_t)count, type->highest, type->sign,
                               UINT64_C(1) << (type->dtype.bits / 2)};
    return strays[random_below(random, COUNT(strays))];
}

static int64_t draw_label(const SlicingCase *details, int64_t position, int64_t length,
                          Random *random) {
    const int64_t count = details->count;
    if (details->labelling == LABELS_SORTED)
        return position * count / length;
    if (details->labelling == LABELS_ONE_HUGE && !random_one_in(random, 16))
        return count / 2;
    if (details->labelling == LABELS_MOSTLY_EMPTY)
        return random_below(random, 1 + (count / 37)) * 37;
    return random_below(random, count + (count == 0));
}

static void add_labels(Input *input, int64_t length, Random *random) {
    const SlicingCase *details = input->source->details;
    const Encoding type = draw_label_type(input->source, random);
    Layout layout = layout_vector(length);
    if (random_one_in(random, 3)) {
        layout.margin = random_below(random, 4);
        layout_scramble(&layout, random, false);
    }
    const Stored *labels = input_add(input, layout, &type, random);
    const bool has_strays = random_one_in(random, 2);
    for (int64_t i = 0; i < length; i++)
        encoding_store(&type, labels->origin + (i * layout.strides[0] * (int64_t)type.size),
                       has_strays && random_one_in(random, 20)
                           ? draw_stray_label(&type, details->count, random)
                           : (uint64_t)draw_label(details, i, length, random));
}

/* The count of groups for a position that is in none. Without labels, all are in group 0. */
static int64_t group_of(const Input *input, int64_t position) {
    const SlicingCase *details = input->source->details;
    if (details->kind != SAMEBITS_GROUPED)
        return 0;
    const Stored *labels = &input->stored[STORED_LABELS];
    const uint64_t label = stored_element(labels, position * labels->layout.strides[0]);
    return label & labels->type.sign || label >= (uint64_t)details->count ? details->count
                                                                          : (int64_t)label;
}

static int64_t group_count(const Input *input) {
    const SlicingCase *details = input->source->details;
    return details->kind == SAMEBITS_GROUPED ? details->count : 1;
}

/* A counting sort, from the last position back so that the ends become the firsts. */
static void sort_positions(const Input *input, const Lines *lines) {
    const int64_t count = group_count(input);
    memset(lines->group_firsts, 0, (size_t)(count + 1) * sizeof *lines->group_firsts);
    for (int64_t position = 0; position < input->slice_length; position++)
        lines->group_firsts[group_of(input, position)]++;
    for (int64_t group = 1; group <= count; group++)
        lines->group_firsts[group] += lines->group_firsts[group - 1];
    for (int64_t position = input->slice_length - 1; position >= 0; position--)
        lines->order[--lines->group_firsts[group_of(input, position)]] = (int32_t)position;
}

/* ---- Elements ---- */

const char *pieces_name(Pieces pieces) {
    static const char *const names[] = {[PIECES_NORMAL] = "normal",
                                        [PIECES_CANCELLING] = "cancelling",
                                        [PIECES_RARELY_HARD] = "rarely hard",
                                        [PIECES_HARD] = "hard",
                                        [PIECES_MIXED] = "mixed",
                                        [PIECES_WHOLE_NUMBERS] = "whole-number",
                                        [PIECES_FAR_FROM_ZERO] = "far",
                                        [PIECES_LARGE_MEAN] = "large-mean"};
    return names[pieces];
}

/* Integers are small, since float64 does not hold the ordinary ones of the widest types. */
static void fill_normal(const Encoding *type, uint64_t *piece, int64_t length, Random *random) {
    if (type->is_float)
        data_fill(type, DATA_NORMAL, random, piece, length, 0);
    for (int64_t i = 0; i < length && !type->is_float; i++)
        piece[i] = (uint64_t)(random_below(random, 4) - (type->sign != 0)) & type->mask;
}

/* They are drawn from `spread` neighbouring values. */
static void fill_far(const Encoding *type, int64_t spread, uint64_t *piece, int64_t length,
                     Random *random) {
    uint64_t top = type->is_float ? encoding_from_double(type, 0x1.8p41) : type->highest;
    if (!encoding_is_finite(type, top))
        top = type->largest;
    for (int64_t i = 0; i < length; i++)
        piece[i] = top - (uint64_t)random_below(random, spread);
}

static void fill_piece(const Input *input, uint64_t *piece, int64_t length, Random *random) {
    static const Pattern cancelling[] = {DATA_CANCELLATION, DATA_EXACT_TIE, DATA_NEAR_TIE};
    const Pieces pieces = ((const SlicingCase *)input->source->details)->pieces;
    const Encoding *type = &input->type;
    Pattern pattern = DATA_HARD;
    if (pieces == PIECES_CANCELLING && type->is_float)
        pattern = cancelling[random_below(random, COUNT(cancelling))];
    else if (pieces == PIECES_WHOLE_NUMBERS)
        pattern = DATA_WHOLE_NUMBERS;
    else if (pieces == PIECES_MIXED || (pieces == PIECES_RARELY_HARD && random_one_in(random, 2)))
        pattern = DATA_MIXED;

    if (pieces == PIECES_NORMAL || (pieces == PIECES_RARELY_HARD && !random_one_in(random, 20)))
        fill_normal(type, piece, length, random);
    else if (pieces == PIECES_FAR_FROM_ZERO)
        fill_far(type, type->size == 8 ? 1 << 14 : 2, piece, length, random);
    else if (pieces == PIECES_LARGE_MEAN)
        fill_far(type, type->size >= 4 ? 1 << (3 * type->size) : 2, piece, length, random);
    else
        data_fill(type, pattern, random, piece, length, random_below(random, length));
}

/* Makes the line's kept elements in `made`, and puts them in `view`. No piece crosses groups. The
 * elements that are in no slice get special values, which would show. */
static void fill_line(const Input *input, int64_t line, const SliceView *view, uint64_t *made,
                      Random *random) {
    const Lines *lines = input->facts;
    const int64_t first = line * (view->length + 1);
    const int32_t *kept_before = lines->kept_before + first;
    const int64_t most_bits =
        1 + random_below(random, 65 - __builtin_clzll((uint64_t)view->length));
    int64_t count = 0;
    for (int64_t group = 0; group < group_count(input); group++) {
        for (const int64_t end = kept_before[lines->group_firsts[group + 1]]; count < end;) {
            int64_t length = 1 + random_below(random, 2 << random_below(random, most_bits));
            length = length < end - count ? length : end - count;
            fill_piece(input, made + count, length, random);
            count += length;
        }
    }
    for (int64_t i = 0; i < view->length && count < view->length; i++)
        view->values[i] = data_draw(&input->type, input->source->specials, 1, random);
    for (int64_t i = 0; i < count; i++)
        view->values[lines->positions[first + i]] = made[i];
}

/* ---- Lines ---- */

static Lines *allocate_lines(const Input *input) {
    const int64_t entries = input->slice_count * (input->slice_length + 1);
    const int64_t indices = input->slice_length + group_count(input) + 1 + (3 * entries);
    Lines *lines = check_allocate(1, sizeof *lines + ((size_t)indices * sizeof(int32_t)) +
                                         ((size_t)entries * input->type.size));
    lines->order = (int32_t *)(lines + 1);
    lines->group_firsts = lines->order + input->slice_length;
    lines->kept_before = lines->group_firsts + group_count(input) + 1;
    lines->numbers_before = lines->kept_before + entries;
    lines->positions = lines->numbers_before + entries;
    lines->elements = (unsigned char *)(lines->positions + entries);
    return lines;
}

static void list_kept(const Lines *lines, int64_t line, const SliceView *mask) {
    const int64_t first = line * (mask->length + 1);
    int32_t count = 0;
    mask_view_read(mask, line);
    for (int64_t place = 0; place < mask->length; place++) {
        lines->kept_before[first + place] = count;
        lines->positions[first + count] = lines->order[place];
        count += !mask->values || mask->values[lines->order[place]];
    }
    lines->kept_before[first + mask->length] = count;
}

static void copy_kept(const Lines *lines, int64_t line, const SliceView *view) {
    const Encoding *type = &view->stored->type;
    const int64_t first = line * (view->length + 1);
    slice_view_read(view, line);
    lines->numbers_before[first] = 0;
    for (int64_t at = first; at < first + view->length; at++) {
        const uint64_t bits = view->values[lines->order[at - first]];
        const bool is_kept = lines->kept_before[at + 1] > lines->kept_before[at];
        lines->numbers_before[at + 1] =
            lines->numbers_before[at] + (is_kept && !encoding_is_nan(type, bits));
        if (is_kept)
            encoding_store(
                type, lines->elements + ((size_t)(first + lines->kept_before[at]) * type->size),
                bits);
    }
}

void slicing_fill_input(Input *input, Random *random) {
    const Case *source = input->source;
    input_add(input, source->layout, &input->type, random);
    if (((const SlicingCase *)source->details)->kind == SAMEBITS_GROUPED)
        add_labels(input, source->layout.shape[slicing_axis(source)], random);
    input_add_slices(input, random);
    free(input->patterns); /* no result has one of its own */
    input->patterns = NULL;
    input->facts = allocate_lines(input);
    sort_positions(input, input->facts);

    SliceView view = slice_view_create(input, 0), mask = mask_view_create(input);
    uint64_t *made = check_allocate(view.length, sizeof *made);
    for (int64_t line = 0; line < input->slice_count; line++) {
        list_kept(input->facts, line, &mask);
        if (view.length > 0)
            fill_line(input, line, &view, made, random);
        slice_view_write(&view, line);
    }
    /* With overlapping strides, a later line has changed an earlier one. */
    for (int64_t line = 0; line < input->slice_count; line++)
        copy_kept(input->facts, line, &view);
    free(made);
    slice_view_free(&view);
    slice_view_free(&mask);
}
