#include "runtime/arguments/slicing.h"

#include "runtime/arguments/options.h"
#include "runtime/arguments/shapes.h"
#include "runtime/error.h"
#include "runtime/sized.h"
#include "runtime/states/state.h"

#include <inttypes.h>

static const char *kind_name(const Call *call) {
    int kind = call->slicing.kind;
    return kind == SAMEBITS_GROUPED ? "grouped" : kind == SAMEBITS_RUNNING ? "running" : "rolling";
}

static SamebitsStatus refuse_if(bool is_given, const Call *call, const char *name) {
    return is_given ? FAIL(SAMEBITS_ERROR_VALUE, call->name, "%s is set; %s does not take it", name,
                           kind_name(call))
                    : SAMEBITS_OK;
}

static SamebitsStatus require_at_least(const Call *call, const char *name, int64_t value,
                                       int least) {
    return value >= least ? SAMEBITS_OK
                          : FAIL(SAMEBITS_ERROR_VALUE, call->name,
                                 "%s is %" PRId64 "; wanted %d or more", name, value, least);
}

static SamebitsStatus check_fields(const Call *call) {
    const SamebitsSlicing *slicing = &call->slicing;
    int kind = slicing->kind;
    TRY(refuse_if(kind != SAMEBITS_GROUPED && slicing->labels, call, "labels"));
    TRY(refuse_if(kind != SAMEBITS_GROUPED && slicing->count, call, "count"));
    TRY(refuse_if(kind != SAMEBITS_RUNNING && slicing->reverse, call, "reverse"));
    TRY(refuse_if(kind != SAMEBITS_RUNNING && slicing->start, call, "start"));
    TRY(refuse_if(kind != SAMEBITS_ROLLING && slicing->window, call, "window"));
    TRY(require_at_least(call, "count", slicing->count, 0));
    TRY(require_at_least(call, "window", slicing->window, kind == SAMEBITS_ROLLING));
    TRY(require_at_least(call, "min_count", slicing->min_count, 0));
    if ((uint64_t)slicing->offset > SAMEBITS_MAX_ELEMENTS)
        return FAIL(SAMEBITS_ERROR_VALUE, call->name, "offset is %" PRId64 "; wanted 0 to 2^42",
                    slicing->offset);
    if (slicing->min_count && (slicing->start || call->stage == STAGE_PARTIAL))
        return FAIL(SAMEBITS_ERROR_VALUE, call->name,
                    "min_count is %" PRId64 ", but a state does not hold that count; wanted 0",
                    slicing->min_count);
    if (call->stage != STAGE_PARTIAL)
        return SAMEBITS_OK;
    if (kind != SAMEBITS_GROUPED)
        return FAIL(SAMEBITS_ERROR_VALUE, call->name, "%s makes no states; wanted grouped",
                    kind_name(call));
    return slicing->offset ? FAIL(SAMEBITS_ERROR_VALUE, call->name,
                                  "the slicing has an offset; wanted it in partial's own argument")
                           : SAMEBITS_OK;
}

static SamebitsStatus bind_labels(Call *call, Tensor *labels) {
    SamebitsValue value = {.type = SAMEBITS_VALUE_TENSOR, .as.tensor = call->slicing.labels};
    TRY(tensor_read(call->name, "labels", &value, !call->is_query, labels));
    Category category = dtype_format(labels->dtype)->category;
    if (category != CATEGORY_SIGNED && category != CATEGORY_UNSIGNED)
        return FAIL(SAMEBITS_ERROR_TYPE, call->name, "labels has type %s; wanted integers",
                    dtype_name(labels->dtype));
    int64_t length = call->lead->shape[call->slicing.axis];
    if (labels->rank == 1 && labels->count == length)
        return SAMEBITS_OK;
    error_set(call->name, "labels has shape ");
    error_append_shape(labels->shape, labels->rank);
    error_append("; wanted a vector of %" PRId64 ", one for each position along axis %" PRId64,
                 length, call->slicing.axis);
    return SAMEBITS_ERROR_VALUE;
}

static SamebitsStatus bind_start(Call *call, Tensor *tensor) {
    TRY(sized_check(call->name, "start", call->slicing.start, SIZED_STATE));
    Call of_state = {
        .op = call->op, .name = call->name, .is_query = call->is_query, .stage = STAGE_FINISH};
    TRY(state_read("start", call->slicing.start, &of_state, tensor));
    int64_t shape[SAMEBITS_MAX_RANK];
    for (int axis = 0; axis < call->rank - 1; axis++)
        shape[axis] = call->lead->shape[axis + (axis >= call->slicing.axis)];
    shape[call->rank - 1] = tensor->shape[tensor->rank - 1];
    return tensor_require_shape(call->name, tensor, shape, call->rank);
}

SamebitsStatus slicing_bind(const SamebitsValue *value, Call *call) {
    SamebitsSlicing *slicing = &call->slicing;
    TRY(sized_check(call->name, "the slicing", value->as.slicing, SIZED_SLICING));
    sized_copy(slicing, sizeof *slicing, value->as.slicing);
    if (slicing->kind < SAMEBITS_GROUPED || slicing->kind > SAMEBITS_ROLLING)
        return FAIL(SAMEBITS_ERROR_VALUE, call->name,
                    "the slicing's kind is %d; wanted a SamebitsSlicingKind", slicing->kind);
    if (!op_takes_slicings(call->op))
        return FAIL(SAMEBITS_ERROR_UNSUPPORTED, call->name,
                    "%s cannot take this op, which has %s; wanted a reduction of one input with a "
                    "state, such as sum",
                    kind_name(call), call->op->states ? "two inputs" : "no small exact state");
    TRY(check_fields(call));
    if (call->rank == 0)
        return FAIL(SAMEBITS_ERROR_VALUE, call->name, "%s has rank 0; wanted an axis to run along",
                    call->lead->name);
    TRY(options_bind_axes(&(SamebitsValue){.type = SAMEBITS_VALUE_INT, .as.integer = slicing->axis},
                          call));
    slicing->axis = __builtin_ctzll(call->options.axes);
    call->options.has_slicing = true;
    call->offset = slicing->offset;
    if (slicing->kind != SAMEBITS_GROUPED && !slicing->start)
        return SAMEBITS_OK;
    Tensor *second = &call->inputs[call->input_count++];
    TRY((slicing->start ? bind_start : bind_labels)(call, second));
    return tensor_require_device(call->name, second, call->lead);
}

SamebitsStatus slicing_infer_outputs(Call *call) {
    const SamebitsSlicing *slicing = &call->slicing;
    TRY(refuse_if(call->options.keepdims, call, "keepdims"));
    TRY(refuse_if(call->options.accumulate, call, "accumulate"));
    if (call->options.has_mask)
        TRY(shapes_require_fit(call, &call->mask, "", call->lead->shape, call->rank));
    TRY(shapes_infer_slices(call));
    call->options.keepdims = true; /* for the plan: the outputs have the axis */
    if (slicing->kind != SAMEBITS_GROUPED)
        return SAMEBITS_OK;
    int64_t lines = 1, room = SAMEBITS_MAX_ELEMENTS;
    for (int axis = 0; axis < call->rank; axis++)
        if (axis != slicing->axis) {
            lines *= call->shape[axis];
            room /= larger(call->shape[axis], 1);
        }
    if (slicing->count > room)
        return FAIL(SAMEBITS_ERROR_VALUE, call->name,
                    "count is %" PRId64 "; wanted at most %" PRId64 ", for 2^42 results in all",
                    slicing->count, room);
    call->output_shape[slicing->axis] = slicing->count;
    call->slice_count = slicing->count ? lines : 0;
    return SAMEBITS_OK;
}

static bool has_float_results(const Call *call) {
    return dtype_format(call->output_dtype)->category == CATEGORY_FLOAT;
}

/* Whether the call may meet an empty slice for which its op has no result. */
static bool may_lack_extreme(const Call *call) {
    return call->stage == STAGE_WHOLE && call->op->refuses_empty &&
           call->op->output_type != OUTPUT_INT64 && !call->options.initial &&
           (call->slicing.kind == SAMEBITS_GROUPED || call->options.has_mask);
}

int64_t slicing_least_count(const Call *call) {
    const SamebitsState *start = call->slicing.start;
    /* An op that skips NaN gives NaN for nothing, as it does for only NaN. */
    bool needs_one = may_lack_extreme(call) && strcmp(call->op->row->nan, "skip") != 0 &&
                     (!start || start->masked || start->length == 0);
    return larger(call->slicing.min_count, needs_one);
}

static SamebitsStatus check_start(const Call *call, const SamebitsState *start) {
    Dtype input = dtype_from_dlpack(start->input), output = dtype_from_dlpack(start->output);
    if (input != call->input_dtype || output != call->output_dtype)
        return FAIL(SAMEBITS_ERROR_TYPE, call->name,
                    "start is a state of %s to %s; wanted one of %s to %s, as this call is",
                    dtype_name(input), dtype_name(output), dtype_name(call->input_dtype),
                    dtype_name(call->output_dtype));
    if (!start->last != !call->options.last)
        return FAIL(SAMEBITS_ERROR_VALUE, call->name,
                    "start was made %s last; wanted the same as in this call",
                    start->last ? "with" : "without");
    if (start->length > SAMEBITS_MAX_ELEMENTS - call->slice_length)
        return FAIL(SAMEBITS_ERROR_VALUE, call->name,
                    "with start, a slice has %" PRId64 " elements; wanted at most 2^42",
                    start->length + call->slice_length);
    if (start->length > 0 && slicing_least_count(call))
        return FAIL(SAMEBITS_ERROR_VALUE, call->name,
                    "both start and this chunk had where, so a slice may be empty; wanted initial "
                    "too");
    return SAMEBITS_OK;
}

SamebitsStatus slicing_check(const Call *call, const Runner *runner) {
    if (!call->options.has_slicing)
        return SAMEBITS_OK;
    if (!runner->has_states)
        return state_refuse_kernel(call);
    if (call->slicing.min_count && !has_float_results(call))
        return FAIL(SAMEBITS_ERROR_TYPE, call->name,
                    "min_count is set, but a result of type %s cannot be NaN; wanted float results",
                    dtype_name(call->output_dtype));
    if (may_lack_extreme(call) && !has_float_results(call))
        return FAIL(SAMEBITS_ERROR_VALUE, call->name,
                    "%s may be empty, and a result of type %s cannot be NaN; wanted initial too",
                    call->slicing.kind == SAMEBITS_GROUPED ? "a group" : "with where, a slice",
                    dtype_name(call->output_dtype));
    return call->slicing.start ? check_start(call, call->slicing.start) : SAMEBITS_OK;
}
