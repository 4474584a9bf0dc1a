#include "ops/reduction/slicing/passes.h"

#include "runtime/arguments/slicing.h"

/* The start's tensor, with a stride for each axis of the input. */
static void widen_start(const Call *call, Tensor *widened) {
    const Tensor *start = &call->inputs[1];
    *widened = *start;
    for (int axis = call->rank - 1; axis > call->slicing.axis; axis--)
        widened->strides[axis] = start->strides[axis - 1];
    widened->strides[call->slicing.axis] = 0;
}

static void make_plan(const Call *call, Plan *plan) {
    PlanRequest request = {.operands = {[INPUT] = call->inputs}, .keeps_order = true};
    Tensor start;
    if (call->slicing.start) {
        widen_start(call, &start);
        request.operands[START] = &start;
    }
    if (call->options.has_mask)
        request.operands[MASK] = &call->mask;
    for (int i = 0; !call->is_query && i < call->op->row->output_count; i++)
        request.operands[OUTPUT + i] = &call->outputs[i];
    request.results = 1 << START | 1 << OUTPUT | 1 << SECOND_OUTPUT;
    plan_make(call, &request, plan);

    int axis = (int)call->slicing.axis;
    plan->axes[0].extent = call->slice_length;
    for (int place = 0; place < MAX_OPERANDS; place++) {
        const Tensor *operand = request.operands[place];
        int64_t stride = !operand        ? 0
                         : place == MASK ? broadcast_stride(operand, call->rank, axis)
                                         : operand->strides[axis];
        if (call->slicing.reverse && plan->data[place])
            plan->data[place] += (call->slice_length - 1) * stride;
        plan->axes[0].stride.of[place] = call->slicing.reverse ? -stride : stride;
    }
}

/* A window that is as long as the line makes a running reduction. */
static void set_length(Lines *lines, const SamebitsSlicing *slicing, int64_t length) {
    lines->length = length;
    lines->result_count = lines->is_grouped ? slicing->count : length;
    lines->is_rolling = slicing->kind == SAMEBITS_ROLLING && slicing->window < length;
    lines->reach = lines->is_rolling ? slicing->window - 1 : SAMEBITS_MAX_ELEMENTS;
}

static void describe_lines(const Call *call, Lines *lines) {
    const SamebitsSlicing *slicing = &call->slicing;
    lines->is_grouped = slicing->kind == SAMEBITS_GROUPED;
    lines->blanks = false;
    set_length(lines, slicing, call->slice_length);
    lines->first_index = call->offset + (slicing->reverse ? lines->length - 1 : 0);
    lines->index_stride = slicing->reverse ? -1 : 1;
    lines->groups = (Groups){0};
    if (lines->is_grouped) {
        const Tensor *labels = &call->inputs[1];
        lines->groups.labels = labels->data;
        lines->groups.label_stride = labels->strides[0];
        lines->groups.label_format = *dtype_format(labels->dtype);
    }
    make_plan(call, &lines->plan);
}

static bool suits_sketches(const Call *call, const Lines *lines) {
    const Rule *rule = &lines->rule;
    const SamebitsState *start = call->slicing.start;
    return rule->input.dtype == DTYPE_FLOAT32 && rule->output.dtype == DTYPE_FLOAT32 &&
           !lines->is_grouped && !(rule->flags & (ABSOLUTE | SQUARE | INITIAL)) &&
           (!(rule->flags & AVERAGE) ||
            longest_slice(lines) + (start ? start->length : 0) < SKETCH_LONGEST_MEAN);
}

static void take_choice(const Reduction *chosen, Pass *pass) {
    pass->id = chosen->id;
    pass->build = chosen->build;
    pass->lines.rule = chosen->rule;
}

int passes_prepare(const Call *call, Pass *passes) {
    Reduction chosen;
    reduction_choose(call, &chosen);
    take_choice(&chosen, &passes[0]);
    describe_lines(call, &passes[0].lines);
    passes[0].lines.suits_sketches = suits_sketches(call, &passes[0].lines);

    int64_t least = slicing_least_count(call);
    Lines *counts = &passes[1].lines;
    if (least == 0)
        return 1;
    if (chosen.build->heeds_min_count && chosen.rule.input.category == CATEGORY_FLOAT) {
        passes[0].lines.rule.flags |= COUNTED;
        passes[0].lines.rule.min_count = (double)least;
        return 1;
    }
    *counts = passes[0].lines;
    counts->blanks = true;
    counts->plan.data[START] = NULL;
    /* Where every element counts, or a NaN makes the result NaN anyway, only short slices matter.
     */
    if (!counts->is_grouped && !call->options.has_mask && !(chosen.rule.flags & SKIP_NAN) &&
        least <= longest_slice(counts)) {
        if (least == 1)
            return 1;
        set_length(counts, &call->slicing, least - 1);
    }
    reduction_choose_shortage(call, least, &chosen);
    take_choice(&chosen, &passes[1]);
    return 2;
}
