#include "ops/reduction/options.h"

#include "runtime/arguments/slicing.h"
#include "runtime/error.h"

#include <inttypes.h>
#include <string.h>

static SamebitsStatus read_flag(const Call *call, const char *name, const SamebitsValue *value,
                                bool *flag) {
    if (value->type != SAMEBITS_VALUE_BOOL && value->type != SAMEBITS_VALUE_INT)
        return FAIL(SAMEBITS_ERROR_TYPE, call->name, "%s is %s; wanted a bool", name,
                    value_kind_name(value));
    if (value->as.integer != 0 && value->as.integer != 1)
        return FAIL(SAMEBITS_ERROR_VALUE, call->name, "%s is %" PRId64 "; wanted a bool, 0 or 1",
                    name, value->as.integer);
    *flag = value->as.integer;
    return SAMEBITS_OK;
}

static SamebitsStatus bind_axis(const SamebitsValue *value, Call *call) {
    return (value->type == SAMEBITS_VALUE_SLICING ? slicing_bind : options_bind_axes)(value, call);
}

static SamebitsStatus bind_keepdims(const SamebitsValue *value, Call *call) {
    return read_flag(call, "keepdims", value, &call->options.keepdims);
}

static SamebitsStatus bind_last(const SamebitsValue *value, Call *call) {
    return read_flag(call, "last", value, &call->options.last);
}

static SamebitsStatus bind_accumulate(const SamebitsValue *value, Call *call) {
    return read_flag(call, "accumulate", value, &call->options.accumulate);
}

static SamebitsStatus bind_where(const SamebitsValue *value, Call *call) {
    Tensor *mask = &call->mask;
    TRY(tensor_read(call->name, "where", value, !call->is_query, mask));
    TRY(tensor_require_device(call->name, mask, call->lead));
    if (mask->dtype != DTYPE_BOOL)
        return FAIL(SAMEBITS_ERROR_TYPE, call->name, "where has type %s; wanted bool",
                    dtype_name(mask->dtype));
    call->options.has_mask = true;
    return SAMEBITS_OK;
}

static SamebitsStatus bind_initial(const SamebitsValue *value, Call *call) {
    call->options.initial = value;
    return SAMEBITS_OK;
}

static SamebitsStatus bind_correction(const SamebitsValue *value, Call *call) {
    return options_bind_amount("correction", value, call);
}

const Option option_axis = {{sizeof(SamebitsOption), "axis",
                             "The axes to reduce: all by default. Negative counts from the end; an "
                             "empty list reduces nothing.",
                             SAMEBITS_OPTION_AXES, ""},
                            bind_axis,
                            STAGE_PARTIAL,
                            NULL};

static const SamebitsValue last_axis = {.type = SAMEBITS_VALUE_INT, .as.integer = -1};

const Option option_last_axis = {
    {sizeof(SamebitsOption), "axis",
     "The axes to reduce: the last by default, or None for all. Negative counts from the end.",
     SAMEBITS_OPTION_AXES, "-1"},
    bind_axis,
    STAGE_PARTIAL,
    &last_axis};

const Option option_keepdims = {{sizeof(SamebitsOption), "keepdims",
                                 "Keep the reduced axes, with length 1.", SAMEBITS_OPTION_FLAG, ""},
                                bind_keepdims,
                                STAGE_PARTIAL,
                                NULL};

const Option option_last = {{sizeof(SamebitsOption), "last",
                             "Give the index of the last extreme, or last NaN, not the first.",
                             SAMEBITS_OPTION_FLAG, ""},
                            bind_last,
                            STAGE_PARTIAL,
                            NULL};

const Option option_where = {
    {sizeof(SamebitsOption), "where",
     "A bool tensor, broadcast to the input. Where it is false, the element is left out.",
     SAMEBITS_OPTION_MASK, ""},
    bind_where,
    STAGE_PARTIAL,
    NULL};

const Option option_initial = {
    {sizeof(SamebitsOption), "initial",
     "One more term of every slice, of the output's type. It is not squared or made positive.",
     SAMEBITS_OPTION_NUMBER, ""},
    bind_initial,
    STAGE_FINISH,
    NULL};

const Option option_accumulate = {
    {sizeof(SamebitsOption), "accumulate",
     "Take the output's old value as one more term, under the same NaN rule.", SAMEBITS_OPTION_FLAG,
     ""},
    bind_accumulate,
    STAGE_FINISH,
    NULL};

const Option option_correction = {{sizeof(SamebitsOption), "correction",
                                   "Divide by the count less this, which is 0 by default.",
                                   SAMEBITS_OPTION_NUMBER, ""},
                                  bind_correction,
                                  STAGE_FINISH,
                                  NULL};

void reduction_export_options(const Call *call, SamebitsKernelCall *exported) {
    const Options *options = &call->options;
    exported->initial = options->initial ? &options->initial_bits : NULL;
    exported->last = options->last;
    exported->accumulate = options->accumulate;
    memcpy(&exported->correction, &options->real_bits, sizeof exported->correction);
}
