#include "rule.h"

#include "../row.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* ---- Reading a row ---- */

static bool is(const char *word, const char *wanted) { return strcmp(word, wanted) == 0; }

/* `words` has spaces between them. NULL allows any. */
static bool is_among(const char *word, const char *words) {
    while (words) {
        const size_t length = strcspn(words, " ");
        if (strlen(word) == length && strncmp(word, words, length) == 0)
            return true;
        if (words[length] == '\0')
            return false;
        words += length + 1;
    }
    return true;
}

static bool read_output_type(Rule *rule, const char *word) {
    const Encoding *input = &rule->input;
    DLDataType dtype = input->dtype;
    rule->may_round = is(word, "total") || is(word, "real");
    rule->may_wrap = is(word, "total") && !input->is_float && dtype.code != kDLBool;
    if (rule->may_round && input->is_float)
        dtype = input->size == 1 ? (DLDataType){kDLFloat, 32, 1} : dtype;
    else if (is(word, "total") && dtype.code == kDLUInt)
        dtype = (DLDataType){kDLUInt, 64, 1};
    else if (is(word, "total") || is(word, "int64"))
        dtype = (DLDataType){kDLInt, 64, 1};
    else if (is(word, "real"))
        dtype = (DLDataType){kDLFloat, 64, 1};
    else if (is(word, "bool"))
        dtype = (DLDataType){kDLBool, 8, 1};
    else if (!is(word, "input"))
        return false;
    return encoding_init(&rule->output, dtype);
}

static bool read_nan_rule(const char *word, NanRule *rule) {
    static const char *const words[] = {[NAN_PROPAGATES] = "propagate",
                                        [NAN_IS_SKIPPED] = "skip",
                                        [NAN_INDEX_WINS] = "first",
                                        [NAN_IS_TRUE] = "true",
                                        [NAN_IS_COUNTED] = "count"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        *rule = (NanRule)i;
        if (is(word, words[i]))
            return true;
    }
    return false;
}

/* A number, or "nan". */
static bool read_value(const char *word, const Encoding *output, Fallback *fallback) {
    char *end = NULL;
    *fallback = (Fallback){FALLBACK_VALUE, strtod(word, &end)};
    return end != word && *end == '\0' && (output->is_float || fabs(fallback->value) < 0x1p63);
}

static const char *read_special_slices(Rule *rule, const SamebitsRow *row) {
    if (is(row->empty, rule->is_elementwise ? "" : "error"))
        rule->empty.kind = FALLBACK_ERROR;
    else if (rule->is_elementwise || !read_value(row->empty, &rule->output, &rule->empty))
        return "empty";
    if (!rule->input.is_float)
        return NULL;

    if (!read_nan_rule(row->nan, &rule->nan) || !is_among(row->nan, rule->reference->nan))
        return "nan";
    if (is(row->all_nan, "first"))
        rule->all_nan.kind = FALLBACK_NAN_INDEX;
    else if (is(row->all_nan, "length"))
        rule->all_nan.kind = FALLBACK_LENGTH;
    else if (!read_value(row->all_nan, &rule->output, &rule->all_nan))
        return "all_nan";
    return NULL;
}

const char *rule_init(Rule *rule, const SamebitsRow *row, const Encoding *input) {
    static const Reference something_new = {0};
    const Reference *known = reference_find(row->computes);
    const Reference *reference = known ? known : &something_new;
    *rule = (Rule){.reference = reference,
                   .is_elementwise = row_is_elementwise(row),
                   .input = *input,
                   .zeros_are_equal = is(row->signed_zeros, "equal")};
    if (!samebits_op_find(row->computes))
        return "computes";
    if (!is_among(row->kind, "reduction elementwise") ||
        (known && rule->is_elementwise != (known->map != NULL)))
        return "kind";
    if (known ? row->input_count != known->input_count
              : row->input_count > (rule->is_elementwise ? RULE_MAX_INPUTS : 1))
        return "input_count";
    if (row->output_count > RULE_MAX_OUTPUTS)
        return "output_count";
    if (!is_among(row->ties, reference->ties))
        return "ties";
    if (!is_among(row->accuracy, reference->accuracy))
        return "accuracy";
    if (!is_among(row->signed_zeros, reference->signed_zeros))
        return "signed_zeros";
    if (!read_output_type(rule, row->output_type))
        return "output_type";
    return read_special_slices(rule, row);
}

/* ---- What it promises ---- */

Question rule_question(const Rule *rule, const Encoding *output) {
    return (Question){.input = &rule->input,
                      .output = output,
                      .zeros_are_equal = rule->zeros_are_equal,
                      .skips_nan = rule->nan == NAN_IS_SKIPPED};
}

static Answer nan_index(const Question *question, const Facts *facts) {
    return answer_of((uint64_t)(question->last ? facts->nans.last : facts->nans.first));
}

static Answer fall_back(Fallback fallback, const Question *question, const Facts *facts) {
    switch (fallback.kind) {
    case FALLBACK_NAN_INDEX:
        return nan_index(question, facts);
    case FALLBACK_LENGTH:
        return answer_of((uint64_t)facts->length);
    case FALLBACK_ERROR: /* not refused, so it is an index, and `where` has left nothing */
        return answer_of(UINT64_MAX);
    default:
        return answer_of(encoding_from_double(question->output, fallback.value));
    }
}

static Answer reduce_slice(const Rule *rule, const Question *question, const Facts *facts) {
    if (facts->nan_count == facts->length)
        return fall_back(facts->length == 0 ? rule->empty : rule->all_nan, question, facts);
    if (facts->nan_count > 0 && rule->nan == NAN_PROPAGATES)
        return answer_of(question->output->nan);
    if (facts->nan_count > 0 && rule->nan == NAN_INDEX_WINS)
        return nan_index(question, facts);
    return rule->reference->reduce ? rule->reference->reduce(question, facts) : no_answer;
}

Answer rule_reduce(const Rule *rule, const Question *question, const Facts *facts,
                   const uint64_t *terms, int term_count) {
    const Encoding *output = question->output;
    bool has_nan = facts->nan_count > 0;
    for (int i = 0; i < term_count; i++)
        has_nan |= encoding_is_nan(output, terms[i]);
    if (term_count == 0)
        return reduce_slice(rule, question, facts);
    if (has_nan && rule->input.is_float && rule->nan == NAN_PROPAGATES)
        return answer_of(output->nan);
    if (!rule->reference->combine || (facts->length == 0 && rule->may_round && output->is_float))
        return no_answer;

    const bool starts_with_term = facts->length == 0;
    Answer answer = starts_with_term ? answer_of(encoding_canonical(output, terms[0]))
                                     : reduce_slice(rule, question, facts);
    for (int i = starts_with_term; i < term_count && answer.is_known; i++)
        answer = rule->reference->combine(question, answer.bits, terms[i]);
    return answer;
}

Answer rule_map(const Rule *rule, const Question *question, const uint64_t *operands,
                int32_t count) {
    int32_t nan_count = 0;
    for (int32_t i = 0; i < count; i++)
        nan_count += encoding_is_nan(&rule->input, operands[i]);
    if (nan_count == count)
        return fall_back(rule->all_nan, question, &(Facts){.length = count});
    if (nan_count > 0 && rule->nan == NAN_PROPAGATES)
        return answer_of(question->output->nan);
    return rule->reference->map ? rule->reference->map(question, operands) : no_answer;
}
