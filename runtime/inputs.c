#include "runtime/inputs.h"

#include "runtime/constant.h"
#include "runtime/error.h"

static void make_constant(Tensor *tensor, const char *name, const Tensor *lead) {
    tensor->name = name;
    tensor->is_constant = true;
    tensor->data = (char *)&tensor->constant;
    tensor->device = lead->device;
    tensor->dtype = lead->dtype;
    tensor->rank = 0;
    tensor->shape = NULL;
    tensor->count = 1;
}

/* A rank-0 CPU tensor beside tensors on another device is a typed number. */
static bool is_typed_number(const Tensor *tensor) {
    return tensor->rank == 0 && tensor_is_on_cpu(tensor);
}

static SamebitsStatus bind_operands(const SamebitsValue *values, Call *call) {
    const SamebitsRow *row = call->op->row;
    const Tensor *lead = NULL;
    for (int i = 0; i < row->input_count; i++) {
        if (value_is_number(&values[i]))
            continue;
        TRY(tensor_read(call->name, row->inputs[i], &values[i], !call->is_query, &call->inputs[i]));
        if (!lead || (is_typed_number(lead) && !is_typed_number(&call->inputs[i])))
            lead = &call->inputs[i];
    }
    if (!lead)
        return FAIL(SAMEBITS_ERROR_TYPE, call->name,
                    "every input is a plain number; wanted a tensor among them, or else fold them "
                    "with a dtype");
    call->lead = lead;
    for (int i = 0; i < row->input_count; i++) {
        Tensor *input = &call->inputs[i];
        if (!value_is_number(&values[i])) {
            if (input->dtype != lead->dtype)
                return FAIL(SAMEBITS_ERROR_TYPE, call->name,
                            "%s has type %s; wanted the type of %s, %s", input->name,
                            dtype_name(input->dtype), lead->name, dtype_name(lead->dtype));
            if (!is_typed_number(input) || tensor_is_on_cpu(lead)) {
                TRY(tensor_require_device(call->name, input, lead));
                continue;
            }
        }
        if (!call->is_query || value_is_number(&values[i]))
            TRY(constant_read(call->name, row->inputs[i], &values[i], lead->dtype,
                              &input->constant));
        make_constant(input, row->inputs[i], lead);
    }
    return SAMEBITS_OK;
}

SamebitsStatus inputs_bind(const SamebitsValue *values, Call *call) {
    if (call->op->elementwise)
        return bind_operands(values, call);
    call->lead = &call->inputs[0];
    return tensor_read(call->name, call->op->row->inputs[0], values, !call->is_query,
                       &call->inputs[0]);
}

static SamebitsStatus refuse_shapes(const Call *call, const char *wanted) {
    error_set(call->name, "got ");
    for (int i = 0; i < call->op->row->input_count; i++) {
        error_append("%s%s of shape ", i ? ", " : "", call->inputs[i].name);
        error_append_shape(call->inputs[i].shape, call->inputs[i].rank);
    }
    error_append("; wanted shapes that broadcast %s", wanted);
    return SAMEBITS_ERROR_VALUE;
}

static SamebitsStatus derive_broadcast_shape(Call *call) {
    const Tensor *end = call->inputs + call->op->row->input_count;
    int rank = 0;
    for (const Tensor *input = call->inputs; input < end; input++)
        rank = (int)larger(rank, input->rank);
    call->output_rank = rank;
    call->slice_count = call->slice_length = 1;
    for (int axis = 0; axis < rank; axis++) {
        int64_t extent = 1;
        for (const Tensor *input = call->inputs; input < end; input++) {
            int own_axis = axis - (rank - input->rank);
            int64_t own = own_axis >= 0 ? input->shape[own_axis] : 1;
            if (own != 1 && extent != 1 && own != extent)
                return refuse_shapes(call, "together");
            extent = own != 1 ? own : extent;
        }
        call->output_shape[axis] = extent;
        if (__builtin_mul_overflow(call->slice_count, extent, &call->slice_count))
            call->slice_count = INT64_MAX;
    }
    return call->slice_count <= SAMEBITS_MAX_ELEMENTS
               ? SAMEBITS_OK
               : refuse_shapes(call, "to at most 2^42 elements");
}

static SamebitsStatus derive_reduced_shape(Call *call) {
    const Tensor *input = &call->inputs[0];
    call->output_rank = 0;
    call->slice_count = call->slice_length = 1;
    for (int axis = 0; axis < input->rank; axis++) {
        bool reduced = call->options.axes >> axis & 1;
        *(reduced ? &call->slice_length : &call->slice_count) *= input->shape[axis];
        if (!reduced || call->options.keepdims)
            call->output_shape[call->output_rank++] = reduced ? 1 : input->shape[axis];
    }
    if (call->stage != STAGE_WHOLE)
        return SAMEBITS_OK;
    return inputs_refuse_empty(call, call->options.has_mask, call->slice_length);
}

SamebitsStatus inputs_refuse_empty(const Call *call, bool masked, int64_t length) {
    const Tensor *input = &call->inputs[0];
    if (!call->op->refuses_empty || call->options.initial || call->options.accumulate)
        return SAMEBITS_OK;
    if (masked && call->op->output_type != OUTPUT_INT64)
        return FAIL(
            SAMEBITS_ERROR_VALUE, call->name, "%s, so a slice may be empty; wanted initial too",
            call->stage == STAGE_FINISH ? "a chunk had where or a mask" : "where was given");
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

SamebitsStatus inputs_derive_shape(Call *call) {
    return call->op->elementwise ? derive_broadcast_shape(call) : derive_reduced_shape(call);
}
