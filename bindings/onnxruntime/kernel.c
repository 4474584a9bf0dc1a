#include "kernel.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define TRY(call)                                                                                  \
    do {                                                                                           \
        OrtStatus *status_ = (call);                                                               \
        if (status_)                                                                               \
            return status_;                                                                        \
    } while (0)

/* Only read once it is made, since a session may run on several threads at once. */
typedef struct Node {
    const OrtApi *api;
    const SamebitsOp *op;
    const SamebitsRow *row;
    bool keepdims, last, noop_with_empty_axes;
    int64_t axis_count; /* from the attributes */
    int64_t axes[SAMEBITS_MAX_RANK];
} Node;

typedef struct ElementType {
    ONNXTensorElementDataType onnx;
    DLDataType dlpack;
    const char *lowest, *highest;
} ElementType;

static const ElementType element_types[] = {
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL, {kDLBool, 8, 1}, "false", "true"},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8, {kDLInt, 8, 1}, "-0x80", "0x7f"},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16, {kDLInt, 16, 1}, "-0x8000", "0x7fff"},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32, {kDLInt, 32, 1}, "-0x80000000", "0x7fffffff"},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64, {kDLInt, 64, 1}, "-0x1p63", "0x7fffffffffffffff"},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8, {kDLUInt, 8, 1}, "0", "0xff"},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16, {kDLUInt, 16, 1}, "0", "0xffff"},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32, {kDLUInt, 32, 1}, "0", "0xffffffff"},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64, {kDLUInt, 64, 1}, "0", "0xffffffffffffffff"},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16, {kDLFloat, 16, 1}, "-inf", "inf"},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16, {kDLBfloat, 16, 1}, "-inf", "inf"},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, {kDLFloat, 32, 1}, "-inf", "inf"},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE, {kDLFloat, 64, 1}, "-inf", "inf"},
};

typedef struct Operand {
    const ElementType *type; /* NULL for an input that was left out */
    DLTensor tensor;
    int64_t shape[SAMEBITS_MAX_RANK];
} Operand;

__attribute__((format(printf, 2, 3))) static OrtStatus *refuse(const Node *node, const char *format,
                                                               ...) {
    char message[256];
    int length = snprintf(message, sizeof message, "%s: ", node->row->name);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + length, sizeof message - (size_t)length, format, arguments);
    va_end(arguments);
    return node->api->CreateStatus(ORT_INVALID_ARGUMENT, message);
}

static OrtStatus *translate_status(const OrtApi *api, SamebitsStatus status) {
    if (status == SAMEBITS_OK)
        return NULL;
    bool refused = status == SAMEBITS_ERROR_TYPE || status == SAMEBITS_ERROR_VALUE;
    return api->CreateStatus(refused ? ORT_INVALID_ARGUMENT : ORT_FAIL, samebits_last_error());
}

/* ---- Attributes. The host reports one that is absent as an error. ---- */

static int64_t integer_attribute(const OrtApi *api, const OrtKernelInfo *info, const char *name,
                                 int64_t otherwise) {
    int64_t value;
    OrtStatus *absent = api->KernelInfoGetAttribute_int64(info, name, &value);
    if (!absent)
        return value;
    api->ReleaseStatus(absent);
    return otherwise;
}

static OrtStatus *read_axes_attribute(Node *node, const OrtKernelInfo *info) {
    const OrtApi *api = node->api;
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
        return refuse(node, "axes has %zu entries; wanted at most %d", count, SAMEBITS_MAX_RANK);
    node->axis_count = (int64_t)count;
    return count ? api->KernelInfoGetAttributeArray_int64(info, "axes", node->axes, &count) : NULL;
}

OrtStatus *kernel_create(const SamebitsOp *op, const OrtApi *api, const OrtKernelInfo *info,
                         void **node) {
    Node read = {
        .api = api,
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

/* ---- Tensors ---- */

static OrtStatus *read_layout(const Node *node, const OrtTensorTypeAndShapeInfo *info,
                              Operand *operand) {
    ONNXTensorElementDataType type;
    size_t rank;
    TRY(node->api->GetTensorElementType(info, &type));
    TRY(node->api->GetDimensionsCount(info, &rank));
    if (rank > SAMEBITS_MAX_RANK)
        return refuse(node, "a tensor has rank %zu; wanted 0 to %d", rank, SAMEBITS_MAX_RANK);
    for (size_t i = 0; i < sizeof element_types / sizeof *element_types; i++)
        if (element_types[i].onnx == type) {
            operand->type = &element_types[i];
            operand->tensor = (DLTensor){
                NULL, {kDLCPU, 0}, (int32_t)rank, operand->type->dlpack, .shape = operand->shape};
            return node->api->GetDimensions(info, operand->shape, rank);
        }
    return refuse(node,
                  "a tensor has ONNX's element type %d; "
                  "wanted a bool, an integer of 8 to 64 bits or a float of 16 to 64",
                  (int)type);
}

static OrtStatus *read_tensor(const Node *node, const OrtValue *value, Operand *operand) {
    OrtTensorTypeAndShapeInfo *info;
    TRY(node->api->GetTensorTypeAndShape(value, &info));
    OrtStatus *status = read_layout(node, info, operand);
    node->api->ReleaseTensorTypeAndShapeInfo(info);
    /* This version of the API has no call for constant data. */
    return status ? status
                  : node->api->GetTensorMutableData((OrtValue *)value, &operand->tensor.data);
}

static OrtStatus *read_input(const Node *node, const OrtKernelContext *context, size_t index,
                             Operand *operand) {
    size_t count;
    const OrtValue *value = NULL;
    TRY(node->api->KernelContext_GetInputCount(context, &count));
    if (index < count)
        TRY(node->api->KernelContext_GetInput(context, index, &value));
    operand->type = NULL;
    return value ? read_tensor(node, value, operand) : NULL;
}

static SamebitsValue tensor_value(const Operand *operand) {
    if (!operand->type)
        return (SamebitsValue){0};
    return (SamebitsValue){SAMEBITS_VALUE_TENSOR, .as.tensor = &operand->tensor};
}

/* ---- Options ---- */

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

/* Where the library refuses an empty slice, ONNX gives the op's identity. */
static SamebitsValue initial_value(const SamebitsRow *row, const ElementType *type) {
    if (!type || strcmp(row->empty, "error") != 0)
        return (SamebitsValue){0};
    bool is_lowest = strcmp(row->integer_laws->identity, "lowest") == 0;
    return (SamebitsValue){SAMEBITS_VALUE_TEXT,
                           .as.text = is_lowest ? type->lowest : type->highest};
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

/* ---- The host's threads ---- */

typedef struct Pool {
    const OrtApi *api;
    const OrtKernelContext *context;
    OrtStatus *failure;
} Pool;

typedef struct Task {
    void (*run)(void *closure, int32_t i);
    void *closure;
} Task;

static void run_task(void *task, size_t i) {
    const Task *given = task;
    given->run(given->closure, (int32_t)i);
}

static void parallel_for(void *opaque, int32_t count, void (*run)(void *closure, int32_t i),
                         void *closure) {
    Pool *pool = opaque;
    Task task = {run, closure};
    if (!pool->failure)
        pool->failure =
            pool->api->KernelContext_ParallelFor(pool->context, run_task, (size_t)count, 0, &task);
    /* The library may go on to read what the tasks wrote. */
    for (int32_t i = 0; pool->failure && i < count; i++)
        run(closure, i);
}

static OrtStatus *call(const Node *node, const OrtKernelContext *context,
                       const SamebitsValue *values, int count) {
    Pool pool = {node->api, context, NULL};
    SamebitsContext how = {.size = sizeof how, .parallel_for = parallel_for, .pool = &pool};
    SamebitsStatus status = samebits_call(node->op, &how, values, count, NULL);
    return pool.failure ? pool.failure : translate_status(node->api, status);
}

OrtStatus *kernel_compute(void *opaque, OrtKernelContext *context) {
    const Node *node = opaque;
    const SamebitsRow *row = node->row;
    size_t input_count;
    TRY(node->api->KernelContext_GetInputCount(context, &input_count));
    if (input_count > 2)
        return refuse(node, "the node has %zu inputs; wanted 2", input_count);
    Operand inputs[2], output;
    TRY(read_input(node, context, 0, &inputs[0]));
    TRY(read_input(node, context, 1, &inputs[1]));

    SamebitsValue values[KERNEL_MAX_ARGUMENTS] = {tensor_value(&inputs[0])};
    int count = 1;
    if (is_elementwise(row))
        values[count++] = tensor_value(&inputs[1]);
    for (int i = 0; i < row->option_count; i++)
        values[count++] = option_value(node, row->options[i], inputs);

    SamebitsNeeds needs = {.size = sizeof needs};
    OrtValue *result;
    TRY(translate_status(node->api, samebits_query(node->op, values, count + 1, &needs)));
    TRY(node->api->KernelContext_GetOutput(context, 0, needs.shape, (size_t)needs.rank, &result));
    /* The host gives the output the input's type, which makes an integer sum wrap. */
    TRY(read_tensor(node, result, &output));
    values[count++] = tensor_value(&output);
    return call(node, context, values, count);
}
