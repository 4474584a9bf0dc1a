#include "host.h"

#include <stdarg.h>
#include <stdio.h>

const ElementType element_types[ELEMENT_TYPE_COUNT] = {
    {"bool", ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL, {kDLBool, 8, 1}, "false", "true"},
    {"int8", ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8, {kDLInt, 8, 1}, "-0x80", "0x7f"},
    {"int16", ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16, {kDLInt, 16, 1}, "-0x8000", "0x7fff"},
    {"int32", ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32, {kDLInt, 32, 1}, "-0x80000000", "0x7fffffff"},
    {"int64",
     ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64,
     {kDLInt, 64, 1},
     "-0x1p63",
     "0x7fffffffffffffff"},
    {"uint8", ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8, {kDLUInt, 8, 1}, "0", "0xff"},
    {"uint16", ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16, {kDLUInt, 16, 1}, "0", "0xffff"},
    {"uint32", ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32, {kDLUInt, 32, 1}, "0", "0xffffffff"},
    {"uint64", ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64, {kDLUInt, 64, 1}, "0", "0xffffffffffffffff"},
    {"float16", ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16, {kDLFloat, 16, 1}, "-inf", "inf"},
    {"bfloat16", ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16, {kDLBfloat, 16, 1}, "-inf", "inf"},
    {"float32", ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, {kDLFloat, 32, 1}, "-inf", "inf"},
    {"float64", ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE, {kDLFloat, 64, 1}, "-inf", "inf"},
};

OrtStatus *refuse(const Host *host, const char *format, ...) {
    char message[256];
    int length = snprintf(message, sizeof message, "%s: ", host->name);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + length, sizeof message - (size_t)length, format, arguments);
    va_end(arguments);
    return host->api->CreateStatus(ORT_INVALID_ARGUMENT, message);
}

OrtStatus *translate_status(const OrtApi *api, SamebitsStatus status) {
    if (status == SAMEBITS_OK)
        return NULL;
    bool refused = status == SAMEBITS_ERROR_TYPE || status == SAMEBITS_ERROR_VALUE;
    return api->CreateStatus(refused ? ORT_INVALID_ARGUMENT : ORT_FAIL, samebits_last_error());
}

/* The host reports an attribute that is absent as an error. */
int64_t integer_attribute(const OrtApi *api, const OrtKernelInfo *info, const char *name,
                          int64_t otherwise) {
    int64_t value;
    OrtStatus *absent = api->KernelInfoGetAttribute_int64(info, name, &value);
    if (!absent)
        return value;
    api->ReleaseStatus(absent);
    return otherwise;
}

/* ---- Tensors ---- */

static OrtStatus *read_layout(const Host *host, const OrtTensorTypeAndShapeInfo *info,
                              Operand *operand) {
    ONNXTensorElementDataType type;
    size_t rank;
    TRY(host->api->GetTensorElementType(info, &type));
    TRY(host->api->GetDimensionsCount(info, &rank));
    if (rank > SAMEBITS_MAX_RANK)
        return refuse(host, "a tensor has rank %zu; wanted 0 to %d", rank, SAMEBITS_MAX_RANK);
    for (size_t i = 0; i < ELEMENT_TYPE_COUNT; i++)
        if (element_types[i].onnx == type) {
            operand->type = &element_types[i];
            operand->tensor = (DLTensor){
                NULL, {kDLCPU, 0}, (int32_t)rank, operand->type->dlpack, .shape = operand->shape};
            return host->api->GetDimensions(info, operand->shape, rank);
        }
    return refuse(host,
                  "a tensor has ONNX's element type %d; "
                  "wanted a bool, an integer of 8 to 64 bits or a float of 16 to 64",
                  (int)type);
}

static OrtStatus *read_tensor(const Host *host, const OrtValue *value, Operand *operand) {
    OrtTensorTypeAndShapeInfo *info;
    TRY(host->api->GetTensorTypeAndShape(value, &info));
    OrtStatus *status = read_layout(host, info, operand);
    host->api->ReleaseTensorTypeAndShapeInfo(info);
    /* This version of the API has no call for constant data. */
    return status ? status
                  : host->api->GetTensorMutableData((OrtValue *)value, &operand->tensor.data);
}

OrtStatus *read_input(const Host *host, const OrtKernelContext *context, size_t index,
                      Operand *operand) {
    size_t count;
    const OrtValue *value = NULL;
    TRY(host->api->KernelContext_GetInputCount(context, &count));
    if (index < count)
        TRY(host->api->KernelContext_GetInput(context, index, &value));
    operand->type = NULL;
    return value ? read_tensor(host, value, operand) : NULL;
}

OrtStatus *make_output(const Host *host, OrtKernelContext *context, const int64_t *shape,
                       int32_t rank, Operand *output) {
    OrtValue *value;
    output->type = NULL;
    TRY(host->api->KernelContext_GetOutput(context, 0, shape, (size_t)rank, &value));
    return value ? read_tensor(host, value, output) : refuse(host, "the node has no output");
}

SamebitsValue tensor_value(const Operand *operand) {
    if (!operand->type)
        return (SamebitsValue){0};
    return (SamebitsValue){SAMEBITS_VALUE_TENSOR, .as.tensor = &operand->tensor};
}

SamebitsValue initial_value(const SamebitsRow *row, const ElementType *type) {
    if (!type || strcmp(row->empty, "error") != 0)
        return (SamebitsValue){0};
    bool is_lowest = strcmp(row->integer_laws->identity, "lowest") == 0;
    return (SamebitsValue){SAMEBITS_VALUE_TEXT,
                           .as.text = is_lowest ? type->lowest : type->highest};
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

OrtStatus *call_library(const Host *host, const OrtKernelContext *context, const SamebitsOp *op,
                        const SamebitsValue *values, int count) {
    Pool pool = {host->api, context, NULL};
    SamebitsContext how = {.size = sizeof how, .parallel_for = parallel_for, .pool = &pool};
    SamebitsStatus status = samebits_call(op, &how, values, count, NULL);
    return pool.failure ? pool.failure : translate_status(host->api, status);
}

OrtStatus *call_into_output(const Host *host, OrtKernelContext *context, const SamebitsOp *op,
                            SamebitsValue *values, int count) {
    SamebitsNeeds needs = {.size = sizeof needs};
    Operand output;
    values[count] = (SamebitsValue){0};
    TRY(translate_status(host->api, samebits_query(op, values, count + 1, &needs)));
    TRY(make_output(host, context, needs.shape, needs.rank, &output));
    values[count] = tensor_value(&output);
    OrtStatus *status = call_library(host, context, op, values, count + 1);
    values[count] = (SamebitsValue){0};
    return status;
}
