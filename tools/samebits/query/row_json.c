#include "row_json.h"

#include "../report.h"
#include "../row.h"

#include <stdio.h>

static const char *option_kind_name(const SamebitsOption *option) {
    switch (option->kind) {
    case SAMEBITS_OPTION_AXES:
        return "axes";
    case SAMEBITS_OPTION_FLAG:
        return "flag";
    case SAMEBITS_OPTION_MASK:
        return "mask";
    case SAMEBITS_OPTION_NUMBER:
        return "number";
    case SAMEBITS_OPTION_TENSOR:
        return "tensor";
    }
    return "other";
}

static void print_json_list(const char *key, const char *const *items, int count) {
    printf("\"%s\": [", key);
    for (int i = 0; i < count; i++) {
        printf("%s", i ? ", " : "");
        json_print_string(items[i]);
    }
    printf("], ");
}

static void print_json_laws(const char *key, const SamebitsLaws *laws) {
    printf("\"%s\": {\"commutative\": %s, \"associative\": %s, \"idempotent\": %s, \"identity\": ",
           key, laws->commutative ? "true" : "false", laws->associative ? "true" : "false",
           laws->idempotent ? "true" : "false");
    json_print_string(laws->identity);
    printf(", \"absorbing\": ");
    json_print_string(laws->absorbing);
    printf("}, ");
}

static void print_json_input_rules(const SamebitsRow *row) {
    printf("\"input_rules\": [");
    for (int32_t i = 0; i < row->input_count; i++) {
        printf("%s{\"name\": ", i ? ", " : "");
        json_print_string(row->input_rules[i]->name);
        printf(", \"role\": ");
        json_print_string(row->input_rules[i]->role);
        printf(", \"type_rule\": ");
        json_print_string(row->input_rules[i]->type_rule);
        printf("}");
    }
    printf("], ");
}

void row_print_json(const SamebitsOp *op) {
    const SamebitsRow *row = samebits_op_row(op);
    const char *const fields[][2] = {
        {"name", row->name},
        {"kind", row->kind},
        {"shape_rule", row->shape_rule},
        {"cuts", row->cuts},
        {"summary", row->summary},
        {"computes", row->computes},
        {"nan", row->nan},
        {"all_nan", row->all_nan},
        {"empty", row->empty},
        {"signed_zeros", row->signed_zeros},
        {"ties", row->ties},
        {"accuracy", row->accuracy},
        {"output_type", row->output_type},
        {"sibling", row->sibling},
        {"numpy", row->numpy},
        {"pytorch", row->pytorch},
        {"onnx", row->onnx},
    };
    printf("{");
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
        printf("\"%s\": ", fields[i][0]);
        json_print_string(fields[i][1]);
        printf(", ");
    }
    print_json_laws("float_laws", row->float_laws);
    print_json_laws("integer_laws", row->integer_laws);
    const Names dtypes = row_dtypes(op), devices = row_devices(op);
    print_json_list("dtypes", dtypes.items, dtypes.count);
    print_json_list("devices", devices.items, devices.count);
    print_json_list("inputs", row->inputs, row->input_count);
    print_json_input_rules(row);
    printf("\"output_count\": %d, \"options\": [", row->output_count);
    for (int32_t i = 0; i < row->option_count; i++) {
        printf("%s{\"name\": ", i ? ", " : "");
        json_print_string(row->options[i]->name);
        printf(", \"kind\": \"%s\", \"summary\": ", option_kind_name(row->options[i]));
        json_print_string(row->options[i]->summary);
        printf(", \"default_value\": ");
        json_print_string(row->options[i]->default_value);
        printf("}");
    }
    printf("]}");
}
