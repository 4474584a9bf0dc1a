/* Gives calls with a slicing the fault that MUTATION names. It is the same on every back end, so
 * only the plain op can show it, unless the name starts with "threads". */
#include "mutant.h"

#include <samebits/slicing.h>

enum { MAX_ARGUMENTS = 16, AXIS = 1 };

static void misread(SamebitsSlicing *slicing, DLTensor *labels) {
    if (mutation_is("longer_window") && slicing->window > 0 && slicing->window < INT64_MAX)
        slicing->window++;
    if (mutation_is("window_of_16_bits") && slicing->window > INT16_MAX)
        slicing->window = INT16_MAX;
    if (mutation_is("ignore_reverse"))
        slicing->reverse = 0;
    if (mutation_is("ignore_start"))
        slicing->start = NULL;
    if (mutation_is("ignore_offset"))
        slicing->offset = 0;
    if (mutation_is("lower_min_count") && slicing->min_count > 1)
        slicing->min_count--;
    if (!slicing->labels)
        return;
    *labels = *slicing->labels;
    slicing->labels = labels;
    if (mutation_is("unsigned_labels"))
        labels->dtype.code = kDLUInt;
}

static void break_output(const DLTensor *output, const SamebitsContext *context) {
    if (output->ndim != 1 || (output->strides && output->strides[0] != 1))
        return;
    unsigned char *first = (unsigned char *)output->data + output->byte_offset;
    const int64_t bytes = output->dtype.bits / 8;
    if (mutation_is("overrun"))
        first[output->shape[0] * bytes] = 0;
    if (mutation_is("threads_spoil_one") && context && context->threads > 1 &&
        output->shape[0] > 100000)
        first[99999 * bytes] ^= 1;
}

SamebitsStatus samebits_call(const SamebitsOp *op, const SamebitsContext *context,
                             const SamebitsValue *arguments, int32_t count, SamebitsValue *result) {
    if (arguments[AXIS].type != SAMEBITS_VALUE_SLICING)
        return REAL(samebits_call)(op, context, arguments, count, result);
    SamebitsValue changed[MAX_ARGUMENTS];
    SamebitsSlicing slicing = *arguments[AXIS].as.slicing;
    DLTensor labels;
    memcpy(changed, arguments, (size_t)count * sizeof *changed);
    changed[AXIS].as.slicing = &slicing;
    misread(&slicing, &labels);
    const SamebitsStatus status = REAL(samebits_call)(op, context, changed, count, result);
    break_output(arguments[count - 1].as.tensor, context);
    return status;
}
