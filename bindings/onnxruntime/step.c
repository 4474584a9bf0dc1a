/* Reads a step's attributes and inputs, and hands them to its function. */

#include "step.h"

#include <stdlib.h>

static const struct {
    const char *name;
    StepFunction *run;
    int least_inputs;
    bool needs_op;
} kinds[] = {
    {"call", step_call, 1, true},        {"running", step_running, 2, true},
    {"select", step_select, 3, false},   {"integer_power", step_integer_power, 2, false},
    {"scatter", step_scatter, 3, false}, {"window_places", step_window_places, 2, false},
    {"take", step_take, 3, false},
};

/* False if the attribute is absent or does not fit. */
static bool read_text(const OrtApi *api, const OrtKernelInfo *info, const char *name, char *text,
                      size_t size) {
    OrtStatus *failure = api->KernelInfoGetAttribute_string(info, name, text, &size);
    if (failure)
        api->ReleaseStatus(failure);
    return !failure;
}

static OrtStatus *read_op(Step *step, const OrtKernelInfo *info, bool is_needed) {
    const OrtApi *api = step->host.api;
    char key[80] = "samebits."; /* With this prefix, no plugin can stand in for the op. */
    size_t prefix = strlen(key);
    if (!read_text(api, info, "op", key + prefix, sizeof key - prefix))
        return is_needed ? refuse(&step->host, "the attribute `op` is missing") : NULL;
    if (!(step->op = samebits_op_find(key)))
        return translate_status(api, SAMEBITS_ERROR_VALUE);
    const SamebitsRow *row = samebits_op_row(step->op);
    if (row->output_count != 1 || row->input_count > MAX_STEP_INPUTS ||
        row->input_count + row->option_count >= MAX_ARGUMENTS)
        return refuse(&step->host, "%s has too many arguments or outputs", row->name);
    for (int i = 0; i < row->option_count; i++)
        step->options[i] = integer_attribute(api, info, row->options[i]->name, ABSENT);
    return NULL;
}

OrtStatus *step_create(const OrtApi *api, const OrtKernelInfo *info, void **step) {
    char name[32] = "";
    read_text(api, info, "step", name, sizeof name);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        if (strcmp(name, kinds[i].name) != 0)
            continue;
        Step read = {
            .host = {api, kinds[i].name},
            .run = kinds[i].run,
            .least_inputs = kinds[i].least_inputs,
            .first_axis = integer_attribute(api, info, "first_axis", ABSENT),
            .transposed = integer_attribute(api, info, "transposed", 0),
            .reverse = integer_attribute(api, info, "reverse", 0),
            .exclusive = integer_attribute(api, info, "exclusive", 0),
        };
        TRY(read_op(&read, info, kinds[i].needs_op));
        if (!(*step = malloc(sizeof read)))
            return api->CreateStatus(ORT_FAIL, "samebits: out of memory for a node");
        memcpy(*step, &read, sizeof read);
        return NULL;
    }
    return refuse(&(Host){api, "samebits"}, "no step is called \"%s\" in this release", name);
}

OrtStatus *step_compute(void *opaque, OrtKernelContext *context) {
    const Step *step = opaque;
    size_t count;
    TRY(step->host.api->KernelContext_GetInputCount(context, &count));
    if (count > MAX_STEP_INPUTS)
        return refuse(&step->host, "the node has %zu inputs; wanted at most %d", count,
                      MAX_STEP_INPUTS);
    Operand inputs[MAX_STEP_INPUTS];
    for (int i = 0; i < MAX_STEP_INPUTS; i++) {
        TRY(read_input(&step->host, context, (size_t)i, &inputs[i]));
        if (i < step->least_inputs && !inputs[i].type)
            return refuse(&step->host, "input %d is missing; wanted %d", i, step->least_inputs);
    }
    return step->run(step, context, inputs);
}
