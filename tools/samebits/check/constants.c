#include "constants.h"

#include "judge.h"
#include "kind.h"

#include <stdlib.h>

SamebitsStatus constants_evaluate(const SamebitsOp *op, DLDataType dtype,
                                  const SamebitsValue *values, int32_t count,
                                  SamebitsFolded *folded) {
    SamebitsValue arguments[CONSTANTS_MAX + PROMISE_MAX_OUTPUTS] = {0};
    memcpy(arguments, values, (size_t)count * sizeof *values);
    *folded = (SamebitsFolded){.size = sizeof *folded};
    return samebits_fold(op, dtype, arguments, count, count + samebits_op_row(op)->output_count,
                         folded);
}

static bool evaluate_result(const Trial *trial, int64_t index, unsigned char *output, FILE *why) {
    const Encoding *type = &trial->promise->input;
    const Kind *kind = trial->promise->kind;
    const int32_t count = (int32_t)kind->operand_count(trial);
    SamebitsValue values[CONSTANTS_MAX];
    char texts[CONSTANTS_MAX][NUMBER_TEXT_SIZE];
    for (int32_t i = 0; i < count; i++)
        values[i] = number_value(type, kind->operand(trial, index, i).bits, texts[i]);

    SamebitsFolded folded;
    if (!judge_status(
            trial, constants_evaluate(trial->call.op, type->dtype, values, count, &folded), why) ||
        !judge_type(trial, folded.dtype, why))
        return false;
    for (int32_t i = 0; i < trial->call.row->output_count; i++)
        encoding_store(&trial->output_type,
                       output + trial->places[(i * trial->output_length) + index], folded.bits[i]);
    return true;
}

bool check_on_constants(const Trial *trial, FILE *why) {
    unsigned char *output =
        memcpy(check_allocate(1, trial->output_bytes), trial->before, trial->output_bytes);
    bool passed = true;
    for (int64_t index = 0; index < trial->output_length && passed; index++)
        passed = evaluate_result(trial, index, output, why);
    passed = passed && judge_output(trial, output, why);
    free(output);
    return passed;
}
