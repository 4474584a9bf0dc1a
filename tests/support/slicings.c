#include "tests/support/slicings.h"

#include "tests/support/calls.h"
#include "tests/support/oracle.h"
#include "tests/support/states.h"

#include <math.h>
#include <string.h>

SamebitsSlicing slicing_grouped(int axis, const TestTensor *labels, int64_t count) {
    return (SamebitsSlicing){sizeof(SamebitsSlicing), SAMEBITS_GROUPED, .axis = axis,
                             .labels = &labels->dl, .count = count};
}

SamebitsSlicing slicing_running(int axis, bool reverse) {
    return (SamebitsSlicing){sizeof(SamebitsSlicing), SAMEBITS_RUNNING, reverse, .axis = axis};
}

SamebitsSlicing slicing_rolling(int axis, int64_t window) {
    return (SamebitsSlicing){sizeof(SamebitsSlicing), SAMEBITS_ROLLING, .axis = axis,
                             .window = window};
}

Reduction sliced_reduction(const char *op, const TestTensor *input,
                           const SamebitsSlicing *slicing) {
    return (Reduction){.op = op, .input = input, .axes = AXIS(slicing->axis), .slicing = slicing};
}

const char *op_with_states(uint64_t turn) {
    int rest = (int)(turn % OPS_WITH_STATES), op = 0;
    while (!has_states(oracle_op_name(op)) || rest-- > 0)
        op++;
    return oracle_op_name(op);
}

int64_t random_size(int64_t most, Random *random) {
    const int bits = 64 - __builtin_clzll((uint64_t)most);
    return 1 + random_below(random, most >> random_below(random, bits));
}

TestTensor *random_labels(int64_t length, int64_t count, Random *random) {
    static const char *const types[] = {"int8",  "uint8",  "int16", "uint16",
                                        "int32", "uint32", "int64", "uint64"};
    const ElementType *type = type_named(types[random_below(random, COUNT_OF(types))]);
    TestTensor *labels = test_tensor_any_layout(type, SHAPE(length), random);
    const int64_t strays[] = {-1, count, INT64_MIN, INT64_MAX, INT64_C(1) << 32, 1 << 16};
    const int64_t order = random_below(random, 4);
    const bool has_strays = random_one_in(random, 2);
    for (int64_t i = 0; i < length; i++) {
        int64_t label = random_below(random, count);
        if (order == 0)
            label = i * count / length;
        if (order == 1 && !random_one_in(random, 10))
            label = count / 2;
        if (has_strays && random_one_in(random, 10))
            label = strays[random_below(random, COUNT_OF(strays))];
        test_tensor_set(labels, i, (uint64_t)label);
    }
    return labels;
}

void fill_pieces(TestTensor *tensor, int axis, int64_t piece_length, DataKind kind,
                 Random *random) {
    const int64_t count = shape_count(&tensor->shape), length = tensor->shape.extents[axis];
    if (count == 0)
        return;
    const int64_t a_line = (length + piece_length - 1) / piece_length;
    TestTensor *pieces = test_tensor(tensor->type, SHAPE(count / length * a_line, piece_length));
    fill_slices(pieces, AXIS(1), kind, random);
    const Reduction lines = {.input = tensor, .axes = AXIS(axis)};
    for (int64_t i = 0; i < count; i++)
        test_tensor_set(tensor, reduction_input_index(&lines, i / length, i % length),
                        test_tensor_get(pieces, i / length * a_line * piece_length + i % length));
    test_tensor_free(pieces);
}

/* ---- The plain op on each slice ---- */

/* The elements of one line that the mask keeps. Each has a key, which is its label or else its
 * position, so a slice is those with a range of keys. */
typedef struct Kept {
    int64_t key, position;
    uint64_t bits;
} Kept;

static int compare_kept(const void *first, const void *second) {
    const Kept *a = first, *b = second;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key)
                            : (a->position > b->position) - (a->position < b->position);
}

/* -1 if it is out of range. */
static int64_t label_at(const SamebitsSlicing *slicing, int64_t position) {
    /* A TestTensor starts with its DLTensor. */
    long double label = test_tensor_value((const TestTensor *)slicing->labels, position);
    return label >= 0 && label < slicing->count ? (int64_t)label : -1;
}

/* Returns their count. They are in the order of their keys. */
static int64_t list_kept(const Reduction *reduction, int64_t line, Kept *kept) {
    const SamebitsSlicing *slicing = reduction->slicing;
    const TestTensor *input = reduction->input, *mask = reduction->where;
    int64_t count = 0;
    for (int64_t position = 0; position < input->shape.extents[slicing->axis]; position++) {
        int64_t index = reduction_input_index(reduction, line, position);
        if (!mask ||
            test_tensor_get(mask, shape_broadcast_index(&mask->shape, &input->shape, index)))
            kept[count++] = (Kept){slicing->labels ? label_at(slicing, position) : position,
                                   position, test_tensor_get(input, index)};
    }
    if (slicing->labels)
        qsort(kept, (size_t)count, sizeof *kept, compare_kept);
    return count;
}

static int64_t lowest_key(const SamebitsSlicing *slicing, int64_t result) {
    if (slicing->kind == SAMEBITS_ROLLING)
        return result - slicing->window + 1;
    return slicing->kind == SAMEBITS_RUNNING && !slicing->reverse ? 0 : result;
}

static void require(SamebitsStatus status, const Reduction *reduction) {
    if (status != SAMEBITS_OK)
        cr_assert_fail("%s: %s", reduction_text(reduction), samebits_last_error());
}

/* `slice` shows the elements of `kept`. */
static uint64_t plain_result(const Reduction *reduction, int which, const TestTensor *slice,
                             const Kept *kept, TestTensor *const *outputs) {
    Reduction plain = *reduction;
    plain.input = slice;
    plain.axes = ALL_AXES;
    plain.where = NULL;
    plain.slicing = NULL;
    const bool is_index = strstr(plain.op, "arg");
    const int64_t least = reduction->slicing->min_count;
    int64_t numbers = 0;
    for (int64_t i = 0; i < slice->shape.extents[0] && numbers < least; i++)
        numbers += !isnan(test_tensor_value(slice, i));
    if (numbers < least || !oracle_has_result(&plain))
        return is_index ? UINT64_MAX : type_output_nan(outputs[0]->type);
    require(call_with_outputs(&plain, NULL, outputs), &plain);
    const uint64_t bits = test_tensor_get(outputs[which], 0);
    return is_index && bits != UINT64_MAX
               ? (uint64_t)(reduction->slicing->offset + kept[bits].position)
               : bits;
}

/* Odd, so that it meets every lane. */
static int64_t step_between_results(const Reduction *reduction, const Shape *results) {
    enum { MOST_WORK = 2000000, WORK_A_CALL = 500 };
    const SamebitsSlicing *slicing = reduction->slicing;
    int64_t length = reduction_slice_length(reduction);
    if (slicing->kind == SAMEBITS_GROUPED)
        length /= slicing->count + 1;
    if (slicing->kind == SAMEBITS_ROLLING && slicing->window < length)
        length = slicing->window;
    return shape_count(results) * (WORK_A_CALL + length) / MOST_WORK | 1;
}

TestTensor *sliced_output(const Reduction *reduction, int which) {
    const SamebitsSlicing *slicing = reduction->slicing;
    const ElementType *type = oracle_output_type(reduction);
    const Shape shape = reduction_output_shape(reduction);
    const int64_t step = step_between_results(reduction, &shape);
    const int64_t length = reduction_slice_length(reduction), extent = shape.extents[slicing->axis];
    TestTensor *outputs[] = {test_tensor(type, shape), test_tensor(type, shape)};
    if (step > 1) {
        SamebitsContext scalar = cpu_context("scalar", 1);
        require(call_with_outputs(reduction, &scalar, outputs), reduction);
    }

    const Reduction output_lines = {.input = outputs[which], .axes = reduction->axes};
    TestTensor *results[] = {test_tensor(type, SCALAR_SHAPE), test_tensor(type, SCALAR_SHAPE)};
    TestTensor *slice = test_tensor(reduction->input->type, SHAPE(length));
    Kept *kept = calloc((size_t)length + 1, sizeof *kept);
    for (int64_t line = 0, result = 0; line * extent < shape_count(&shape); line++) {
        const int64_t count = result < extent ? list_kept(reduction, line, kept) : 0;
        slice->dl.byte_offset = 0;
        for (int64_t i = 0; i < count; i++)
            test_tensor_set(slice, i, kept[i].bits);
        for (int64_t begin = 0, end = 0; result < extent; result += step) {
            while (begin < count && kept[begin].key < lowest_key(slicing, result))
                begin++;
            while (end < count && (slicing->reverse || kept[end].key <= result))
                end++;
            slice->dl.byte_offset = (uint64_t)(begin * slice->type->bytes);
            slice->shape.extents[0] = end - begin;
            test_tensor_set(outputs[which], reduction_input_index(&output_lines, line, result),
                            plain_result(reduction, which, slice, kept + begin, results));
        }
        result -= extent;
    }
    free(kept);
    test_tensor_free(slice);
    test_tensor_free(results[0]);
    test_tensor_free(results[1]);
    test_tensor_free(outputs[!which]);
    return outputs[which];
}
