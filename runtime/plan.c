#include "runtime/plan.h"

#include "runtime/call.h"
#include "runtime/remembered/ties.h"

void plan_put_longest_first(Axis *axes, int rank) {
    int which = 0;
    for (int i = 1; i < rank; i++)
        if (axes[i].extent > axes[which].extent)
            which = i;
    Axis moved = axes[which];
    for (int i = which; i > 0; i--)
        axes[i] = axes[i - 1];
    axes[0] = moved;
}

/* A broadcast axis sorts last: it would otherwise hide a contiguous one. */
static uint64_t sort_key(const Axis *axis) { return (uint64_t)axis->stride.of[0] - 1; }

bool axis_continues(const Axis *inner, const Axis *outer) {
    for (int operand = 0; operand < MAX_OPERANDS; operand++) {
        int64_t reach;
        if (__builtin_mul_overflow(inner->stride.of[operand], inner->extent, &reach) ||
            reach != outer->stride.of[operand])
            return false;
    }
    return true;
}

/* Turns each axis forwards and sorts them, adding to `start` the move to the new first point. */
static void put_in_memory_order(Axis *axes, int rank, Offsets *start) {
    for (int i = 0; i < rank; i++) {
        if (axes[i].stride.of[0] < 0)
            for (int operand = 0; operand < MAX_OPERANDS; operand++) {
                start->of[operand] += (axes[i].extent - 1) * axes[i].stride.of[operand];
                axes[i].stride.of[operand] = -axes[i].stride.of[operand];
            }
        for (int at = i; at > 0 && sort_key(&axes[at - 1]) > sort_key(&axes[at]); at--) {
            Axis outer = axes[at - 1];
            axes[at - 1] = axes[at];
            axes[at] = outer;
        }
    }
}

int plan_join(Axis *axes, int rank) {
    if (rank == 0)
        axes[0] = (Axis){.extent = 1};
    int last = 0;
    for (int i = 1; i < rank; i++) {
        if (axis_continues(&axes[last], &axes[i]))
            axes[last].extent *= axes[i].extent;
        else if (++last < i)
            axes[last] = axes[i];
    }
    return last + 1;
}

/* `output_axis` is the same axis as the results number it, or -1 if it is reduced. */
static void describe_axis(const Call *call, const PlanRequest *request, int axis, int output_axis,
                          Axis *described) {
    described->extent = call->shape[axis];
    for (int place = 0; place < MAX_OPERANDS; place++) {
        const Tensor *operand = request->operands[place];
        int64_t stride = 0;
        if (operand && !(request->results >> place & 1))
            stride = broadcast_stride(operand, call->rank, axis);
        else if (operand && output_axis >= 0)
            stride = operand->strides[output_axis];
        described->stride.of[place] = stride;
    }
}

static int list_reduced_axes(const Call *call, const PlanRequest *request, Axis *axes) {
    if (call->slice_length == 0) {
        axes[0] = (Axis){.extent = 0};
        return 1;
    }
    int rank = 0;
    int64_t index_stride = 1;
    for (int axis = call->rank - 1; axis >= 0; axis--) {
        if (!(call->options.axes >> axis & 1))
            continue;
        if (call->shape[axis] > 1) {
            describe_axis(call, request, axis, -1, &axes[rank]);
            if (request->index_place)
                axes[rank].stride.of[request->index_place] = index_stride;
            rank++;
        }
        index_stride *= (call->whole_shape ? call->whole_shape : call->shape)[axis];
    }
    return rank;
}

static int list_kept_axes(const Call *call, const PlanRequest *request, Axis *axes) {
    int rank = 0, output_axis = call->output_rank - (call->stage == STAGE_PARTIAL); /* words last */
    for (int axis = call->rank - 1; axis >= 0; axis--) {
        bool reduced = call->options.axes >> axis & 1;
        output_axis -= !reduced || call->options.keepdims;
        if (!reduced && call->shape[axis] != 1)
            describe_axis(call, request, axis, output_axis, &axes[rank++]);
    }
    return rank;
}

void plan_make(const Call *call, const PlanRequest *request, Plan *plan) {
    Offsets start = {{0}};
    plan->reduced_rank = 0;
    plan->first_index = call->offset;
    if (call->op->kind->has_slices) {
        int rank = list_reduced_axes(call, request, plan->axes);
        if (!request->keeps_order)
            put_in_memory_order(plan->axes, rank, &start);
        plan->reduced_rank = plan_join(plan->axes, rank);
    }
    if (request->index_place) {
        plan->first_index += start.of[request->index_place];
        start.of[request->index_place] = 0;
    }
    Axis *kept = plan->axes + plan->reduced_rank;
    int rank = list_kept_axes(call, request, kept);
    put_in_memory_order(kept, rank, &start);
    plan->kept_rank = plan_join(kept, rank);
    plan->slice_count = call->slice_count;
    plan->slice_length = call->slice_length;
    Ties *ties = call->ties;
    if (ties)
        ties->count = 0;
    for (int place = 0; place < MAX_OPERANDS; place++) {
        const Tensor *operand = request->operands[place];
        bool has_memory = operand && operand->data && !operand->is_constant;
        plan->data[place] = has_memory ? operand->data + start.of[place] : NULL;
        if (ties && has_memory)
            ties->of[ties->count++] = (Tie){&plan->data[place], operand, start.of[place]};
    }
}
