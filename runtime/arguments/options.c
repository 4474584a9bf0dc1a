#include "runtime/arguments/options.h"

#include "runtime/error.h"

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
        const SamebitsValue *value = i < count ? &values[i] : option->default_value;
        if (!value || value->type == SAMEBITS_VALUE_NONE)
            continue;
        if (call->stage == STAGE_WHOLE || call->stage == option->stage)
            TRY(option->bind(value, call));
        else if (i < count)
            return FAIL(SAMEBITS_ERROR_TYPE, call->name,
                        "%s is %s; wanted None here, since it belongs to %s", option->declared.name,
                        value_kind_name(value),
                        option->stage == STAGE_FINISH ? "finish" : "partial");
    }
    return SAMEBITS_OK;
}
