#include "kernel.h"

#include <stdlib.h>

/* Only read once it is made, since a session may run on several threads at once. */
typedef struct Node {
    Host host;
    const SamebitsOp *op;
    const SamebitsRow *row;
    bool keepdims, last, noop_with_empty_axes;
    int64_t axis_count; /* from the attributes */
    int64_t axes[SAMEBITS_MAX_RANK];
} Node;

static OrtStatus *read_axes_attribute(Node *node, const OrtKernelInfo *info) {
    const OrtApi *api = node->host.api;
    if (gives_index(node->row)) {
        node->axes[node->axis_count++] = integer_attribute(api, info, "axis", 0);
        return NULL;
    }
    size_t count = 0;
    OrtStatus *absent = api->KernelInfoGetAttributeArray_int64(info, "axes", NULL, &count);
    if (absent) {
        api->ReleaseStatus(absent);
        return NULL;
    }
    if (count > SAMEBITS_MAX_RANK)
        return refuse(&node->host, "axes has %zu entries; wanted at most %d", count,
                      SAMEBITS_MAX_RANK);
    node->axis_count = (int64_t)count;
    return count ? api->KernelInfoGetAttributeArray_int64(info, "axes", node->axes, &count) : NULL;
}

OrtStatus *kernel_create(const SamebitsOp *op, const OrtApi *api, const OrtKernelInfo *info,
                         void **node) {
    Node read = {
        .host = {api, samebits_op_row(op)->name},
        .op = op,
        .row = samebits_op_row(op),
        .keepdims = integer_attribute(api, info, "keepdims", 1),
        .last = integer_attribute(api, info, "select_last_index", 0),
        .noop_with_empty_axes = integer_attribute(api, info, "noop_with_empty_axes", 0),
    };
    TRY(read_axes_attribute(&read, info));
    Node *kept = malloc(sizeof *kept);
    if (!kept)
        return api->CreateStatus(ORT_FAIL, "samebits: out of memory for a node");
    *kept = read;
    *node = kept;
    return NULL;
}

void kernel_destroy(void *node) { free(node); }

/* `input` is the node's second input. If that was left out, it is made to hold the attribute. */
static SamebitsValue axes_value(const Node *node, Operand *input) {
    if (!input->type) {
        input->shape[0] = node->axis_count;
        input->tensor =
            (DLTensor){(void *)node->axes, {kDLCPU, 0}, 1, {kDLInt, 64, 1}, .shape = input->shape};
    }
    bool is_empty = input->tensor.ndim == 1 && input->shape[0] == 0;
    if (is_empty && !node->noop_with_empty_axes)
        return (SamebitsValue){0};
    return (SamebitsValue){SAMEBITS_VALUE_TENSOR, .as.tensor = &input->tensor};
}

static SamebitsValue option_value(const Node *node, const SamebitsOption *option,
                                  Operand inputs[2]) {
    if (option->kind == SAMEBITS_OPTION_AXES)
        return axes_value(node, &inputs[1]);
    if (strcmp(option->name, "keepdims") == 0)
        return (SamebitsValue){SAMEBITS_VALUE_BOOL, .as.integer = node->keepdims};
    if (strcmp(option->name, "last") == 0)
        return (SamebitsValue){SAMEBITS_VALUE_BOOL, .as.integer = node->last};
    if (strcmp(option->name, "initial") == 0)
        return initial_value(node->row, inputs[0].type);
    return (SamebitsValue){0};
}

OrtStatus *kernel_compute(void *opaque, OrtKernelContext *context) {
    const Node *node = opaque;
    const SamebitsRow *row = node->row;
    size_t input_count;
    TRY(node->host.api->KernelContext_GetInputCount(context, &input_count));
    if (input_count > 2)
        return refuse(&node->host, "the node has %zu inputs; wanted 2", input_count);
    Operand inputs[2];
    TRY(read_input(&node->host, context, 0, &inputs[0]));
    TRY(read_input(&node->host, context, 1, &inputs[1]));

    SamebitsValue values[MAX_ARGUMENTS] = {tensor_value(&inputs[0])};
    int count = 1;
    if (is_elementwise(row))
        values[count++] = tensor_value(&inputs[1]);
    for (int i = 0; i < row->option_count; i++)
        values[count++] = option_value(node, row->options[i], inputs);

    /* The host gives the output the input's type, which makes an integer sum wrap. */
    return call_into_output(&node->host, context, node->op, values, count);
}
