/* From the arguments of samebits_accumulate to a back end. Every refusal comes before any write. */
#include "runtime/call.h"

#include "ops/accumulation/accumulation.h"
#include "runtime/arguments/outputs.h"
#include "runtime/error.h"
#include "samebits/accumulate.h"

enum { LEVELS, REFUSED };

static const SamebitsRow row = {sizeof row, "accumulate", .input_count = 1, .output_count = 2};
static const Kind kind = {.name = "accumulation", .works_in_place = false};
static const SamebitsOp op = {.row = &row, .kind = &kind};

bool call_accumulates(const Call *call) { return call->op == &op; }

Accumulation accumulation_of(const Call *call) {
    int64_t *levels = (int64_t *)call->outputs[LEVELS].data, count = call->slice_count;
    uint32_t *refused = (uint32_t *)call->outputs[REFUSED].data;
    return (Accumulation){.x = call->lead->data,
                          .first = levels,
                          .second = levels + count,
                          .any_refused = refused,
                          .refused = refused + 1,
                          .count = count,
                          .format = *dtype_format(call->input_dtype)};
}

static SamebitsStatus require_compact(const Tensor *tensor) {
    int64_t stride = dtype_format(tensor->dtype)->bytes;
    for (int axis = tensor->rank - 1; tensor->count && axis >= 0; stride *= tensor->shape[axis--])
        if (tensor->shape[axis] > 1 && tensor->strides[axis] != stride)
            return FAIL(SAMEBITS_ERROR_VALUE, row.name,
                        "%s has other strides; wanted it compact and in C order", tensor->name);
    return SAMEBITS_OK;
}

/* The output must have the call's output shape, which is set for each of the two in turn. */
static SamebitsStatus bind_output(const SamebitsValue *value, const char *name, Dtype dtype,
                                  Tensor *output, Call *call) {
    TRY(tensor_read(row.name, name, value, true, output));
    if (output->dtype != dtype)
        return FAIL(SAMEBITS_ERROR_TYPE, row.name, "%s has type %s; wanted %s", name,
                    dtype_name(output->dtype), dtype_name(dtype));
    TRY(output_check(call, output));
    if (output->count && (uintptr_t)output->data % (uintptr_t)dtype_format(dtype)->bytes)
        return FAIL(SAMEBITS_ERROR_VALUE, row.name,
                    "%s is at %p; wanted a multiple of its element's size", name,
                    (void *)output->data);
    return require_compact(output);
}

static SamebitsStatus bind_tensors(const SamebitsValue *arguments, Call *call) {
    Tensor *x = &call->inputs[0];
    TRY(tensor_read(row.name, "x", &arguments[0], true, x));
    TRY(require_compact(x));
    call->lead = x;
    call->input_dtype = x->dtype;
    call->slice_count = x->count;

    bool is_float = dtype_format(x->dtype)->category == CATEGORY_FLOAT;
    call->output_rank = 2;
    call->output_shape[0] = 2;
    call->output_shape[1] = x->count;
    TRY(bind_output(&arguments[1], "levels", is_float ? DTYPE_FLOAT64 : DTYPE_INT64,
                    &call->outputs[LEVELS], call));

    call->output_rank = 1;
    call->output_shape[0] = 1 + divide_up(x->count, REFUSED_WORD_BITS);
    return bind_output(&arguments[2], "refused", DTYPE_INT32, &call->outputs[REFUSED], call);
}

SamebitsStatus samebits_accumulate(const SamebitsContext *context, const SamebitsValue *arguments,
                                   int32_t count) {
    Call call;
    call.is_query = false;
    call.options = (Options){0};
    TRY(call_begin(&op, context, STAGE_WHOLE, &call));
    TRY(call_check_count(&call, arguments, count, 3, 0, "x, levels, refused"));
    TRY(bind_tensors(arguments, &call));
    /* This op is in no table, so it borrows the runner of `sum`. Only the built-in back ends
     * accumulate, and they are the ones that have states. */
    const Runner *runner = NULL;
    TRY(registry_find_runner(registry_find_built_in("sum"), call.lead->device, call.context.isa,
                             call.input_dtype, &runner));
    if (!runner->has_states)
        return FAIL(SAMEBITS_ERROR_UNSUPPORTED, row.name,
                    "x is on a plugin's device; wanted the CPU or CUDA");
    return call_run(&call, runner);
}
