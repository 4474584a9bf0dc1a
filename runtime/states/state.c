#include "runtime/states/state.h"

#include "runtime/arguments/options.h"
#include "runtime/arguments/outputs.h"
#include "runtime/error.h"

#include <inttypes.h>

SamebitsStatus state_call_begin(const SamebitsOp *op, const SamebitsContext *context, Stage stage,
                                Call *call) {
    TRY(call_begin(op, context, stage, call));
    if (op->states)
        return SAMEBITS_OK;
    return FAIL(SAMEBITS_ERROR_UNSUPPORTED, call->name,
                "this op has no small exact state, so it cannot be made in chunks; wanted one "
                "whose row has the cuts 'states', as most built-in reductions do");
}

SamebitsStatus state_read_label(const char *name, const SamebitsState *state, Call *call) {
    if (state->op != call->op)
        return FAIL(SAMEBITS_ERROR_VALUE, call->name, "%s is a state of %s; wanted one of %s", name,
                    state->op ? state->op->row->name : "no op", call->name);
    Dtype output;
    const Runner *runner;
    TRY(dtype_read(call->name, name, state->input, &call->input_dtype));
    TRY(registry_find_runner(call->op, (DLDevice){kDLCPU, 0}, NULL, call->input_dtype, &runner));
    if (!runner->has_states)
        return state_refuse_kernel(call);
    TRY(dtype_read(call->name, name, state->output, &output));
    call->output_dtype = output_default_dtype(call->op->output_type, call->input_dtype);
    TRY(output_choose_dtype(call, "the state's result", output));
    if ((uint64_t)state->length > SAMEBITS_MAX_ELEMENTS)
        return FAIL(SAMEBITS_ERROR_VALUE, call->name,
                    "%s has length %" PRId64 "; wanted 0 to 2^42 elements", name, state->length);
    if (state->last && options_find(call->op->row, "last") < 0)
        return FAIL(SAMEBITS_ERROR_VALUE, call->name,
                    "%s was made with last; wanted that only of an index op", name);
    call->options = (Options){.last = state->last};
    return SAMEBITS_OK;
}

SamebitsStatus state_refuse_kernel(const Call *call) {
    return FAIL(SAMEBITS_ERROR_UNSUPPORTED, call->name,
                "the kernel for that device and type is a plugin's, and makes no states; wanted a "
                "built-in one");
}

static bool is_compact(const Tensor *tensor) {
    int64_t stride = sizeof(int64_t);
    for (int axis = tensor->rank - 1; tensor->count && axis >= 0; axis--) {
        if (tensor->shape[axis] > 1 && tensor->strides[axis] != stride)
            return false;
        stride *= tensor->shape[axis];
    }
    return (uintptr_t)tensor->data % sizeof(int64_t) == 0;
}

SamebitsStatus state_read_tensor(const Call *call, const char *name, const SamebitsState *state,
                                 Tensor *tensor) {
    SamebitsValue value = {.type = SAMEBITS_VALUE_TENSOR, .as.tensor = state->tensor};
    TRY(tensor_read(call->name, name, &value, !call->is_query, tensor));
    if (tensor->dtype != DTYPE_INT64)
        return FAIL(SAMEBITS_ERROR_TYPE, call->name, "%s has a tensor of type %s; wanted int64",
                    name, dtype_name(tensor->dtype));
    int words = call->op->states->words(call);
    if (tensor->rank == 0 || tensor->shape[tensor->rank - 1] != words) {
        error_set(call->name, "%s has a tensor of shape ", name);
        error_append_shape(tensor->shape, tensor->rank);
        error_append("; wanted %d words on its last axis", words);
        return SAMEBITS_ERROR_VALUE;
    }
    if (!is_compact(tensor))
        return FAIL(SAMEBITS_ERROR_VALUE, call->name,
                    "%s has a strided or misaligned tensor; wanted a compact one in C order", name);
    return SAMEBITS_OK;
}

SamebitsStatus state_refuse_words(const Call *call, const char *name) {
    return FAIL(SAMEBITS_ERROR_VALUE, call->name,
                "%s is damaged: no elements give its words; wanted them as partial or merge left "
                "them",
                name);
}

SamebitsStatus state_read(const char *name, const SamebitsState *state, Call *call,
                          Tensor *tensor) {
    TRY(state_read_label(name, state, call));
    TRY(state_read_tensor(call, name, state, tensor));
    int64_t count = tensor->count / tensor->shape[tensor->rank - 1];
    if (call->is_query || !tensor_is_on_cpu(tensor) ||
        call->op->states->are_sound(call, (const int64_t *)tensor->data, count, state->length))
        return SAMEBITS_OK;
    return state_refuse_words(call, name);
}

void state_copy_label(SamebitsState *to, const SamebitsState *from) {
    to->op = from->op;
    to->input = from->input;
    to->output = from->output;
    to->last = from->last != 0;
    to->masked = from->masked != 0;
    to->length = from->length;
}
