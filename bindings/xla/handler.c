/* XLA FFI handlers that run any op of the registry.
 *
 * The string attribute "op" names it. The first operands are its inputs, and the results are its
 * outputs. Further operands go in turn to the options that are a mask or a tensor, passing over any
 * whose attribute is false. Every other option is an attribute of the same name: axes are an array
 * of int64, a flag is a bool, and a number is its text. One that is left out has its default.
 *
 * The string attribute "slicing" may be "grouped", "running" or "rolling". Then "axis", "count",
 * "window", "reverse" and "min_count" are each an int64, which is 0 if left out, or -1 for the
 * axis. The labels of groups are the last operand. */

#include <samebits/slicing.h>
#include <xla/ffi/api/c_api.h>

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ARGUMENTS = 16, WORKSPACE_ALIGNMENT = 16 };

#define TRY(call)                                                                                  \
    do {                                                                                           \
        XLA_FFI_Error *error_ = (call);                                                            \
        if (error_)                                                                                \
            return error_;                                                                         \
    } while (0)

/* A packed call, and what its values point to. */
typedef struct Packed {
    const XLA_FFI_CallFrame *frame;
    DLDevice device;
    int count;
    SamebitsValue values[MAX_ARGUMENTS];
    DLTensor tensors[MAX_ARGUMENTS];
    int64_t lengths[MAX_ARGUMENTS];
    char *texts[MAX_ARGUMENTS]; /* owned */
    SamebitsSlicing slicing;
    DLTensor labels;
} Packed;

static XLA_FFI_Error *fail(const XLA_FFI_CallFrame *frame, XLA_FFI_Error_Code code,
                           const char *message) {
    XLA_FFI_Error_Create_Args error = {
        .struct_size = XLA_FFI_Error_Create_Args_STRUCT_SIZE, .message = message, .errc = code};
    return frame->api->XLA_FFI_Error_Create(&error);
}

__attribute__((format(printf, 2, 3))) static XLA_FFI_Error *refuse(const XLA_FFI_CallFrame *frame,
                                                                   const char *format, ...) {
    char message[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return fail(frame, XLA_FFI_Error_Code_INVALID_ARGUMENT, message);
}

static XLA_FFI_Error *translate_status(const XLA_FFI_CallFrame *frame, SamebitsStatus status) {
    switch (status) {
    case SAMEBITS_OK:
        return NULL;
    case SAMEBITS_ERROR_NOT_FOUND:
        return fail(frame, XLA_FFI_Error_Code_NOT_FOUND, samebits_last_error());
    case SAMEBITS_ERROR_UNSUPPORTED:
        return fail(frame, XLA_FFI_Error_Code_UNIMPLEMENTED, samebits_last_error());
    case SAMEBITS_ERROR_MEMORY:
        return fail(frame, XLA_FFI_Error_Code_RESOURCE_EXHAUSTED, samebits_last_error());
    case SAMEBITS_ERROR_DEVICE:
        return fail(frame, XLA_FFI_Error_Code_INTERNAL, samebits_last_error());
    default:
        return fail(frame, XLA_FFI_Error_Code_INVALID_ARGUMENT, samebits_last_error());
    }
}

static const struct {
    XLA_FFI_DataType xla;
    DLDataType dlpack;
} dtypes[] = {
    {XLA_FFI_DataType_PRED, {kDLBool, 8, 1}},
    {XLA_FFI_DataType_S8, {kDLInt, 8, 1}},
    {XLA_FFI_DataType_S16, {kDLInt, 16, 1}},
    {XLA_FFI_DataType_S32, {kDLInt, 32, 1}},
    {XLA_FFI_DataType_S64, {kDLInt, 64, 1}},
    {XLA_FFI_DataType_U8, {kDLUInt, 8, 1}},
    {XLA_FFI_DataType_U16, {kDLUInt, 16, 1}},
    {XLA_FFI_DataType_U32, {kDLUInt, 32, 1}},
    {XLA_FFI_DataType_U64, {kDLUInt, 64, 1}},
    {XLA_FFI_DataType_F16, {kDLFloat, 16, 1}},
    {XLA_FFI_DataType_BF16, {kDLBfloat, 16, 1}},
    {XLA_FFI_DataType_F32, {kDLFloat, 32, 1}},
    {XLA_FFI_DataType_F64, {kDLFloat, 64, 1}},
    {XLA_FFI_DataType_F8E4M3FN, {kDLFloat8_e4m3fn, 8, 1}},
    {XLA_FFI_DataType_F8E5M2, {kDLFloat8_e5m2, 8, 1}},
};

static void add_value(Packed *packed, SamebitsValue value) {
    packed->values[packed->count++] = value;
}

static void add_tensor(Packed *packed, DLTensor tensor) {
    DLTensor *kept = &packed->tensors[packed->count];
    *kept = tensor;
    add_value(packed, (SamebitsValue){SAMEBITS_VALUE_TENSOR, .as.tensor = kept});
}

static XLA_FFI_Error *read_buffer(const Packed *packed, const XLA_FFI_Buffer *buffer,
                                  DLTensor *tensor) {
    /* An empty buffer's address may be one that CUDA does not know, which the library refuses. */
    void *data = buffer->data;
    for (int64_t axis = 0; axis < buffer->rank; axis++)
        if (buffer->dims[axis] == 0)
            data = NULL;
    for (size_t i = 0; i < sizeof dtypes / sizeof *dtypes; i++)
        if (dtypes[i].xla == buffer->dtype) {
            *tensor = (DLTensor){data, packed->device, (int32_t)buffer->rank, dtypes[i].dlpack,
                                 .shape = buffer->dims};
            return NULL;
        }
    return refuse(packed->frame,
                  "samebits: a buffer has XLA's element type %d; wanted one that the library has",
                  (int)buffer->dtype);
}

static XLA_FFI_Error *add_buffer(Packed *packed, const XLA_FFI_Buffer *buffer) {
    DLTensor tensor = {0};
    TRY(read_buffer(packed, buffer, &tensor));
    add_tensor(packed, tensor);
    return NULL;
}

static bool is_text(const XLA_FFI_ByteSpan *span, const char *text) {
    return span->len == strlen(text) && memcmp(span->ptr, text, span->len) == 0;
}

/* NULL if there is none. */
static const void *find_attribute(const XLA_FFI_CallFrame *frame, const char *name,
                                  XLA_FFI_AttrType *type) {
    for (int64_t i = 0; i < frame->attrs.size; i++) {
        if (is_text(frame->attrs.names[i], name)) {
            *type = frame->attrs.types[i];
            return frame->attrs.attrs[i];
        }
    }
    return NULL;
}

/* XLA's strings may lack a final NUL. The caller frees the copy. */
static XLA_FFI_Error *copy_text(const XLA_FFI_CallFrame *frame, const XLA_FFI_ByteSpan *text,
                                char **copy) {
    *copy = strndup(text->len ? text->ptr : "", text->len);
    return *copy ? NULL
                 : fail(frame, XLA_FFI_Error_Code_RESOURCE_EXHAUSTED,
                        "samebits: out of memory for an attribute's text");
}

static bool is_passed_over(const XLA_FFI_CallFrame *frame, const SamebitsOption *option) {
    XLA_FFI_AttrType type;
    const XLA_FFI_Scalar *scalar = find_attribute(frame, option->name, &type);
    return scalar && type == XLA_FFI_AttrType_SCALAR && scalar->dtype == XLA_FFI_DataType_PRED &&
           !*(const bool *)scalar->value;
}

/* The library judges whether the value suits the option. */
static XLA_FFI_Error *add_attribute(Packed *packed, const SamebitsOption *option) {
    const char *name = option->name;
    XLA_FFI_AttrType type;
    const void *attribute = find_attribute(packed->frame, name, &type);
    const XLA_FFI_Scalar *scalar = attribute;
    const XLA_FFI_Array *array = attribute;
    if (!attribute && option->kind == SAMEBITS_OPTION_AXES && option->default_value[0]) {
        /* None would mean all axes. */
        int64_t axis = strtoll(option->default_value, NULL, 10);
        add_value(packed, (SamebitsValue){SAMEBITS_VALUE_INT, .as.integer = axis});
    } else if (!attribute) {
        add_value(packed, (SamebitsValue){0});
    } else if (type == XLA_FFI_AttrType_STRING) {
        char **text = &packed->texts[packed->count];
        TRY(copy_text(packed->frame, attribute, text));
        add_value(packed, (SamebitsValue){SAMEBITS_VALUE_TEXT, .as.text = *text});
    } else if (type == XLA_FFI_AttrType_SCALAR && scalar->dtype == XLA_FFI_DataType_PRED) {
        bool flag = *(const bool *)scalar->value;
        add_value(packed, (SamebitsValue){SAMEBITS_VALUE_BOOL, .as.integer = flag});
    } else if (type == XLA_FFI_AttrType_ARRAY && array->dtype == XLA_FFI_DataType_S64) {
        int64_t *length = &packed->lengths[packed->count];
        *length = (int64_t)array->size;
        add_tensor(packed,
                   (DLTensor){array->data, {kDLCPU, 0}, 1, {kDLInt, 64, 1}, .shape = length});
    } else {
        return refuse(packed->frame,
                      "samebits: the attribute %s has another type; "
                      "wanted an array of int64, a bool or a string",
                      name);
    }
    return NULL;
}

/* Leaves `value` as it is if there is no such attribute. */
static XLA_FFI_Error *read_integer(const XLA_FFI_CallFrame *frame, const char *name,
                                   int64_t *value) {
    XLA_FFI_AttrType type;
    const XLA_FFI_Scalar *scalar = find_attribute(frame, name, &type);
    if (!scalar)
        return NULL;
    if (type != XLA_FFI_AttrType_SCALAR || scalar->dtype != XLA_FFI_DataType_S64)
        return refuse(frame, "samebits: the attribute %s has another type; wanted an int64", name);
    *value = *(const int64_t *)scalar->value;
    return NULL;
}

/* Leaves the slicing's kind 0 if the call has none. The library judges its fields. */
static XLA_FFI_Error *read_slicing(Packed *packed) {
    const XLA_FFI_CallFrame *frame = packed->frame;
    static const char *const names[] = {[SAMEBITS_GROUPED] = "grouped",
                                        [SAMEBITS_RUNNING] = "running",
                                        [SAMEBITS_ROLLING] = "rolling"};
    XLA_FFI_AttrType type;
    const XLA_FFI_ByteSpan *name = find_attribute(frame, "slicing", &type);
    if (!name)
        return NULL;
    SamebitsSlicing *slicing = &packed->slicing;
    *slicing = (SamebitsSlicing){.size = sizeof *slicing, .axis = -1};
    for (int32_t kind = SAMEBITS_GROUPED; kind <= SAMEBITS_ROLLING; kind++)
        if (type == XLA_FFI_AttrType_STRING && is_text(name, names[kind]))
            slicing->kind = kind;
    if (!slicing->kind)
        return refuse(frame, "samebits: the attribute slicing is unknown; wanted the string "
                             "grouped, running or rolling");
    int64_t reverse = 0;
    TRY(read_integer(frame, "count", &slicing->count));
    TRY(read_integer(frame, "window", &slicing->window));
    TRY(read_integer(frame, "min_count", &slicing->min_count));
    TRY(read_integer(frame, "reverse", &reverse));
    slicing->reverse = reverse != 0;
    TRY(read_integer(frame, "axis", &slicing->axis));
    if (slicing->kind != SAMEBITS_GROUPED || frame->args.size == 0)
        return NULL;
    slicing->labels = &packed->labels;
    return read_buffer(packed, frame->args.args[frame->args.size - 1], &packed->labels);
}

static XLA_FFI_Error *pack(Packed *packed, const SamebitsRow *row) {
    const XLA_FFI_CallFrame *frame = packed->frame;
    if (row->input_count + row->option_count + row->output_count > MAX_ARGUMENTS)
        return refuse(frame, "%s: it has over %d arguments", row->name, MAX_ARGUMENTS);
    TRY(read_slicing(packed));
    int64_t used = 0, operands = frame->args.size - (packed->slicing.labels != NULL);
    while (used < row->input_count && used < operands)
        TRY(add_buffer(packed, frame->args.args[used++]));
    for (int i = 0; i < row->option_count; i++) {
        const SamebitsOption *option = row->options[i];
        bool is_array =
            option->kind == SAMEBITS_OPTION_MASK || option->kind == SAMEBITS_OPTION_TENSOR;
        if (option->kind == SAMEBITS_OPTION_AXES && packed->slicing.kind)
            add_value(packed,
                      (SamebitsValue){SAMEBITS_VALUE_SLICING, .as.slicing = &packed->slicing});
        else if (is_array && is_passed_over(frame, option))
            add_value(packed, (SamebitsValue){0});
        else if (is_array && used < operands)
            TRY(add_buffer(packed, frame->args.args[used++]));
        else
            TRY(add_attribute(packed, option));
    }
    if (used < row->input_count || used < operands || frame->rets.size != row->output_count)
        return refuse(frame, "%s: got %lld operands and %lld results; wanted %d and %d", row->name,
                      (long long)operands, (long long)frame->rets.size, row->input_count,
                      row->output_count);
    for (int i = 0; i < row->output_count; i++)
        TRY(add_buffer(packed, frame->rets.rets[i]));
    return NULL;
}

static XLA_FFI_Error *find_op(const XLA_FFI_CallFrame *frame, const SamebitsOp **op) {
    XLA_FFI_AttrType type;
    const void *attribute = find_attribute(frame, "op", &type);
    if (!attribute || type != XLA_FFI_AttrType_STRING)
        return refuse(frame, "samebits: the call names no op; wanted a string attribute op");
    char *name;
    XLA_FFI_Error *error = copy_text(frame, attribute, &name);
    if (!error && !(*op = samebits_op_find(name)))
        error = translate_status(frame, SAMEBITS_ERROR_NOT_FOUND);
    free(name);
    return error;
}

/* 0 for a call that the library will refuse, in better words than a query's. */
static size_t workspace_bytes(const SamebitsOp *op, const Packed *packed) {
    SamebitsValue values[MAX_ARGUMENTS];
    memcpy(values, packed->values, sizeof values);
    for (int i = packed->count - samebits_op_row(op)->output_count; i < packed->count; i++)
        values[i] = (SamebitsValue){SAMEBITS_VALUE_DTYPE, .as.dtype = packed->tensors[i].dtype};
    SamebitsNeeds needs = {.size = sizeof needs};
    SamebitsStatus status = samebits_query(op, values, packed->count, &needs);
    return status == SAMEBITS_OK ? needs.workspace_bytes : 0;
}

static void discard(const XLA_FFI_CallFrame *frame, XLA_FFI_Error *error) {
    XLA_FFI_Error_Destroy_Args destroy = {.struct_size = XLA_FFI_Error_Destroy_Args_STRUCT_SIZE,
                                          .error = error};
    if (error)
        frame->api->XLA_FFI_Error_Destroy(&destroy);
}

/* XLA holds most of a GPU's memory, so the workspace comes from there, or failing that from the
 * library. XLA gives freed memory only to later work on the stream. */
static XLA_FFI_Error *call(const SamebitsOp *op, const Packed *packed, void *stream) {
    const XLA_FFI_CallFrame *frame = packed->frame;
    XLA_FFI_DeviceMemory_Allocate_Args taken = {
        .struct_size = XLA_FFI_DeviceMemory_Allocate_Args_STRUCT_SIZE,
        .ctx = frame->ctx,
        .size = packed->device.device_type == kDLCUDA ? workspace_bytes(op, packed) : 0,
        .alignment = WORKSPACE_ALIGNMENT};
    if (taken.size > 0)
        discard(frame, frame->api->XLA_FFI_DeviceMemory_Allocate(&taken));
    SamebitsContext context = {.size = sizeof context,
                               .stream = stream,
                               .workspace = taken.data,
                               .workspace_bytes = taken.data ? taken.size : 0};
    SamebitsStatus status = samebits_call(op, &context, packed->values, packed->count, NULL);
    XLA_FFI_DeviceMemory_Free_Args freed = {.struct_size =
                                                XLA_FFI_DeviceMemory_Free_Args_STRUCT_SIZE,
                                            .ctx = frame->ctx,
                                            .size = taken.size,
                                            .data = taken.data};
    if (taken.data)
        discard(frame, frame->api->XLA_FFI_DeviceMemory_Free(&freed));
    return translate_status(frame, status);
}

static XLA_FFI_Error *run(const XLA_FFI_CallFrame *frame, DLDevice device, void *stream) {
    const SamebitsOp *op = NULL;
    TRY(find_op(frame, &op));
    Packed packed = {.frame = frame, .device = device};
    XLA_FFI_Error *error = pack(&packed, samebits_op_row(op));
    if (!error)
        error = call(op, &packed, stream);
    for (int i = 0; i < packed.count; i++)
        free(packed.texts[i]);
    return error;
}

/* Registration calls a handler to ask for its version. A host takes 0.1 up to its own, so the
 * header's version would shut out every older jaxlib. */
static bool answer_metadata(const XLA_FFI_CallFrame *frame) {
    if (!frame->extension_start || frame->extension_start->type != XLA_FFI_Extension_Metadata)
        return false;
    XLA_FFI_Metadata *metadata = ((XLA_FFI_Metadata_Extension *)frame->extension_start)->metadata;
    metadata->api_version = (XLA_FFI_Api_Version){
        .struct_size = XLA_FFI_Api_Version_STRUCT_SIZE, .major_version = 0, .minor_version = 1};
    metadata->traits = 0;
    return true;
}

SAMEBITS_API XLA_FFI_Error *samebits_xla_cpu(XLA_FFI_CallFrame *frame) {
    return answer_metadata(frame) ? NULL : run(frame, (DLDevice){kDLCPU, 0}, NULL);
}

SAMEBITS_API XLA_FFI_Error *samebits_xla_cuda(XLA_FFI_CallFrame *frame) {
    if (answer_metadata(frame))
        return NULL;
    XLA_FFI_Stream_Get_Args stream = {.struct_size = XLA_FFI_Stream_Get_Args_STRUCT_SIZE,
                                      .ctx = frame->ctx};
    XLA_FFI_DeviceOrdinal_Get_Args device = {
        .struct_size = XLA_FFI_DeviceOrdinal_Get_Args_STRUCT_SIZE, .ctx = frame->ctx};
    TRY(frame->api->XLA_FFI_Stream_Get(&stream));
    TRY(frame->api->XLA_FFI_DeviceOrdinal_Get(&device));
    return run(frame, (DLDevice){kDLCUDA, device.device_ordinal}, stream.stream);
}
