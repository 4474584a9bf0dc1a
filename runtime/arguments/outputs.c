#include "runtime/arguments/outputs.h"

#include "runtime/arguments/overlap.h"
#include "runtime/error.h"

const char *output_name(const SamebitsRow *row, int output) {
    if (row->output_count == 1)
        return "out";
    return output ? "out[1]" : "out[0]";
}

Dtype output_default_dtype(OutputType type, Dtype input) {
    Category category = dtype_format(input)->category;
    if (type == OUTPUT_INT64)
        return DTYPE_INT64;
    if (type == OUTPUT_BOOL)
        return DTYPE_BOOL;
    if (type == OUTPUT_INPUT || type == OUTPUT_SINGLE)
        return input;
    if (category == CATEGORY_FLOAT)
        return dtype_format(input)->bytes == 1 ? DTYPE_FLOAT32 : input;
    if (type == OUTPUT_REAL)
        return DTYPE_FLOAT64;
    return category == CATEGORY_UNSIGNED ? DTYPE_UINT64 : DTYPE_INT64;
}

static bool may_round(OutputType type) { return type == OUTPUT_TOTAL || type == OUTPUT_REAL; }

static bool may_wrap(OutputType type, Dtype input) {
    Category category = dtype_format(input)->category;
    return type == OUTPUT_TOTAL && (category == CATEGORY_SIGNED || category == CATEGORY_UNSIGNED);
}

bool output_dtype_is_allowed(OutputType type, Dtype input, Dtype output) {
    const Format *format = dtype_format(output);
    return output == output_default_dtype(type, input) ||
           (may_round(type) && format->category == CATEGORY_FLOAT && format->bytes > 1) ||
           (type == OUTPUT_SINGLE && dtype_fits_float32(output)) ||
           (may_wrap(type, input) && output == input);
}

/* A refusal starts with `name` and `verb`. */
static SamebitsStatus choose(Call *call, const char *name, const char *verb, Dtype chosen) {
    Dtype input = call->input_dtype;
    OutputType type = call->op->output_type;
    if (chosen == call->output_dtype || output_dtype_is_allowed(type, input, chosen)) {
        call->output_dtype = chosen;
        return SAMEBITS_OK;
    }
    error_set(call->name, "%s %s %s; wanted %s", name, verb, dtype_name(chosen),
              type == OUTPUT_SINGLE ? "float16, bfloat16 or float32"
                                    : dtype_name(call->output_dtype));
    if (may_wrap(type, input) && input != call->output_dtype)
        error_append(", or %s", dtype_name(input));
    if (may_round(type))
        error_append(", or a choice of float16, bfloat16, float32 and float64");
    return SAMEBITS_ERROR_TYPE;
}

SamebitsStatus output_choose_dtype(Call *call, const char *name, Dtype chosen) {
    return choose(call, name, "has type", chosen);
}

SamebitsStatus output_bind_dtype(Call *call, DLDataType type) {
    Dtype chosen;
    TRY(dtype_read(call->name, "dtype", type, &chosen));
    return choose(call, "dtype", "is", chosen);
}

static SamebitsStatus refuse_overlap(const Call *call, const Tensor *output, const char *other,
                                     Overlap overlap) {
    if (overlap == OVERLAP_NO)
        return SAMEBITS_OK;
    return FAIL(SAMEBITS_ERROR_VALUE, call->name,
                "%s %s %s; wanted separate memory for each element", output->name,
                overlap == OVERLAP_YES ? "overlaps"
                                       : "has strides too intricate to rule out that it overlaps",
                other);
}

static bool is_in_place(const Call *call, const Tensor *output, const Tensor *input) {
    bool same = call->op->kind->works_in_place && input->data == output->data;
    for (int axis = 0; same && axis < output->rank; axis++)
        same = broadcast_stride(input, output->rank, axis) == output->strides[axis];
    return same;
}

SamebitsStatus output_check(const Call *call, const Tensor *output) {
    TRY(tensor_require_device(call->name, output, call->lead));
    TRY(tensor_require_shape(call->name, output, call->output_shape, call->output_rank));
    if (output->read_only)
        return FAIL(SAMEBITS_ERROR_VALUE, call->name, "%s is read-only; wanted a writable tensor",
                    output->name);
    TRY(refuse_overlap(call, output, "itself", overlap_within(output)));
    return output_check_apart(call, output);
}

SamebitsStatus output_check_apart(const Call *call, const Tensor *output) {
    for (int i = 0; i < call->input_count; i++) {
        const Tensor *input = &call->inputs[i];
        if (!input->is_constant && !is_in_place(call, output, input))
            TRY(refuse_overlap(call, output, input->name, overlap_between(output, input)));
    }
    if (call->options.has_mask)
        TRY(refuse_overlap(call, output, call->mask.name, overlap_between(output, &call->mask)));
    for (const Tensor *earlier = call->outputs; earlier < output; earlier++)
        TRY(refuse_overlap(call, output, earlier->name, overlap_between(output, earlier)));
    return SAMEBITS_OK;
}

static SamebitsStatus bind_tensor(const SamebitsValue *values, int i, Call *call) {
    const SamebitsRow *row = call->op->row;
    Tensor *output = &call->outputs[i];
    TRY(tensor_read(call->name, output_name(row, i), &values[i], true, output));
    TRY(output_check(call, output));
    if (i > 0 && output->dtype != call->output_dtype)
        return FAIL(SAMEBITS_ERROR_TYPE, call->name, "%s has type %s; wanted %s, as %s has",
                    output->name, dtype_name(output->dtype), dtype_name(call->output_dtype),
                    output_name(row, 0));
    return output_choose_dtype(call, output->name, output->dtype);
}

/* In a query, None or a dtype stands in each output's place. */
static SamebitsStatus bind_stand_in(const SamebitsValue *values, int i, Call *call) {
    if (values[i].type == SAMEBITS_VALUE_NONE)
        return SAMEBITS_OK;
    if (values[i].type != SAMEBITS_VALUE_DTYPE)
        return FAIL(SAMEBITS_ERROR_TYPE, call->name, "%s is %s; in a query, wanted None or a dtype",
                    output_name(call->op->row, i), value_kind_name(&values[i]));
    const Dtype first = call->output_dtype;
    TRY(output_bind_dtype(call, values[i].as.dtype));
    if (i > 0 && values[0].type != SAMEBITS_VALUE_NONE && call->output_dtype != first)
        return FAIL(SAMEBITS_ERROR_TYPE, call->name,
                    "dtype is %s for one output and %s for the other; wanted the same",
                    dtype_name(first), dtype_name(call->output_dtype));
    return SAMEBITS_OK;
}

SamebitsStatus outputs_bind(const SamebitsValue *values, Call *call) {
    for (int i = 0; i < call->op->row->output_count; i++)
        TRY(call->is_query ? bind_stand_in(values, i, call) : bind_tensor(values, i, call));
    return SAMEBITS_OK;
}
