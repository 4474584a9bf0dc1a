/* From packed arguments to a kernel, for partial, merge and finish. Every refusal comes before the
 * first write. */
#include "runtime/arguments/options.h"
#include "runtime/arguments/outputs.h"
#include "runtime/arguments/overlap.h"
#include "runtime/arguments/shapes.h"
#include "runtime/error.h"
#include "runtime/sized.h"
#include "runtime/states/state.h"

#include <inttypes.h>

static SamebitsStatus require_state(const Call *call, const char *name,
                                    const SamebitsValue *value) {
    if (value->type != SAMEBITS_VALUE_STATE)
        return FAIL(SAMEBITS_ERROR_TYPE, call->name, "%s is %s; wanted a state", name,
                    value_kind_name(value));
    return sized_check(call->name, name, value->as.state, SIZED_STATE);
}

static SamebitsStatus find_runner(const Call *call, const Runner **runner) {
    TRY(registry_find_runner(call->op, call->lead->device, call->context.isa, call->input_dtype,
                             runner));
    return (*runner)->has_states ? SAMEBITS_OK : state_refuse_kernel(call);
}

static SamebitsStatus run(const Runner *runner, Call *call) {
    if (call->stage != STAGE_FINISH)
        call->outputs[1] = call->outputs[0];
    return call_run(call, runner);
}

/* ---- partial ---- */

/* The arguments that follow the inputs. */
enum { CHOSEN_DTYPE, OFFSET, WHOLE_SHAPE, FIRST_OPTION };

static SamebitsStatus bind_dtype(const SamebitsValue *value, Call *call) {
    if (value->type == SAMEBITS_VALUE_NONE)
        return SAMEBITS_OK;
    if (value->type != SAMEBITS_VALUE_DTYPE)
        return FAIL(SAMEBITS_ERROR_TYPE, call->name, "dtype is %s; wanted None or a dtype",
                    value_kind_name(value));
    return output_bind_dtype(call, value->as.dtype);
}

static SamebitsStatus bind_offset(const SamebitsValue *value, Call *call) {
    if (value->type == SAMEBITS_VALUE_NONE)
        return SAMEBITS_OK;
    if (value->type != SAMEBITS_VALUE_INT)
        return FAIL(SAMEBITS_ERROR_TYPE, call->name, "offset is %s; wanted None or an integer",
                    value_kind_name(value));
    if ((uint64_t)value->as.integer > SAMEBITS_MAX_ELEMENTS)
        return FAIL(SAMEBITS_ERROR_VALUE, call->name, "offset is %" PRId64 "; wanted 0 to 2^42",
                    value->as.integer);
    call->offset = value->as.integer;
    return SAMEBITS_OK;
}

/* Refuses a chunk that does not lie inside the whole, at its offset, on every reduced axis. */
static SamebitsStatus check_place(const Call *call) {
    const int64_t *whole = call->whole_shape;
    int64_t rest = call->offset, length = 1;
    bool fits = true;
    for (int axis = call->rank - 1; fits && axis >= 0; axis--) {
        if (!(call->options.axes >> axis & 1))
            continue;
        int64_t extent = larger(whole[axis], 1);
        fits = whole[axis] >= call->shape[axis] && extent <= SAMEBITS_MAX_ELEMENTS / length &&
               (!call->slice_length || rest % extent + call->shape[axis] <= extent);
        rest /= extent;
        length *= fits ? extent : 1;
    }
    if (fits && (!call->slice_length || rest == 0))
        return SAMEBITS_OK;
    error_set(call->name, "%s has shape ", call->lead->name);
    error_append_shape(call->shape, call->rank);
    error_append(" and offset %" PRId64 "; wanted it inside the whole, of shape ", call->offset);
    error_append_shape(whole, call->rank);
    error_append(" and with at most 2^42 elements in a slice");
    return SAMEBITS_ERROR_VALUE;
}

static SamebitsStatus bind_whole_shape(const SamebitsValue *value, int64_t *shape, Call *call) {
    if (value->type == SAMEBITS_VALUE_NONE)
        return SAMEBITS_OK;
    if (call->options.has_slicing)
        return FAIL(SAMEBITS_ERROR_VALUE, call->name,
                    "shape is set; grouped does not take it, since it has only one axis");
    Tensor list;
    TRY(tensor_read_integers(call->name, "shape", value, &list));
    if (list.rank != 1 || list.count != call->rank)
        return FAIL(SAMEBITS_ERROR_VALUE, call->name,
                    "shape has %" PRId64 " extents in %d axes; wanted a list of %d, as %s has",
                    list.count, list.rank, call->rank, call->lead->name);
    for (int64_t i = 0; i < list.count; i++)
        shape[i] = tensor_integer_at(&list, i);
    call->whole_shape = shape;
    return check_place(call);
}

/* All but the last argument. The call will point to `whole_shape`. */
static SamebitsStatus bind_chunk(const SamebitsOp *op, const SamebitsContext *context,
                                 const SamebitsValue *arguments, int32_t count,
                                 int64_t *whole_shape, Call *call, const Runner **runner) {
    TRY(state_call_begin(op, context, STAGE_PARTIAL, call));
    int least = call->input_count + FIRST_OPTION + 1;
    TRY(call_check_count(call, arguments, count, least, op->row->option_count,
                         call->input_count == 1
                             ? "x, dtype, offset, shape, [the options], state"
                             : "the inputs, dtype, offset, shape, [the options], state"));
    TRY(op->kind->bind_inputs(arguments, call));
    const SamebitsValue *rest = arguments + call->input_count;
    TRY(find_runner(call, runner));
    TRY(options_bind(rest + FIRST_OPTION, count - least, call));
    TRY(op->kind->infer_outputs(call));
    TRY(bind_dtype(&rest[CHOSEN_DTYPE], call));
    TRY(bind_offset(&rest[OFFSET], call));
    TRY(bind_whole_shape(&rest[WHOLE_SHAPE], whole_shape, call));
    int words = op->states->words(call);
    int64_t states = call->slice_count * (call->options.has_slicing ? call->slicing.count : 1);
    if (call->output_rank == SAMEBITS_MAX_RANK || states > SAMEBITS_MAX_ELEMENTS / words)
        return FAIL(SAMEBITS_ERROR_VALUE, call->name,
                    "the state would have rank %d, and %d words for each of %" PRId64
                    " slices; wanted at most rank %d and 2^42 words",
                    call->output_rank + 1, words, states, SAMEBITS_MAX_RANK);
    call->output_shape[call->output_rank++] = words;
    return SAMEBITS_OK;
}

SamebitsStatus samebits_partial(const SamebitsOp *op, const SamebitsContext *context,
                                const SamebitsValue *arguments, int32_t count) {
    Call call;
    const Runner *runner = NULL;
    int64_t whole_shape[SAMEBITS_MAX_RANK];
    call.is_query = false;
    TRY(bind_chunk(op, context, arguments, count, whole_shape, &call, &runner));
    TRY(require_state(&call, "state", &arguments[count - 1]));
    SamebitsState *state = arguments[count - 1].as.state;
    TRY(state_read_tensor(&call, "state", state, &call.outputs[0]));
    TRY(output_check(&call, &call.outputs[0]));
    TRY(run(runner, &call));
    state_copy_label(state,
                     &(SamebitsState){.op = op,
                                      .input = dtype_to_dlpack(call.input_dtype),
                                      .output = dtype_to_dlpack(call.output_dtype),
                                      .last = call.options.last,
                                      .masked = call.options.has_mask || call.options.has_slicing,
                                      .length = call.slice_length});
    return SAMEBITS_OK;
}

SamebitsStatus samebits_partial_query(const SamebitsOp *op, const SamebitsValue *arguments,
                                      int32_t count, SamebitsNeeds *needs) {
    TRY(sized_check("samebits_partial_query", "needs", needs, SIZED_NEEDS));
    Call call;
    const Runner *runner = NULL;
    int64_t whole_shape[SAMEBITS_MAX_RANK];
    call.is_query = true;
    TRY(bind_chunk(op, NULL, arguments, count, whole_shape, &call, &runner));
    if (arguments[count - 1].type != SAMEBITS_VALUE_NONE)
        return FAIL(SAMEBITS_ERROR_TYPE, call.name, "state is %s; in a query, wanted None",
                    value_kind_name(&arguments[count - 1]));
    needs_fill(&call, runner, DTYPE_INT64, needs);
    return SAMEBITS_OK;
}

/* ---- merge ---- */

static void append_kind(const SamebitsState *state, const Tensor *tensor) {
    error_append("%s is a state of %s to %s%s, with results of shape ", tensor->name,
                 dtype_name(dtype_from_dlpack(state->input)),
                 dtype_name(dtype_from_dlpack(state->output)), state->last ? " with last" : "");
    error_append_shape(tensor->shape, tensor->rank - 1);
}

static SamebitsStatus check_match(const Call *call, const SamebitsState *a,
                                  const SamebitsState *b) {
    bool same_types = dtype_from_dlpack(a->input) == dtype_from_dlpack(b->input) &&
                      dtype_from_dlpack(a->output) == dtype_from_dlpack(b->output);
    bool same_shape = tensor_has_shape(&call->inputs[1], call->lead->shape, call->lead->rank);
    if (!same_types || !same_shape || !a->last != !b->last) {
        error_set(call->name, "the states do not match: ");
        append_kind(a, &call->inputs[0]);
        error_append(", and ");
        append_kind(b, &call->inputs[1]);
        return same_types ? SAMEBITS_ERROR_VALUE : SAMEBITS_ERROR_TYPE;
    }
    if (a->length + b->length > SAMEBITS_MAX_ELEMENTS)
        return FAIL(SAMEBITS_ERROR_VALUE, call->name,
                    "the states hold %" PRId64 " elements a slice; wanted at most 2^42",
                    a->length + b->length);
    return tensor_require_device(call->name, &call->inputs[1], call->lead);
}

/* If the output is one of the inputs, leaves that one first. */
static SamebitsStatus bind_merged(const SamebitsState *state, Call *call) {
    Tensor *out = &call->outputs[0], *inputs = call->inputs;
    TRY(state_read_tensor(call, "out", state, out));
    TRY(tensor_require_device(call->name, out, call->lead));
    TRY(tensor_require_shape(call->name, out, call->lead->shape, call->lead->rank));
    for (int i = 0; i < 2; i++)
        if (out->data != inputs[i].data && overlap_between(out, &inputs[i]) != OVERLAP_NO)
            return FAIL(SAMEBITS_ERROR_VALUE, call->name,
                        "out overlaps %s; wanted the same memory or separate memory",
                        inputs[i].name);
    if (out->data == inputs[1].data) {
        inputs[1] = inputs[0];
        inputs[0] = *out;
    }
    return SAMEBITS_OK;
}

SamebitsStatus samebits_merge(const SamebitsOp *op, const SamebitsContext *context,
                              const SamebitsValue *arguments, int32_t count) {
    static const char *const names[] = {"a", "b", "out"};
    Call call;
    const Runner *runner = NULL;
    call.is_query = false;
    call.lead = &call.inputs[0];
    TRY(state_call_begin(op, context, STAGE_MERGE, &call));
    call.input_count = 2;
    TRY(call_check_count(&call, arguments, count, 3, 0, "a, b, out"));
    for (int i = 0; i < 3; i++)
        TRY(require_state(&call, names[i], &arguments[i]));
    for (int i = 0; i < 2; i++)
        TRY(state_read(names[i], arguments[i].as.state, &call, &call.inputs[i]));
    SamebitsState merged;
    sized_copy(&merged, sizeof merged, arguments[0].as.state);
    const SamebitsState *other = arguments[1].as.state;
    TRY(check_match(&call, &merged, other));
    TRY(find_runner(&call, &runner));
    TRY(bind_merged(arguments[2].as.state, &call));
    call.slice_length = call.lead->shape[call.lead->rank - 1];
    call.slice_count = call.lead->count / call.slice_length;
    TRY(run(runner, &call));
    merged.masked |= other->masked;
    merged.length += other->length;
    state_copy_label(arguments[2].as.state, &merged);
    return SAMEBITS_OK;
}

/* ---- finish ---- */

static SamebitsStatus bind_results(const SamebitsValue *values, Call *call) {
    const SamebitsRow *row = call->op->row;
    for (int i = 0; i < row->output_count; i++) {
        Tensor *output = &call->outputs[i];
        TRY(tensor_read(call->name, output_name(row, i), &values[i], true, output));
        TRY(output_check(call, output));
        if (output->dtype != call->output_dtype)
            return FAIL(SAMEBITS_ERROR_TYPE, call->name,
                        "%s has type %s; wanted %s, which the state was made for", output->name,
                        dtype_name(output->dtype), dtype_name(call->output_dtype));
    }
    return SAMEBITS_OK;
}

SamebitsStatus samebits_finish(const SamebitsOp *op, const SamebitsContext *context,
                               const SamebitsValue *arguments, int32_t count) {
    Call call;
    const Runner *runner = NULL;
    call.is_query = false;
    call.lead = &call.inputs[0];
    TRY(state_call_begin(op, context, STAGE_FINISH, &call));
    call.input_count = 1;
    int outputs = op->row->output_count;
    TRY(call_check_count(&call, arguments, count, 1 + outputs, op->row->option_count,
                         "state, [the options], the outputs"));
    TRY(require_state(&call, "state", &arguments[0]));
    const SamebitsState *state = arguments[0].as.state;
    TRY(state_read("state", state, &call, &call.inputs[0]));
    TRY(find_runner(&call, &runner));
    TRY(options_bind(arguments + 1, count - 1 - outputs, &call));
    call.options.last = state->last;
    call.rank = call.lead->rank;
    call.shape = call.lead->shape;
    call.options.axes = UINT64_C(1) << (call.rank - 1);
    TRY(shapes_infer_reduced(&call));
    TRY(shapes_refuse_empty(&call, state->masked, state->length));
    TRY(bind_results(arguments + count - outputs, &call));
    TRY(call_read_initial(&call));
    return run(runner, &call);
}
