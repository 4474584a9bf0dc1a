#include "runtime/arguments/inputs.h"

#include "runtime/arguments/constant.h"
#include "runtime/arguments/outputs.h"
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

static void take_lead(Call *call, const Tensor *lead) {
    call->lead = lead;
    call->input_dtype = lead->dtype;
    call->output_dtype = output_default_dtype(call->op->output_type, lead->dtype);
}

SamebitsStatus inputs_bind_tensors(const SamebitsValue *values, Call *call) {
    call->rank = 0;
    for (int i = 0; i < call->input_count; i++) {
        Tensor *input = &call->inputs[i];
        TRY(tensor_read(call->name, call->op->row->inputs[i], &values[i], !call->is_query, input));
        if (i > 0)
            TRY(tensor_require_device(call->name, input, call->inputs));
        call->rank = (int)larger(call->rank, input->rank);
    }
    take_lead(call, call->inputs);
    return SAMEBITS_OK;
}

static bool is_float(const Format *format) { return format->category == CATEGORY_FLOAT; }

/* For two different types: the one whose result the op gives. */
static Dtype promoted(const Format *a, const Format *b) {
    if (!is_float(a) && !is_float(b))
        return a->category == CATEGORY_UNSIGNED && b->category == CATEGORY_UNSIGNED ? DTYPE_UINT64
                                                                                    : DTYPE_INT64;
    if (!is_float(a) || !is_float(b))
        return is_float(a) ? a->dtype : b->dtype;
    if (a->bytes == b->bytes)
        return DTYPE_FLOAT32;
    return a->bytes > b->bytes ? a->dtype : b->dtype;
}

SamebitsStatus inputs_bind_own(const SamebitsValue *values, Call *call) {
    TRY(inputs_bind_tensors(values, call));
    if (call->inputs[0].dtype == call->inputs[1].dtype)
        return SAMEBITS_OK;
    Dtype type = promoted(dtype_format(call->inputs[0].dtype), dtype_format(call->inputs[1].dtype));
    call->output_dtype = output_default_dtype(call->op->output_type, type);
    /* float32 has the range of every type but float64. */
    bool is_narrow_float = is_float(dtype_format(type)) && type != DTYPE_FLOAT64;
    call->input_dtype = is_narrow_float ? DTYPE_FLOAT32 : type;
    return SAMEBITS_OK;
}

SamebitsStatus inputs_bind_shared(const SamebitsValue *values, Call *call) {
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
    take_lead(call, lead);
    call->rank = 0;
    for (int i = 0; i < row->input_count; i++) {
        Tensor *input = &call->inputs[i];
        if (!value_is_number(&values[i])) {
            if (input->dtype != lead->dtype)
                return FAIL(SAMEBITS_ERROR_TYPE, call->name,
                            "%s has type %s; wanted the type of %s, %s", input->name,
                            dtype_name(input->dtype), lead->name, dtype_name(lead->dtype));
            if (!is_typed_number(input) || tensor_is_on_cpu(lead)) {
                TRY(tensor_require_device(call->name, input, lead));
                call->rank = (int)larger(call->rank, input->rank);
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
