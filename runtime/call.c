/* From packed arguments to a kernel. Every refusal comes before the first write. */
#include "runtime/call.h"

#include "runtime/arguments/constant.h"
#include "runtime/arguments/options.h"
#include "runtime/arguments/outputs.h"
#include "runtime/arguments/slicing.h"
#include "runtime/error.h"
#include "runtime/remembered/recent_calls.h"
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
    call->input_count = op->row->input_count;
    call->ties = NULL;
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

void needs_fill(const Call *call, const Runner *runner, Dtype dtype, SamebitsNeeds *needs) {
    bool has_work = runner && runner->workspace_bytes && call->slice_count > 0;
    needs->workspace_bytes = has_work ? runner->workspace_bytes(call) : 0;
    needs->dtype = dtype_to_dlpack(dtype);
    needs->rank = call->output_rank;
    for (int axis = 0; axis < call->output_rank; axis++)
        needs->shape[axis] = call->output_shape[axis];
}

SamebitsStatus call_bind(const SamebitsOp *op, const SamebitsContext *context,
                         const SamebitsValue *arguments, int32_t count, Call *call,
                         const Runner **runner) {
    TRY(call_begin(op, context, STAGE_WHOLE, call));
    const SamebitsRow *row = op->row;
    int least = row->input_count + row->output_count;
    TRY(call_check_count(call, arguments, count, least, row->option_count, NULL));
    TRY(op->kind->bind_inputs(arguments, call));
    TRY(registry_find_runner(op, call->lead->device, call->context.isa, call->input_dtype, runner));
    TRY(options_bind(arguments + row->input_count, count - least, call));
    TRY(op->kind->infer_outputs(call));
    TRY(outputs_bind(arguments + count - row->output_count, call));
    TRY(slicing_check(call, *runner));
    return call_read_initial(call);
}

/* Not inlined: a remembered call would pay for its frame. */
__attribute__((noinline)) SamebitsStatus call_afresh(const SamebitsOp *op,
                                                     const SamebitsContext *context,
                                                     const SamebitsValue *arguments,
                                                     int32_t count) {
    Call call;
    const Runner *runner = NULL;
    call.is_query = false;
    TRY(call_bind(op, context, arguments, count, &call, &runner));
    return call_run(&call, runner);
}

SamebitsStatus samebits_call(const SamebitsOp *op, const SamebitsContext *context,
                             const SamebitsValue *arguments, int32_t count, SamebitsValue *result) {
    static const SamebitsContext no_context = {.size = sizeof no_context};
    Request request = {op, context ? context : &no_context, arguments, count};
    bool is_whole = op && arguments && request.context->size >= sizeof *context;
    TRY(is_whole ? recent_calls_run(&request) : call_afresh(op, context, arguments, count));
    if (result)
        *result = (SamebitsValue){0};
    return SAMEBITS_OK;
}

SamebitsStatus samebits_query(const SamebitsOp *op, const SamebitsValue *arguments, int32_t count,
                              SamebitsNeeds *needs) {
    TRY(sized_check("samebits_query", "needs", needs, SIZED_NEEDS));
    Call call;
    const Runner *runner = NULL;
    call.is_query = true;
    TRY(call_bind(op, NULL, arguments, count, &call, &runner));
    needs_fill(&call, runner, call.output_dtype, needs);
    return SAMEBITS_OK;
}
