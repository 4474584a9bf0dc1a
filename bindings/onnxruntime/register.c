/* The domain "samebits", with two custom ops for each row of the table that names an ONNX op,
 * and is a reduction of one input or an elementwise op of two.
 *
 * One has that name and takes any type. The other adds "_float16" and takes only that: the host
 * runs a float16 node in float32, unrounded, if it can and does so for the node's neighbours.
 *
 * It also has a custom op "Step_TYPE" for each type of result: see step.h. */

#include "kernel.h"
#include "step.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

/* The lowest that lends its threads. A runtime refuses a version above its own. */
enum { API_VERSION = 17 };

typedef struct CustomOp {
    OrtCustomOp base;
    const SamebitsOp *op;           /* NULL for a step */
    ONNXTensorElementDataType type; /* undefined for any */
    char name[64];
} CustomOp;

static const CustomOp *ours(const OrtCustomOp *custom) { return (const CustomOp *)custom; }

static const SamebitsRow *row_of(const OrtCustomOp *custom) {
    return samebits_op_row(ours(custom)->op);
}

static const char *name(const OrtCustomOp *custom) { return ours(custom)->name; }

static const char *provider(const OrtCustomOp *custom) {
    (void)custom;
    return "CPUExecutionProvider";
}

/* The host infers an output's type only from a sole input of undefined type, so the two operands
 * of an elementwise op are one variadic input. A Reduce op's second input is its axes. */
static size_t input_count(const OrtCustomOp *custom) {
    return is_elementwise(row_of(custom)) || gives_index(row_of(custom)) ? 1 : 2;
}

static ONNXTensorElementDataType input_type(const OrtCustomOp *custom, size_t index) {
    return index ? ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64 : ours(custom)->type;
}

static OrtCustomOpInputOutputCharacteristic input_kind(const OrtCustomOp *custom, size_t index) {
    if (is_elementwise(row_of(custom)))
        return INPUT_OUTPUT_VARIADIC;
    return index ? INPUT_OUTPUT_OPTIONAL : INPUT_OUTPUT_REQUIRED;
}

static OrtMemType input_memory(const OrtCustomOp *custom, size_t index) {
    (void)custom, (void)index;
    return OrtMemTypeDefault;
}

static int least_operands(const OrtCustomOp *custom) { return row_of(custom)->input_count; }

static int operands_share_type(const OrtCustomOp *custom) {
    (void)custom;
    return true;
}

static size_t output_count(const OrtCustomOp *custom) {
    return (size_t)row_of(custom)->output_count;
}

static ONNXTensorElementDataType output_type(const OrtCustomOp *custom, size_t index) {
    (void)index;
    return gives_index(row_of(custom)) ? ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64 : ours(custom)->type;
}

static OrtCustomOpInputOutputCharacteristic output_kind(const OrtCustomOp *custom, size_t index) {
    (void)custom, (void)index;
    return INPUT_OUTPUT_REQUIRED;
}

static OrtStatus *create(const OrtCustomOp *custom, const OrtApi *api, const OrtKernelInfo *info,
                         void **node) {
    return kernel_create(ours(custom)->op, api, info, node);
}

static const OrtCustomOp callbacks = {
    .version = API_VERSION,
    .GetName = name,
    .GetExecutionProviderType = provider,
    .GetInputTypeCount = input_count,
    .GetInputType = input_type,
    .GetInputCharacteristic = input_kind,
    .GetInputMemoryType = input_memory,
    .GetVariadicInputMinArity = least_operands,
    .GetVariadicInputHomogeneity = operands_share_type,
    .GetOutputTypeCount = output_count,
    .GetOutputType = output_type,
    .GetOutputCharacteristic = output_kind,
    .CreateKernelV2 = create,
    .KernelComputeV2 = kernel_compute,
    .KernelDestroy = kernel_destroy,
};

/* ---- A step has one or more inputs of any types, and one output of the type in its name ---- */

static size_t one(const OrtCustomOp *custom) {
    (void)custom;
    return 1;
}

static ONNXTensorElementDataType any_type(const OrtCustomOp *custom, size_t index) {
    (void)custom, (void)index;
    return ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
}

static OrtCustomOpInputOutputCharacteristic variadic(const OrtCustomOp *custom, size_t index) {
    (void)custom, (void)index;
    return INPUT_OUTPUT_VARIADIC;
}

static int least_step_inputs(const OrtCustomOp *custom) { return (int)one(custom); }

static int step_inputs_share_type(const OrtCustomOp *custom) {
    (void)custom;
    return false;
}

static ONNXTensorElementDataType named_type(const OrtCustomOp *custom, size_t index) {
    (void)index;
    return ours(custom)->type;
}

static OrtStatus *create_step(const OrtCustomOp *custom, const OrtApi *api,
                              const OrtKernelInfo *info, void **step) {
    (void)custom;
    return step_create(api, info, step);
}

static const OrtCustomOp step_callbacks = {
    .version = API_VERSION,
    .GetName = name,
    .GetExecutionProviderType = provider,
    .GetInputTypeCount = one,
    .GetInputType = any_type,
    .GetInputCharacteristic = variadic,
    .GetInputMemoryType = input_memory,
    .GetVariadicInputMinArity = least_step_inputs,
    .GetVariadicInputHomogeneity = step_inputs_share_type,
    .GetOutputTypeCount = one,
    .GetOutputType = named_type,
    .GetOutputCharacteristic = output_kind,
    .CreateKernelV2 = create_step,
    .KernelComputeV2 = step_compute,
    .KernelDestroy = free,
};

/* ---- The domain ---- */

/* samebits/onnx/_reductions.py picks the same rows. */
static bool is_offered(const SamebitsRow *row) {
    bool is_reduction = strcmp(row->kind, "reduction") == 0;
    return row->onnx[0] && (is_reduction || is_elementwise(row)) &&
           row->input_count == (is_reduction ? 1 : 2) && row->output_count == 1 &&
           row->input_count + row->option_count < MAX_ARGUMENTS;
}

/* Sessions point into these, so they are made once and never freed. */
static OrtCustomOpDomain *domain;
static CustomOp *custom_ops;

static OrtStatus *add_op(const OrtApi *api, CustomOp *custom, const SamebitsOp *op,
                         bool is_float16) {
    *custom = (CustomOp){callbacks, op,
                         .type = is_float16 ? ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16
                                            : ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED};
    snprintf(custom->name, sizeof custom->name, "%s%s", samebits_op_row(op)->onnx,
             is_float16 ? "_float16" : "");
    return api->CustomOpDomain_Add(domain, &custom->base);
}

static OrtStatus *add_step(const OrtApi *api, CustomOp *custom, const ElementType *type) {
    *custom = (CustomOp){step_callbacks, .type = type->onnx};
    snprintf(custom->name, sizeof custom->name, "Step_%s", type->name);
    return api->CustomOpDomain_Add(domain, &custom->base);
}

static OrtStatus *make_domain(const OrtApi *api) {
    int32_t count = 1;
    while (samebits_op_at(count))
        count++;
    size_t most = 2 * (size_t)count + ELEMENT_TYPE_COUNT;
    if (!custom_ops && !(custom_ops = calloc(most, sizeof *custom_ops)))
        return api->CreateStatus(ORT_FAIL, "samebits: out of memory for the custom ops");
    OrtStatus *status = api->CreateCustomOpDomain("samebits", &domain);
    for (int32_t i = 0; !status && i < 2 * count; i++) {
        const SamebitsOp *op = samebits_op_at(i / 2);
        if (is_offered(samebits_op_row(op)))
            status = add_op(api, &custom_ops[i], op, i % 2);
    }
    for (int32_t i = 0; !status && i < ELEMENT_TYPE_COUNT; i++)
        status = add_step(api, &custom_ops[2 * count + i], &element_types[i]);
    if (status && domain) {
        api->ReleaseCustomOpDomain(domain);
        domain = NULL;
    }
    return status;
}

SAMEBITS_API OrtStatus *RegisterCustomOps(OrtSessionOptions *options, const OrtApiBase *base) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    const OrtApi *api = base->GetApi(API_VERSION);
    if (!api)
        return base->GetApi(1)->CreateStatus(
            ORT_FAIL, "samebits: this ONNX Runtime is too old; wanted 1.17 or later");
    pthread_mutex_lock(&lock);
    OrtStatus *status = domain ? NULL : make_domain(api);
    pthread_mutex_unlock(&lock);
    return status ? status : api->AddCustomOpDomain(options, domain);
}
