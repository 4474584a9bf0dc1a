/* The kind "binary_reduction": each result comes from the same slice of two inputs. */
#include "../slice_view.h"
#include "../slices.h"
#include "binary_reduction.h"

/* The elements of the trial's slices. */
typedef struct Reader {
    const Promise *promise;
    SliceView inputs[2];
    SliceView mask;
} Reader;

/* Leaves in each view the positions that the mask keeps and that have no NaN. Returns their count.
 */
static int64_t read_numbers(const Reader *reader, int64_t slice, int64_t kept) {
    for (int i = 0; i < 2; i++) {
        slice_view_read(&reader->inputs[i], slice);
        mask_view_pack(&reader->mask, &reader->inputs[i]);
    }
    const Encoding first = reader->inputs[0].stored->type, second = reader->inputs[1].stored->type;
    uint64_t *x = reader->inputs[0].values, *y = reader->inputs[1].values;
    int64_t count = 0;
    for (int64_t i = 0; i < kept; i++) {
        x[count] = x[i];
        y[count] = y[i];
        count += !encoding_is_nan(&first, x[i]) && !encoding_is_nan(&second, y[i]);
    }
    return count;
}

static Answer answer_slice(void *closure, const Question *question, int64_t slice,
                           const uint64_t *terms, int term_count) {
    const Reader *reader = closure;
    const Promise *promise = reader->promise;
    const int64_t kept = mask_view_read(&reader->mask, slice);
    const int64_t count = kept > 0 ? read_numbers(reader, slice, kept) : 0;
    if (count == 0 && term_count == 0)
        return promise_fall_back(kept == 0 ? promise->empty : promise->all_nan, question, kept, 0);
    if (count < kept && promise->nan == NAN_PROPAGATES)
        return answer_of(question->output->nan);
    const SliceView *inputs = reader->inputs;
    const PairedSlice paired = {{&inputs[0].stored->type, &inputs[1].stored->type},
                                {inputs[0].values, inputs[1].values},
                                count,
                                terms,
                                term_count};
    return ((const BinaryReference *)promise->reference)->reduce(question, &paired);
}

/* The same input with fewer axes, if it has that form: a vector that lies along the one reduced
 * axis, or else one without its leading axes of extent 1. */
static Layout with_lower_rank(const Layout *layout, unsigned reduced) {
    const bool has_one_axis = __builtin_popcount(reduced) == 1;
    const bool is_vector = has_one_axis && layout_count(layout, ~reduced) == 1;
    Layout lower = {.margin = layout->margin};
    for (int32_t axis = 0; axis < layout->rank; axis++) {
        if (is_vector ? !(reduced >> axis & 1) : lower.rank == 0 && layout->shape[axis] == 1)
            continue;
        lower.shape[lower.rank] = layout->shape[axis];
        lower.strides[lower.rank++] = layout->strides[axis];
    }
    return has_one_axis && !is_vector && lower.rank == 1 ? *layout : lower;
}

static void draw_call(Trial *trial) {
    const Input *input = trial->input;
    const Layout *whole = &input->source->layout;
    const int smaller =
        layout_count(&trial->layouts[1], ~0U) < layout_count(&trial->layouts[0], ~0U);
    if (!random_one_in(&trial->random, 3))
        trial->layouts[smaller] = with_lower_rank(&trial->layouts[smaller], whole->reduced);

    Reader reader = {trial->promise,
                     {slice_view_create(input, 0), slice_view_create(input, 1)},
                     mask_view_create(input)};
    slices_draw_call(trial, answer_slice, &reader);
    slice_view_free(&reader.inputs[0]);
    slice_view_free(&reader.inputs[1]);
    slice_view_free(&reader.mask);
}

const Kind binary_reduction_kind = {.name = "binary_reduction",
                                    .shape_rule = "reduce",
                                    .type_rule = "own",
                                    .cuts = "states",
                                    .most_inputs = 2,
                                    .states_odds = 4,
                                    .find_reference = binary_find_reference,
                                    .add_cases = binary_add_cases,
                                    .fill_input = binary_fill_input,
                                    .draw_call = draw_call,
                                    .operand_count = slices_operand_count,
                                    .operand = slices_operand};
