#include "runtime/arguments/shapes.h"

#include "runtime/error.h"

static SamebitsStatus refuse_shapes(const Call *call, const char *wanted) {
    error_set(call->name, "got ");
    for (int i = 0; i < call->op->row->input_count; i++) {
        error_append("%s%s of shape ", i ? ", " : "", call->inputs[i].name);
        error_append_shape(call->inputs[i].shape, call->inputs[i].rank);
    }
    error_append("; wanted shapes that broadcast %s", wanted);
    return SAMEBITS_ERROR_VALUE;
}

bool shapes_count_elements(const int64_t *shape, int rank, int64_t *count) {
    int64_t product = 1;
    bool is_empty = false, overflow = false;
    for (int axis = 0; axis < rank; axis++) {
        is_empty |= shape[axis] == 0;
        overflow |= __builtin_mul_overflow(product, larger(shape[axis], 1), &product);
    }
    *count = is_empty ? 0 : product;
    return !overflow && *count <= SAMEBITS_MAX_ELEMENTS;
}

SamebitsStatus shapes_broadcast(Call *call, int64_t *shape) {
    const Tensor *end = call->inputs + call->input_count;
    for (int axis = 0; axis < call->rank; axis++) {
        int64_t extent = 1;
        for (const Tensor *input = call->inputs; input < end; input++) {
            int own_axis = axis - (call->rank - input->rank);
            int64_t own = own_axis >= 0 ? input->shape[own_axis] : 1;
            if (own != 1 && extent != 1 && own != extent)
                return refuse_shapes(call, "together");
            extent = own != 1 ? own : extent;
        }
        shape[axis] = extent;
    }
    call->shape = shape;
    call->slice_length = 1;
    return shapes_count_elements(shape, call->rank, &call->slice_count)
               ? SAMEBITS_OK
               : refuse_shapes(call, "to at most 2^42 elements");
}

SamebitsStatus shapes_infer_broadcast(Call *call) {
    call->options.axes = 0;
    call->output_rank = call->rank;
    return shapes_broadcast(call, call->output_shape);
}

SamebitsStatus shapes_require_fit(const Call *call, const Tensor *tensor, const char *whose,
                                  const int64_t *shape, int rank) {
    bool fits = tensor->rank <= rank;
    for (int back = 1; fits && back <= tensor->rank; back++) {
        int64_t extent = tensor->shape[tensor->rank - back];
        fits = extent == 1 || extent == shape[rank - back];
    }
    if (fits)
        return SAMEBITS_OK;
    error_set(call->name, "%s has shape ", tensor->name);
    error_append_shape(tensor->shape, tensor->rank);
    error_append("; wanted one that broadcasts to %s", whose);
    error_append_shape(shape, rank);
    return SAMEBITS_ERROR_VALUE;
}

static void count_slices(Call *call) {
    call->slice_count = call->slice_length = 1;
    for (int axis = 0; axis < call->rank; axis++)
        *(call->options.axes >> axis & 1 ? &call->slice_length : &call->slice_count) *=
            call->shape[axis];
}

SamebitsStatus shapes_infer_slices(Call *call) {
    call->shape = call->lead->shape;
    call->output_rank = call->rank;
    for (int axis = 0; axis < call->rank; axis++)
        call->output_shape[axis] = call->shape[axis];
    count_slices(call);
    if (call->slice_length == 0) /* then the outputs are empty too */
        call->slice_count = 0;
    return SAMEBITS_OK;
}

SamebitsStatus shapes_infer_reduced(Call *call) {
    if (call->options.has_mask)
        TRY(shapes_require_fit(call, &call->mask, "", call->shape, call->rank));
    count_slices(call);
    call->output_rank = 0;
    for (int axis = 0; axis < call->rank; axis++) {
        bool reduced = call->options.axes >> axis & 1;
        if (!reduced || call->options.keepdims)
            call->output_shape[call->output_rank++] = reduced ? 1 : call->shape[axis];
    }
    if (call->stage != STAGE_WHOLE)
        return SAMEBITS_OK;
    return shapes_refuse_empty(call, call->options.has_mask, call->slice_length);
}

SamebitsStatus shapes_refuse_empty(const Call *call, bool masked, int64_t length) {
    const Tensor *input = &call->inputs[0];
    if (!call->op->refuses_empty || call->options.initial || call->options.accumulate)
        return SAMEBITS_OK;
    if (masked && call->op->output_type != OUTPUT_INT64)
        return FAIL(SAMEBITS_ERROR_VALUE, call->name,
                    "%s, so a slice may be empty; wanted initial too",
                    call->stage == STAGE_FINISH ? "a chunk had where or a mask, or was grouped"
                                                : "where was given");
    if (length > 0)
        return SAMEBITS_OK;
    if (call->stage == STAGE_FINISH)
        return FAIL(SAMEBITS_ERROR_VALUE, call->name,
                    "the state's slices are empty; wanted at least one element in some chunk");
    error_set(call->name, "%s has shape ", input->name);
    error_append_shape(input->shape, input->rank);
    error_append(", so its slices are empty; wanted at least one element on each reduced axis");
    return SAMEBITS_ERROR_VALUE;
}
