#include "fold.h"

#include "judge.h"

#include <stdlib.h>

SamebitsStatus fold_values(const SamebitsOp *op, DLDataType dtype, const SamebitsValue *values,
                           int32_t count, SamebitsFolded *folded) {
    SamebitsValue arguments[FOLD_MAX_VALUES + RULE_MAX_OUTPUTS] = {0};
    memcpy(arguments, values, (size_t)count * sizeof *values);
    *folded = (SamebitsFolded){.size = sizeof *folded};
    return samebits_fold(op, dtype, arguments, count, count + samebits_op_row(op)->output_count,
                         folded);
}

static bool fold_result(const Trial *trial, int64_t index, unsigned char *output, FILE *why) {
    const Encoding *type = &trial->rule->input;
    const int32_t count = (int32_t)trial_operand_count(trial);
    SamebitsValue values[RULE_MAX_INPUTS];
    char texts[RULE_MAX_INPUTS][NUMBER_TEXT_SIZE];
    for (int32_t i = 0; i < count; i++)
        values[i] = number_value(type, trial_operand(trial, index, i), texts[i]);

    SamebitsFolded folded;
    if (!judge_status(trial, fold_values(trial->call.op, type->dtype, values, count, &folded),
                      why) ||
        !judge_type(trial, folded.dtype, why))
        return false;
    for (int32_t i = 0; i < trial->call.row->output_count; i++)
        encoding_store(&trial->output_type,
                       output + trial->places[(i * trial->output_length) + index], folded.bits[i]);
    return true;
}

bool check_by_folding(const Trial *trial, FILE *why) {
    unsigned char *output =
        memcpy(check_allocate(1, trial->output_bytes), trial->before, trial->output_bytes);
    bool passed = true;
    for (int64_t index = 0; index < trial->output_length && passed; index++)
        passed = fold_result(trial, index, output, why);
    passed = passed && judge_output(trial, output, why);
    free(output);
    return passed;
}
