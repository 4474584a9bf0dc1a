/* From packed arguments to a kernel. Every refusal comes before the first write. */
#include "runtime/call.h"

#include "runtime/constant.h"
#include "runtime/error.h"
#include "runtime/inputs.h"
#include "runtime/options.h"
#include "runtime/outputs.h"
#include "runtime/sized.h"

#include <inttypes.h>

static SamebitsStatus read_context(const SamebitsContext *given, Call *call) {
    SamebitsContext *context = &call->context;
    *context = (SamebitsContext){0};
    if (!given)
        return SAMEBITS_OK;
    if (given->size >= sizeof *context)
        *context = *given;
    else if (given->size >= sizeof given->size && given->size % sizeof(void *) == 0)
        sized_copy(context, sizeof *context, given);
    else
        return FAIL(SAMEBITS_ERROR_VALUE, call->name,
                    "the context's size is %zu; wanted sizeof(SamebitsContext)", given->size);
    if (context->threads < 0)
        return FAIL(SAMEBITS_ERROR_VALUE, call->name,
                    "the context's threads is %" PRId64 "; wanted 0 or more", context->threads);
    return SAMEBITS_OK;
}

SamebitsStatus call_begin(const SamebitsOp *op, const SamebitsContext *context, Stage stage,
                          Call *call) {
    if (!op)
        return FAIL(SAMEBITS_ERROR_VALUE, "samebits",
                    "op is a null pointer; wanted one from samebits_op_find");
    call->op = op;
    call->name = op->row->name;
    call->stage = stage;
    call->offset = 0;
    call->whole_shape = NULL;
    return read_context(context, call);
}

static void append_signature(const SamebitsRow *row) {
    for (int i = 0; i < row->input_count; i++)
        error_append("%s, ", row->inputs[i]);
    for (int i = 0; i < row->option_count; i++)
        error_append("[%s], ", row->options[i]->name);
    for (int i = 0; i < row->output_count; i++)
        error_append("%s%s", i ? ", " : "", output_name(row, i));
}

SamebitsStatus call_check_count(const Call *call, const SamebitsValue *arguments, int32_t count,
                                int least, int optional, const char *signature) {
    if (count < least || count > least + optional) {
        error_set(call->name, "got %d argument%s; wanted %d to %d: %s", count,
                  count == 1 ? "" : "s", least, least + optional, signature ? signature : "");
        if (!signature)
            append_signature(call->op->row);
        return SAMEBITS_ERROR_TYPE;
    }
    if (!arguments)
        return FAIL(SAMEBITS_ERROR_VALUE, call->name,
                    "arguments is a null pointer; wanted %d values", count);
    return SAMEBITS_OK;
}

SamebitsStatus call_read_initial(Call *call) {
    Options *options = &call->options;
    if (!options->initial)
        return SAMEBITS_OK;
    return constant_read(call->name, "initial", options->initial, call->output_dtype,
                         &options->initial_bits);
}

void needs_fill(const Call *call, const Kernel *kernel, Dtype dtype, SamebitsNeeds *needs) {
    bool has_work = kernel && kernel->workspace_bytes && call->slice_count > 0;
    needs->workspace_bytes = has_work ? kernel->workspace_bytes(call) : 0;
    needs->dtype = dtype_to_dlpack(dtype);
    needs->rank = call->output_rank;
    for (int axis = 0; axis < call->output_rank; axis++)
        needs->shape[axis] = call->output_shape[axis];
}

static SamebitsStatus bind(const SamebitsOp *op, const SamebitsContext *context,
                           const SamebitsValue *arguments, int32_t count, Call *call,
                           const Kernel **kernel) {
    TRY(call_begin(op, context, STAGE_WHOLE, call));
    const SamebitsRow *row = op->row;
    int least = row->input_count + row->output_count;
    TRY(call_check_count(call, arguments, count, least, row->option_count, NULL));
    TRY(inputs_bind(arguments, call));
    call->input_dtype = call->lead->dtype;
    TRY(registry_find_kernel(op, call->lead->device, call->context.isa, call->input_dtype, kernel));
    TRY(options_bind(arguments + row->input_count, count - least, call));
    TRY(inputs_derive_shape(call));
    TRY(outputs_bind(arguments + count - row->output_count, call));
    return call_read_initial(call);
}

SamebitsStatus samebits_call(const SamebitsOp *op, const SamebitsContext *context,
                             const SamebitsValue *arguments, int32_t count, SamebitsValue *result) {
    Call call;
    const Kernel *kernel = NULL;
    call.is_query = false;
    TRY(bind(op, context, arguments, count, &call, &kernel));
    if (call.slice_count > 0)
        TRY(kernel->run(kernel, &call));
    if (result)
        *result = (SamebitsValue){0};
    return SAMEBITS_OK;
}

SamebitsStatus samebits_query(const SamebitsOp *op, const SamebitsValue *arguments, int32_t count,
                              SamebitsNeeds *needs) {
    TRY(sized_check("samebits_query", "needs", needs, SIZED_NEEDS));
    Call call;
    const Kernel *kernel = NULL;
    call.is_query = true;
    TRY(bind(op, NULL, arguments, count, &call, &kernel));
    needs_fill(&call, kernel, call.output_dtype, needs);
    return SAMEBITS_OK;
}
