#include "tests/support/reduction.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static int whole_rank(const Reduction *reduction) {
    int rank = reduction->input->shape.rank;
    const TestTensor *second = reduction->second_input;
    return second && second->shape.rank > rank ? second->shape.rank : rank;
}

int reduction_first_axis(const Reduction *reduction, const TestTensor *input) {
    int rank = whole_rank(reduction);
    for (int axis = 0; input->shape.rank == 1 && axis < rank; axis++)
        if ((reduction->axes & ALL_AXES >> (64 - rank)) == AXIS(axis))
            return axis;
    return rank - input->shape.rank;
}

Shape reduction_shape(const Reduction *reduction) {
    if (!reduction->second_input)
        return reduction->input->shape;
    const TestTensor *inputs[] = {reduction->input, reduction->second_input};
    Shape shape = {.rank = whole_rank(reduction)};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.extents[axis] = 1;
    for (int i = 0; i < COUNT_OF(inputs); i++) {
        int first = reduction_first_axis(reduction, inputs[i]);
        for (int axis = 0; axis < inputs[i]->shape.rank; axis++)
            if (inputs[i]->shape.extents[axis] != 1)
                shape.extents[first + axis] = inputs[i]->shape.extents[axis];
    }
    return shape;
}

void reduction_broadcast_input(const Reduction *reduction, int which, TestTensor *view) {
    const TestTensor *input = which ? reduction->second_input : reduction->input;
    *view = (TestTensor){.dl = input->dl, .type = input->type, .shape = reduction_shape(reduction)};
    view->dl.ndim = view->shape.rank;
    view->dl.shape = view->shape.extents;
    view->dl.strides = view->strides;
    int first = reduction_first_axis(reduction, input);
    for (int axis = 0; axis < input->shape.rank; axis++)
        if (input->shape.extents[axis] != 1)
            view->strides[first + axis] = input->strides[axis];
}

Shape reduction_output_shape(const Reduction *reduction) {
    const Shape whole = reduction_shape(reduction), *input = &whole;
    Shape output = reduction->slicing ? whole : SCALAR_SHAPE;
    if (reduction->slicing && reduction->slicing->kind == SAMEBITS_GROUPED)
        output.extents[reduction->slicing->axis] = reduction->slicing->count;
    if (reduction->slicing)
        return output;
    for (int axis = 0; axis < input->rank; axis++) {
        if (!(reduction->axes & AXIS(axis)))
            output.extents[output.rank++] = input->extents[axis];
        else if (reduction->keepdims)
            output.extents[output.rank++] = 1;
    }
    return output;
}

int64_t reduction_slice_length(const Reduction *reduction) {
    const Shape whole = reduction_shape(reduction), *input = &whole;
    int64_t length = 1;
    for (int axis = 0; axis < input->rank; axis++)
        if (reduction->axes & AXIS(axis))
            length *= input->extents[axis];
    return length;
}

int64_t reduction_input_index(const Reduction *reduction, int64_t slice, int64_t position) {
    const Shape *input = &reduction->input->shape;
    int64_t index = 0, step = 1;
    for (int axis = input->rank - 1; axis >= 0; axis--) {
        int64_t *rest = reduction->axes & AXIS(axis) ? &position : &slice;
        index += *rest % input->extents[axis] * step;
        *rest /= input->extents[axis];
        step *= input->extents[axis];
    }
    return index;
}

static void print_input(FILE *stream, const Reduction *reduction, const TestTensor *input) {
    int first = reduction_first_axis(reduction, input);
    fprintf(stream, "%s [", input->type->name);
    for (int axis = 0; axis < input->shape.rank; axis++)
        fprintf(stream, "%s%s%" PRId64 " by %" PRId64, axis ? ", " : "",
                reduction->axes & AXIS(first + axis) ? "reduced " : "", input->shape.extents[axis],
                input->strides[axis]);
    fputs("]", stream);
}

const char *reduction_text(const Reduction *reduction) {
    static _Thread_local char text[1024];
    FILE *stream = fmemopen(text, sizeof text - 1, "w");
    if (!stream)
        abort();
    fprintf(stream, "%s%s%s of ", reduction->op, reduction->keepdims ? " keepdims" : "",
            reduction->last ? " last" : "");
    print_input(stream, reduction, reduction->input);
    if (reduction->second_input) {
        fputs(" and ", stream);
        print_input(stream, reduction, reduction->second_input);
    }
    fprintf(stream, "%s%s", reduction->where ? " where" : "",
            reduction->old[0] ? " accumulate" : "");
    const SamebitsSlicing *slicing = reduction->slicing;
    if (slicing)
        fprintf(stream, " %s, count %" PRId64 ", window %" PRId64 ", min_count %" PRId64 "%s",
                slicing->labels   ? "grouped"
                : slicing->window ? "rolling"
                                  : "running",
                slicing->count, slicing->window, slicing->min_count,
                slicing->reverse ? ", reverse" : "");
    if (reduction->initial)
        fprintf(stream, " initial %s", reduction->initial);
    if (reduction->correction != 0)
        fprintf(stream, " correction %a", reduction->correction);
    if (reduction->output_type)
        fprintf(stream, " to %s", reduction->output_type->name);
    fclose(stream);
    return text;
}
