/* Each op as a TVM FFI packed function: (inputs, options, outputs) gives None, and
 * (inputs, options) gives new outputs. */
#include "exports.h"

#include "arguments.h"
#include "host.h"
#include "outputs.h"
#include "slicings.h"

#include <string.h>

/* The GPU of the first input that is on one, or else the CPU. */
static DLDevice device_of(const SamebitsRow *row, const Arguments *arguments) {
    for (int32_t i = 0; i < row->input_count; i++) {
        const SamebitsValue *input = &arguments->values[i];
        if (input->type != SAMEBITS_VALUE_TENSOR || !input->as.tensor)
            continue;
        DLDevice device = input->as.tensor->device;
        if (device.device_type == kDLCUDA || device.device_type == kDLCUDAManaged)
            return (DLDevice){kDLCUDA, device.device_id};
    }
    return (DLDevice){kDLCPU, 0};
}

static int run(const SamebitsOp *op, const Arguments *arguments) {
    const SamebitsRow *row = samebits_op_row(op);
    DLDevice device = device_of(row, arguments);
    SamebitsContext context = {.size = sizeof context};
    if (device.device_type == kDLCUDA)
        context.stream = tvm_host()->stream(kDLCUDA, device.device_id);
    int32_t count = row->input_count + arguments->option_count + row->output_count;
    SamebitsStatus status = samebits_call(op, &context, arguments->values, count, NULL);
    return status == SAMEBITS_OK ? 0 : tvm_raise_refusal(status);
}

/* A new output has no old value to take as a term. */
static int refuse_accumulate(const SamebitsRow *row, const Arguments *arguments) {
    for (int32_t i = 0; i < arguments->option_count; i++) {
        const SamebitsValue *value = &arguments->values[row->input_count + i];
        if (strcmp(row->options[i]->name, "accumulate") == 0 &&
            value->type != SAMEBITS_VALUE_NONE && value->as.integer)
            return tvm_raise(
                "ValueError",
                "%s: accumulate was given without out; wanted out as the last argument", row->name);
    }
    return 0;
}

static int run_into_new_outputs(const SamebitsOp *op, Arguments *arguments, TvmValue *result) {
    const SamebitsRow *row = samebits_op_row(op);
    int32_t first = row->input_count + arguments->option_count;
    SamebitsNeeds needs = {.size = sizeof needs};
    SamebitsStatus status =
        samebits_query(op, arguments->values, first + row->output_count, &needs);
    if (status != SAMEBITS_OK)
        return tvm_raise_refusal(status);

    TvmValue outputs[MAX_ARGUMENTS] = {0};
    int32_t made = 0;
    int failed = refuse_accumulate(row, arguments);
    while (!failed && made < row->output_count) {
        failed = output_allocate(row->name, &needs, device_of(row, arguments), &outputs[made]);
        if (!failed) {
            arguments->values[first + made] = (SamebitsValue){
                .type = SAMEBITS_VALUE_TENSOR, .as.tensor = &outputs[made].as.object->as.tensor};
            made++;
        }
    }
    if (!failed)
        failed = run(op, arguments);
    if (!failed && made == 1) {
        *result = outputs[0];
        return 0;
    }
    if (!failed)
        failed = outputs_pack(row->name, outputs, made, result);
    for (int32_t i = 0; i < made; i++)
        tvm_host()->release(outputs[i].as.object);
    return failed;
}

static int run_or_allocate(const SamebitsOp *op, Arguments *arguments, TvmValue *result) {
    const SamebitsRow *row = samebits_op_row(op);
    int32_t last = row->input_count + arguments->option_count + row->output_count - 1;
    if (arguments->values[last].type == SAMEBITS_VALUE_TENSOR)
        return run(op, arguments);
    return run_into_new_outputs(op, arguments, result);
}

int tvm_call(const char *name, const TvmValue *given, int32_t count, TvmValue *result) {
    if (!tvm_host())
        return TVM_RAISED; /* There is nobody to tell why. */
    const SamebitsOp *op = samebits_op_find(name);
    if (!op)
        return tvm_raise_refusal(SAMEBITS_ERROR_NOT_FOUND);
    Arguments arguments;
    if (arguments_read(op, given, count, &arguments))
        return TVM_RAISED;
    return run_or_allocate(op, &arguments, result);
}

int tvm_call_sliced(SamebitsSlicingKind kind, const TvmValue *given, int32_t count,
                    TvmValue *result) {
    if (!tvm_host())
        return TVM_RAISED;
    const SamebitsOp *op = NULL;
    SamebitsSlicing slicing = {.size = sizeof slicing, .kind = (int32_t)kind};
    Arguments arguments;
    if (slicing_arguments_read(given, count, &op, &slicing, &arguments))
        return TVM_RAISED;
    return run_or_allocate(op, &arguments, result);
}
