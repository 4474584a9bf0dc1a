#include "runtime/arguments/options.h"

#include "runtime/arguments/constant.h"
#include "runtime/error.h"

#include <inttypes.h>
#include <string.h>

int options_find(const SamebitsRow *row, const char *name) {
    int index = row->option_count - 1;
    while (index >= 0 && strcmp(row->options[index]->name, name) != 0)
        index--;
    return index;
}

SamebitsStatus options_bind(const SamebitsValue *values, int count, Call *call) {
    const SamebitsRow *row = call->op->row;
    call->options = (Options){.axes = UINT64_MAX};
    for (int i = 0; i < row->option_count; i++) {
        const Option *option = (const Option *)row->options[i];
        bool is_given = i < count && (values[i].type != SAMEBITS_VALUE_NONE ||
                                      option->declared.kind == SAMEBITS_OPTION_AXES);
        const SamebitsValue *value = is_given ? &values[i] : option->default_value;
        if (!value || value->type == SAMEBITS_VALUE_NONE)
            continue;
        if (call->stage == STAGE_WHOLE || call->stage == option->stage)
            TRY(option->bind(value, call));
        else if (is_given)
            return FAIL(SAMEBITS_ERROR_TYPE, call->name,
                        "%s is %s; wanted None here, since it belongs to %s", option->declared.name,
                        value_kind_name(value),
                        option->stage == STAGE_FINISH ? "finish" : "partial");
    }
    return SAMEBITS_OK;
}

static SamebitsStatus add_axis(int64_t axis, Call *call) {
    int rank = call->rank;
    if (rank == 0)
        return FAIL(SAMEBITS_ERROR_VALUE, call->name,
                    "axis %" PRId64 " is out of range for rank 0; wanted no axis", axis);
    if (axis < -rank || axis >= rank)
        return FAIL(SAMEBITS_ERROR_VALUE, call->name,
                    "axis %" PRId64 " is out of range for rank %d; wanted %d to %d", axis, rank,
                    -rank, rank - 1);
    uint64_t bit = UINT64_C(1) << (axis < 0 ? axis + rank : axis);
    if (call->options.axes & bit)
        return FAIL(SAMEBITS_ERROR_VALUE, call->name,
                    "axis %" PRId64 " is repeated; wanted each axis at most once", axis);
    call->options.axes |= bit;
    call->options.has_front_axis |= axis >= 0;
    return SAMEBITS_OK;
}

SamebitsStatus options_bind_axes(const SamebitsValue *value, Call *call) {
    call->options.axes = 0;
    if (value->type == SAMEBITS_VALUE_INT)
        return add_axis(value->as.integer, call);
    if (!value_is_tensor(value))
        return FAIL(SAMEBITS_ERROR_TYPE, call->name,
                    "axis is %s; wanted None, an integer or a tensor of integers",
                    value_kind_name(value));
    Tensor list;
    TRY(tensor_read_integers(call->name, "axis", value, &list));
    if (list.rank > 1)
        return FAIL(SAMEBITS_ERROR_VALUE, call->name, "axis has rank %d; wanted 0 or 1", list.rank);
    for (int64_t i = 0; i < list.count; i++)
        TRY(add_axis(tensor_integer_at(&list, i), call));
    return SAMEBITS_OK;
}

SamebitsStatus options_bind_amount(const char *name, const SamebitsValue *value, Call *call) {
    const Format *format = dtype_format(DTYPE_FLOAT64);
    union {
        uint64_t bits;
        double real;
    } amount;
    TRY(constant_read(call->name, name, value, DTYPE_FLOAT64, &amount.bits));
    if (amount.bits == (uint64_t)format->sign)
        amount.bits = 0;
    if (amount.bits >= (uint64_t)format->largest)
        return FAIL(SAMEBITS_ERROR_VALUE, call->name, "%s is %g; wanted a finite number, 0 or more",
                    name, amount.real);
    call->options.real_bits = amount.bits;
    return SAMEBITS_OK;
}
