/* From the arguments of samebits_accumulate to a back end. Every refusal comes before any write. */
#include "runtime/call.h"

#include "ops/accumulation/accumulation.h"
#include "runtime/arguments/overlap.h"
#include "runtime/error.h"
#include "samebits/accumulate.h"

enum { LEVELS, REFUSED };

static const SamebitsRow row = {sizeof row, "accumulate", .input_count = 1, .output_count = 2};
static const SamebitsOp op = {.row = &row};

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

static SamebitsStatus require_apart(const Tensor *output, const Tensor *other) {
    if (overlap_between(output, other) == OVERLAP_NO)
        return SAMEBITS_OK;
    return FAIL(SAMEBITS_ERROR_VALUE, row.name, "%s overlaps %s; wanted separate memory",
                output->name, other->name);
}

static SamebitsStatus check_output(const Tensor *output, const Tensor *x, Dtype dtype,
                                   const int64_t *shape, int rank) {
    if (output->dtype != dtype)
        return FAIL(SAMEBITS_ERROR_TYPE, row.name, "%s has type %s; wanted %s", output->name,
                    dtype_name(output->dtype), dtype_name(dtype));
    TRY(tensor_require_device(row.name, output, x));
    TRY(tensor_require_shape(row.name, output, shape, rank));
    TRY(require_compact(output));
    if (output->read_only)
        return FAIL(SAMEBITS_ERROR_VALUE, row.name, "%s is read-only; wanted a writable tensor",
                    output->name);
    if (output->count && (uintptr_t)output->data % (uintptr_t)dtype_format(dtype)->bytes)
        return FAIL(SAMEBITS_ERROR_VALUE, row.name,
                    "%s is at %p; wanted a multiple of its element's size", output->name,
                    (void *)output->data);
    return require_apart(output, x);
}

static SamebitsStatus bind_tensors(const SamebitsValue *arguments, Call *call) {
    Tensor *x = &call->inputs[0], *levels = &call->outputs[LEVELS],
           *refused = &call->outputs[REFUSED];
    TRY(tensor_read(row.name, "x", &arguments[0], true, x));
    TRY(tensor_read(row.name, "levels", &arguments[1], true, levels));
    TRY(tensor_read(row.name, "refused", &arguments[2], true, refused));
    TRY(require_compact(x));
    call->lead = x;
    call->input_dtype = x->dtype;
    call->slice_count = x->count;
    bool is_float = dtype_format(x->dtype)->category == CATEGORY_FLOAT;
    int64_t level_shape[] = {2, x->count}, words = 1 + divide_up(x->count, REFUSED_WORD_BITS);
    TRY(check_output(levels, x, is_float ? DTYPE_FLOAT64 : DTYPE_INT64, level_shape, 2));
    TRY(check_output(refused, x, DTYPE_INT32, &words, 1));
    return require_apart(refused, levels);
}

SamebitsStatus samebits_accumulate(const SamebitsContext *context, const SamebitsValue *arguments,
                                   int32_t count) {
    Call call;
    call.is_query = false;
    call.options = (Options){0};
    TRY(call_begin(&op, context, STAGE_WHOLE, &call));
    TRY(call_check_count(&call, arguments, count, 3, 0, "x, levels, refused"));
    TRY(bind_tensors(arguments, &call));
    /* The back ends that keep the states of a sum keep its levels too. A plugin's keeps neither. */
    const Runner *runner = NULL;
    TRY(registry_find_runner(registry_find_built_in("sum"), call.lead->device, call.context.isa,
                             call.input_dtype, &runner));
    if (!runner->has_states)
        return FAIL(SAMEBITS_ERROR_UNSUPPORTED, row.name,
                    "x is on a plugin's device; wanted the CPU or CUDA");
    return call_run(&call, runner);
}
