/* samebits_fold, a call on constants: the numbers become a small tensor, and the op's own kernel
 * runs on it. */
#include "runtime/arguments/constant.h"
#include "runtime/arguments/options.h"
#include "runtime/call.h"
#include "runtime/error.h"
#include "runtime/sized.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_ARGUMENTS = 32 };

static SamebitsValue tensor_value(const DLTensor *tensor) {
    return (SamebitsValue){.type = SAMEBITS_VALUE_TENSOR, .as.tensor = tensor};
}

static SamebitsStatus check_counts(const SamebitsOp *op, int32_t operand_count, int32_t count) {
    const SamebitsRow *row = op->row;
    if (op->kind->has_slices && operand_count % row->input_count != 0)
        return FAIL(SAMEBITS_ERROR_TYPE, row->name,
                    "got %d values to fold; wanted as many for each of the %d inputs, one input "
                    "after the other",
                    operand_count, row->input_count);
    if (!op->kind->has_slices && operand_count != row->input_count)
        return FAIL(SAMEBITS_ERROR_TYPE, row->name, "got %d values to fold; wanted %d",
                    operand_count, row->input_count);
    int64_t options = (int64_t)count - operand_count - row->output_count;
    if (operand_count < 0 || options < 0 ||
        options > smaller(row->option_count, MAX_ARGUMENTS - MAX_INPUTS - MAX_OUTPUTS))
        return FAIL(SAMEBITS_ERROR_TYPE, row->name,
                    "got %d arguments, %d of them operands; wanted the operands, up to %d options, "
                    "and None or a dtype for each of %d outputs",
                    count, operand_count, row->option_count, row->output_count);
    return SAMEBITS_OK;
}

/* `elements` has 8 bytes for each operand. */
static SamebitsStatus call_on_constants(const SamebitsOp *op, Dtype dtype,
                                        const SamebitsValue *arguments, int32_t operand_count,
                                        int32_t count, uint64_t *elements, SamebitsFolded *folded) {
    const SamebitsRow *row = op->row;
    for (int i = 0; i < operand_count; i++) {
        char name[32];
        (void)snprintf(name, sizeof name, "value %d", i + 1);
        TRY(constant_read(row->name, name, &arguments[i], dtype, &elements[i]));
    }
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): every row has an input
    int64_t length = operand_count / row->input_count, stride = 8 / dtype_format(dtype)->bytes;
    DLTensor inputs[MAX_INPUTS], outputs[MAX_OUTPUTS];
    SamebitsValue packed[MAX_ARGUMENTS];
    int32_t used = 0;
    for (; used < row->input_count; used++) {
        inputs[used] = (DLTensor){.data = elements + used * length,
                                  .device = {kDLCPU, 0},
                                  .ndim = op->kind->has_slices,
                                  .dtype = dtype_to_dlpack(dtype),
                                  .shape = &length,
                                  .strides = &stride};
        packed[used] = tensor_value(&inputs[used]);
    }
    for (int i = operand_count; i < count; i++) {
        if (arguments[i].type == SAMEBITS_VALUE_SLICING)
            return FAIL(SAMEBITS_ERROR_TYPE, row->name,
                        "got a slicing; to fold, wanted the values of one slice");
        packed[used++] = arguments[i];
    }
    SamebitsNeeds needs = {.size = sizeof needs};
    TRY(samebits_query(op, packed, used, &needs));
    if (needs.rank > 0 && needs.shape[0] != 1)
        return FAIL(SAMEBITS_ERROR_VALUE, row->name, "axis leaves %d results; to fold, wanted one",
                    (int)length);
    int accumulate = options_find(row, "accumulate");
    if (accumulate >= 0 && accumulate < count - operand_count - row->output_count &&
        arguments[operand_count + accumulate].type != SAMEBITS_VALUE_NONE &&
        arguments[operand_count + accumulate].as.integer)
        return FAIL(SAMEBITS_ERROR_VALUE, row->name,
                    "accumulate is set, but a fold has no old output; wanted initial instead");
    uint64_t bits[MAX_OUTPUTS] = {0};
    for (int i = 0; i < row->output_count; i++) {
        outputs[i] = (DLTensor){.data = &bits[i],
                                .device = {kDLCPU, 0},
                                .ndim = needs.rank,
                                .dtype = needs.dtype,
                                .shape = needs.shape};
        packed[used - row->output_count + i] = tensor_value(&outputs[i]);
    }
    TRY(samebits_call(op, NULL, packed, used, NULL));
    folded->dtype = needs.dtype;
    folded->bits[0] = bits[0];
    folded->bits[1] = bits[1];
    return SAMEBITS_OK;
}

SamebitsStatus samebits_fold(const SamebitsOp *op, DLDataType type, const SamebitsValue *arguments,
                             int32_t operand_count, int32_t count, SamebitsFolded *folded) {
    if (!op || !arguments)
        return FAIL(SAMEBITS_ERROR_VALUE, "samebits_fold",
                    "%s is a null pointer; wanted an op and its arguments",
                    op ? "arguments" : "op");
    const char *name = op->row->name;
    TRY(sized_check(name, "folded", folded, SIZED_FOLDED));
    Dtype dtype;
    TRY(dtype_read(name, "the fold", type, &dtype));
    TRY(check_counts(op, operand_count, count));
    uint64_t *elements = calloc((size_t)operand_count + 1, sizeof *elements);
    if (!elements)
        return FAIL(SAMEBITS_ERROR_MEMORY, name, "could not allocate %d values", operand_count);
    SamebitsStatus status =
        call_on_constants(op, dtype, arguments, operand_count, count, elements, folded);
    free(elements);
    return status;
}
