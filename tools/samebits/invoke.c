#include "invoke.h"

#include "row.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

static int32_t first_output(const SamebitsRow *row) { return row->input_count + row->option_count; }

static int32_t argument_count(const SamebitsRow *row) {
    return first_output(row) + row->output_count;
}

SamebitsValue tensor_value(const DLTensor *tensor) {
    return (SamebitsValue){.type = SAMEBITS_VALUE_TENSOR, .as.tensor = tensor};
}

SamebitsValue text_value(const char *text) {
    return (SamebitsValue){.type = SAMEBITS_VALUE_TEXT, .as.text = text};
}

int32_t invocation_find_option(const Invocation *call, const char *name, SamebitsOptionKind kind) {
    for (int32_t i = 0; i < call->row->option_count; i++) {
        const SamebitsOption *option = call->row->options[i];
        if (option->kind == kind && strcmp(option->name, name) == 0)
            return call->row->input_count + i;
    }
    return -1;
}

int32_t invocation_axis_position(const Invocation *call) {
    return invocation_find_option(call, "axis", SAMEBITS_OPTION_AXES);
}

static SamebitsValue *find_option(Invocation *call, const char *name, SamebitsOptionKind kind) {
    const int32_t position = invocation_find_option(call, name, kind);
    return position < 0 ? NULL : &call->arguments[position];
}

void invocation_init(Invocation *call, const SamebitsOp *op) {
    *call = (Invocation){.op = op, .row = samebits_op_row(op)};
    assert(argument_count(call->row) <= INVOCATION_MAX_ARGUMENTS);
    /* Every option is passed, and None is the default of each but the axes. */
    for (int32_t i = 0; i < call->row->option_count; i++) {
        const SamebitsOption *option = call->row->options[i];
        if (option->kind != SAMEBITS_OPTION_AXES || !*option->default_value)
            continue;
        const int64_t axis = strtoll(option->default_value, NULL, 10);
        (void)invocation_set_axes(call, option->name, &axis, 1);
    }
}

void invocation_set_input(Invocation *call, int32_t index, const DLTensor *tensor) {
    call->arguments[index] = tensor_value(tensor);
}

void invocation_set_output(Invocation *call, int32_t index, const DLTensor *tensor) {
    call->arguments[first_output(call->row) + index] = tensor_value(tensor);
}

bool invocation_set_flag(Invocation *call, const char *name, bool on) {
    SamebitsValue *value = find_option(call, name, SAMEBITS_OPTION_FLAG);
    if (!value)
        return false;
    *value = (SamebitsValue){.type = SAMEBITS_VALUE_BOOL, .as.integer = on};
    return true;
}

bool invocation_set_axes(Invocation *call, const char *name, const int64_t *axes, int32_t count) {
    SamebitsValue *value = find_option(call, name, SAMEBITS_OPTION_AXES);
    if (!value)
        return false;
    for (int32_t i = 0; i < count; i++)
        call->axes[i] = axes[i];
    call->axis_count = count;
    call->axes_tensor = (DLTensor){.data = call->axes,
                                   .device = {kDLCPU, 0},
                                   .ndim = 1,
                                   .dtype = {kDLInt, 64, 1},
                                   .shape = &call->axis_count};
    *value = tensor_value(&call->axes_tensor);
    return true;
}

bool invocation_set_all_axes(Invocation *call, const char *name) {
    SamebitsValue *value = find_option(call, name, SAMEBITS_OPTION_AXES);
    if (value)
        *value = (SamebitsValue){.type = SAMEBITS_VALUE_NONE};
    return value != NULL;
}

SamebitsStatus invocation_query(const Invocation *call, SamebitsNeeds *needs) {
    SamebitsValue arguments[INVOCATION_MAX_ARGUMENTS] = {0};
    memcpy(arguments, call->arguments, (size_t)first_output(call->row) * sizeof *arguments);
    for (int32_t i = first_output(call->row); i < argument_count(call->row); i++)
        arguments[i] = call->output_type;
    *needs = (SamebitsNeeds){.size = sizeof *needs};
    return samebits_query(call->op, arguments, argument_count(call->row), needs);
}

SamebitsStatus invocation_call(const Invocation *call, const SamebitsContext *context) {
    return samebits_call(call->op, context, call->arguments, argument_count(call->row), NULL);
}

/* The input of the highest rank. A valid call has at least one tensor. */
static const DLTensor *leading_input(const Invocation *call) {
    const DLTensor *lead = NULL;
    for (int32_t i = 0; i < call->row->input_count; i++) {
        const SamebitsValue *input = &call->arguments[i];
        if (input->type == SAMEBITS_VALUE_TENSOR && (!lead || input->as.tensor->ndim > lead->ndim))
            lead = input->as.tensor;
    }
    return lead;
}

int32_t invocation_rank(const Invocation *call) {
    const DLTensor *lead = leading_input(call);
    return lead ? lead->ndim : 0;
}

uint64_t invocation_reduced_axes(const Invocation *call, int32_t rank) {
    if (!row_reduces(call->row) && !row_keeps_slices(call->row))
        return 0;
    const int32_t position = invocation_axis_position(call);
    if (position < 0 || call->arguments[position].type == SAMEBITS_VALUE_NONE)
        return rank ? UINT64_MAX >> (64 - rank) : 0;
    uint64_t axes = 0;
    for (int64_t i = 0; i < call->axis_count; i++)
        axes |= UINT64_C(1) << (call->axes[i] < 0 ? call->axes[i] + rank : call->axes[i]);
    return axes;
}

int64_t chunk_offset(const int64_t *start, const int64_t *shape, int32_t rank, uint64_t reduced) {
    int64_t offset = 0;
    for (int32_t axis = 0; axis < rank; axis++)
        if (reduced >> axis & 1)
            offset = offset * shape[axis] + start[axis];
    return offset;
}

static SamebitsValue state_value(State *state) {
    return (SamebitsValue){.type = SAMEBITS_VALUE_STATE, .as.state = &state->state};
}

static void copy_options(const Invocation *call, bool for_finish, SamebitsValue *options) {
    for (int32_t i = 0; i < call->row->option_count; i++) {
        const char *name = call->row->options[i]->name;
        const bool is_for_finish = strcmp(name, "initial") == 0 ||
                                   strcmp(name, "accumulate") == 0 ||
                                   strcmp(name, "correction") == 0;
        if (is_for_finish == for_finish)
            options[i] = call->arguments[call->row->input_count + i];
    }
}

/* The arguments of samebits_partial, counted from the end of the inputs. The state comes last. */
enum { PARTIAL_DTYPE, PARTIAL_OFFSET, PARTIAL_SHAPE, PARTIAL_OPTIONS };
enum { PARTIAL_MAX_ARGUMENTS = PARTIAL_OPTIONS + INVOCATION_MAX_ARGUMENTS };

/* Sets the inputs, dtype and options. Returns the count of all arguments. */
static int32_t pack_partial(const Invocation *call, SamebitsValue *arguments) {
    const int32_t input_count = call->row->input_count;
    memcpy(arguments, call->arguments, (size_t)input_count * sizeof *arguments);
    arguments[input_count + PARTIAL_DTYPE] = call->output_type;
    copy_options(call, false, arguments + input_count + PARTIAL_OPTIONS);
    return input_count + PARTIAL_OPTIONS + call->row->option_count + 1;
}

SamebitsStatus invocation_partial_query(const Invocation *call, State *state) {
    SamebitsValue arguments[PARTIAL_MAX_ARGUMENTS] = {0};
    const int32_t count = pack_partial(call, arguments);
    *state = (State){.state = {.size = sizeof state->state, .tensor = &state->tensor},
                     .needs.size = sizeof state->needs};
    const SamebitsStatus status = samebits_partial_query(call->op, arguments, count, &state->needs);
    if (status != SAMEBITS_OK)
        return status;
    state->tensor = (DLTensor){.device = leading_input(call)->device,
                               .ndim = state->needs.rank,
                               .dtype = state->needs.dtype,
                               .shape = state->needs.shape};
    state->bytes = sizeof(int64_t);
    for (int32_t axis = 0; axis < state->needs.rank; axis++)
        state->bytes *= (size_t)state->needs.shape[axis];
    return SAMEBITS_OK;
}

SamebitsStatus invocation_partial(const Invocation *call, const SamebitsContext *context,
                                  ChunkPlace place, State *state) {
    SamebitsValue arguments[PARTIAL_MAX_ARGUMENTS] = {0};
    const int32_t count = pack_partial(call, arguments);
    int64_t rank = invocation_rank(call);
    const DLTensor shape = {.data = (void *)place.whole_shape,
                            .device = {kDLCPU, 0},
                            .ndim = 1,
                            .dtype = {kDLInt, 64, 1},
                            .shape = &rank};
    SamebitsValue *after_inputs = arguments + call->row->input_count;
    after_inputs[PARTIAL_OFFSET] =
        (SamebitsValue){.type = SAMEBITS_VALUE_INT, .as.integer = place.offset};
    if (place.whole_shape)
        after_inputs[PARTIAL_SHAPE] = tensor_value(&shape);
    arguments[count - 1] = state_value(state);
    return samebits_partial(call->op, context, arguments, count);
}

SamebitsStatus invocation_merge(const Invocation *call, const SamebitsContext *context, State *a,
                                State *b, State *merged) {
    const SamebitsValue arguments[] = {state_value(a), state_value(b), state_value(merged)};
    return samebits_merge(call->op, context, arguments, 3);
}

SamebitsStatus invocation_finish(const Invocation *call, const SamebitsContext *context,
                                 State *state) {
    const SamebitsRow *row = call->row;
    SamebitsValue arguments[INVOCATION_MAX_ARGUMENTS] = {state_value(state)};
    copy_options(call, true, arguments + 1);
    memcpy(arguments + 1 + row->option_count, call->arguments + first_output(row),
           (size_t)row->output_count * sizeof *arguments);
    return samebits_finish(call->op, context, arguments, 1 + row->option_count + row->output_count);
}
