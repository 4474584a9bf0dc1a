#include "row.h"

#include "report.h"

#include <stdio.h>
#include <string.h>

void names_add(Names *names, const char *name) {
    for (int i = 0; i < names->count; i++) {
        if (strcmp(names->items[i], name) == 0)
            return;
    }
    if (names->count < NAMES_CAPACITY)
        names->items[names->count++] = name;
}

char *names_join(Names names, char text[ROW_TEXT_SIZE]) {
    text[0] = '\0';
    for (int i = 0; i < names.count; i++) {
        const size_t used = strlen(text);
        (void)snprintf(text + used, ROW_TEXT_SIZE - used, "%s%s", i ? ", " : "", names.items[i]);
    }
    return text;
}

typedef struct Support {
    Names dtypes;
    Names devices;
} Support;

static Support find_support(const SamebitsOp *op) {
    Support support = {0};
    for (int32_t b = 0; samebits_backend_at(b); b++) {
        const SamebitsBackend *backend = samebits_backend_at(b);
        for (int32_t d = 0; samebits_dtype_at(d); d++) {
            if (samebits_op_has_kernel(op, backend->name, samebits_dtype_at(d)->dlpack)) {
                names_add(&support.dtypes, samebits_dtype_at(d)->name);
                names_add(&support.devices, backend->device);
            }
        }
    }
    return support;
}

Names row_dtypes(const SamebitsOp *op) { return find_support(op).dtypes; }

Names row_devices(const SamebitsOp *op) { return find_support(op).devices; }

bool row_is_elementwise(const SamebitsRow *row) {
    return strcmp(row->shape_rule, "broadcast") == 0;
}

bool row_reduces(const SamebitsRow *row) { return strcmp(row->shape_rule, "reduce") == 0; }

bool row_multiplies(const SamebitsRow *row) { return strcmp(row->shape_rule, "matmul") == 0; }

bool row_keeps_slices(const SamebitsRow *row) { return strcmp(row->shape_rule, "slices") == 0; }

bool row_has_states(const SamebitsRow *row) { return strcmp(row->cuts, "states") == 0; }

bool row_takes_slicings(const SamebitsRow *row) {
    return row_reduces(row) && row_has_states(row) && row->input_count == 1;
}

bool row_input_has_own_type(const SamebitsRow *row, int32_t index) {
    return strcmp(row->input_rules[index]->type_rule, "own") == 0;
}

static bool shares_type(const SamebitsRow *row, int32_t index) {
    return strcmp(row->input_rules[index]->type_rule, "shared") == 0;
}

bool row_input_may_be_number(const SamebitsRow *row, int32_t index) {
    for (int32_t other = 0; other < row->input_count; other++)
        if (other != index && shares_type(row, other))
            return shares_type(row, index);
    return false;
}

bool row_input_has_role(const SamebitsRow *row, int32_t index, const char *role) {
    return strcmp(row->input_rules[index]->role, role) == 0;
}

bool row_is_understood(const SamebitsRow *row) {
    for (int32_t i = 0; i < row->input_count; i++) {
        const bool knows_role = row_input_has_role(row, i, "data") ||
                                row_input_has_role(row, i, "lower_bound") ||
                                row_input_has_role(row, i, "upper_bound");
        if (!knows_role || !(shares_type(row, i) || row_input_has_own_type(row, i)))
            return false;
    }
    return row_is_elementwise(row) || row_reduces(row) || row_multiplies(row) ||
           row_keeps_slices(row);
}

int row_report_not_understood(const SamebitsRow *row) {
    return report_error("%s has a shape rule or an input rule that this tool does not know; wanted "
                        "a tool as new as the library",
                        row->name);
}

int row_name_width(void) {
    size_t width = 0;
    for (int32_t i = 0; samebits_op_at(i); i++) {
        const size_t length = strlen(samebits_op_row(samebits_op_at(i))->name);
        width = length > width ? length : width;
    }
    return (int)width;
}

const char *option_placeholder(const SamebitsOption *option) {
    switch (option->kind) {
    case SAMEBITS_OPTION_AXES:
        return " AXES";
    case SAMEBITS_OPTION_MASK:
        return " MASK.npy";
    case SAMEBITS_OPTION_NUMBER:
        return " NUMBER";
    case SAMEBITS_OPTION_TENSOR:
        return " FILE.npy";
    case SAMEBITS_OPTION_FLAG:
        break;
    }
    return "";
}
