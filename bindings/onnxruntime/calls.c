/* The steps that only call the library. The op's row says what they must pass. */

#include "step.h"

#include <samebits/slicing.h>

static void set_strides(Operand *x, int64_t *strides) {
    for (int32_t axis = 0; axis < x->tensor.ndim; axis++)
        strides[axis] = elements_from(x, axis + 1);
    x->tensor.strides = strides;
}

static void swap_last_two(int64_t *values, int32_t count) {
    int64_t last = values[count - 1];
    values[count - 1] = values[count - 2];
    values[count - 2] = last;
}

/* Makes `axes` a vector of `first_axis` and the axes of x after it. */
static OrtStatus *list_axes(const Step *step, const Operand *x, int64_t *list, Operand *axes) {
    int64_t rank = x->tensor.ndim, first = step->first_axis;
    if (first < -rank || first > rank)
        return refuse(&step->host, "axis %lld is out of range for rank %d", (long long)first,
                      x->tensor.ndim);
    axes->shape[0] = 0;
    for (int64_t axis = first < 0 ? first + rank : first; axis < rank; axis++)
        list[axes->shape[0]++] = axis;
    axes->tensor = (DLTensor){list, {kDLCPU, 0}, 1, {kDLInt, 64, 1}, .shape = axes->shape};
    return NULL;
}

OrtStatus *step_call(const Step *step, OrtKernelContext *context, Operand *inputs) {
    const SamebitsRow *row = samebits_op_row(step->op);
    SamebitsValue values[MAX_ARGUMENTS] = {0};
    int64_t strides[MAX_STEP_INPUTS][SAMEBITS_MAX_RANK], list[SAMEBITS_MAX_RANK];
    Operand axes;
    for (int i = 0; i < row->input_count; i++) {
        Operand *x = &inputs[i];
        if (step->transposed >> i & 1 && x->type && x->tensor.ndim >= 2) {
            set_strides(x, strides[i]);
            swap_last_two(strides[i], x->tensor.ndim);
            swap_last_two(x->shape, x->tensor.ndim);
        }
        values[i] = tensor_value(x);
    }
    for (int i = 0; i < row->option_count; i++) {
        const SamebitsOption *option = row->options[i];
        SamebitsValue *value = &values[row->input_count + i];
        int64_t given = step->options[i];
        if (option->kind == SAMEBITS_OPTION_AXES && step->first_axis != ABSENT) {
            TRY(list_axes(step, inputs, list, &axes));
            *value = (SamebitsValue){SAMEBITS_VALUE_TENSOR, .as.tensor = &axes.tensor};
        } else if (given == ABSENT) {
            if (strcmp(option->name, "initial") == 0)
                *value = initial_value(row, inputs->type);
        } else if (option->kind == SAMEBITS_OPTION_FLAG) {
            *value = (SamebitsValue){SAMEBITS_VALUE_BOOL, .as.integer = given != 0};
        } else if (given >= 0 && given < MAX_STEP_INPUTS && inputs[given].type) {
            *value = tensor_value(&inputs[given]);
        } else {
            return refuse(&step->host, "%s is input %lld, which is missing", option->name,
                          (long long)given);
        }
    }
    return call_into_output(&step->host, context, step->op, values,
                            row->input_count + row->option_count);
}

OrtStatus *step_running(const Step *step, OrtKernelContext *context, Operand *inputs) {
    Operand *x = &inputs[0], output;
    if (!is_int64(&inputs[1]) || elements_from(&inputs[1], 0) != 1)
        return refuse(&step->host, "the axis is not one int64");
    int64_t axis = *(const int64_t *)inputs[1].tensor.data, rank = x->tensor.ndim;
    if (axis < -rank || axis >= rank)
        return refuse(&step->host, "axis %lld is out of range for rank %d", (long long)axis,
                      x->tensor.ndim);
    axis += axis < 0 ? rank : 0;
    TRY(make_output(&step->host, context, x->shape, x->tensor.ndim, &output));
    int64_t strides[SAMEBITS_MAX_RANK], count = elements_from(x, 0);
    if (step->exclusive && count) {
        /* The totals of all elements but the last go to all places but the first. */
        memset(output.tensor.data, 0, (size_t)count * element_bytes(&output));
        set_strides(x, strides);
        output.tensor.strides = strides;
        output.shape[axis] = --x->shape[axis];
        Operand *later = step->reverse ? x : &output;
        later->tensor.byte_offset = (uint64_t)strides[axis] * element_bytes(later);
    }
    SamebitsSlicing slicing = {sizeof slicing, SAMEBITS_RUNNING, step->reverse, .axis = axis};
    SamebitsValue values[] = {
        tensor_value(x), {SAMEBITS_VALUE_SLICING, .as.slicing = &slicing}, tensor_value(&output)};
    return call_library(&step->host, context, step->op, values, 3);
}
