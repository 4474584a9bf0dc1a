#include "promise.h"

#include "../row.h"
#include "kind.h"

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

static bool read_output_type(Promise *promise, const char *word) {
    const Encoding *input = &promise->input;
    DLDataType dtype = input->dtype;
    promise->may_round = is(word, "total") || is(word, "real");
    promise->may_wrap = is(word, "total") && !input->is_float && dtype.code != kDLBool;
    if (promise->may_round && input->is_float)
        dtype = input->size == 1 ? (DLDataType){kDLFloat, 32, 1} : dtype;
    else if (is(word, "total") && dtype.code == kDLUInt)
        dtype = (DLDataType){kDLUInt, 64, 1};
    else if (is(word, "total") || is(word, "int64"))
        dtype = (DLDataType){kDLInt, 64, 1};
    else if (is(word, "real"))
        dtype = (DLDataType){kDLFloat, 64, 1};
    else if (is(word, "bool"))
        dtype = (DLDataType){kDLBool, 8, 1};
    else if (!is(word, "input") && !is(word, "single"))
        return false;
    return encoding_init(&promise->output, dtype);
}

static bool read_nan_rule(const char *word, NanRule *rule) {
    static const char *const words[] = {
        [NAN_PROPAGATES] = "propagate", [NAN_IS_SKIPPED] = "skip",  [NAN_INDEX_WINS] = "first",
        [NAN_IS_TRUE] = "true",         [NAN_IS_COUNTED] = "count", [NAN_AS_IEEE] = "ieee"};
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

/* Without a reference, any word will do. */
static const Reference *words_of(const Promise *promise) {
    static const Reference something_new = {0};
    return promise->reference ? promise->reference : &something_new;
}

static const char *read_special_slices(Promise *promise, const SamebitsRow *row) {
    /* Under the other shape rules, an empty slice leaves no result to speak of. */
    const bool reduces = row_reduces(row) || row_multiplies(row);
    if (is(row->empty, reduces ? "error" : ""))
        promise->empty.kind = FALLBACK_ERROR;
    else if (!reduces || !read_value(row->empty, &promise->output, &promise->empty))
        return "empty";
    if (!promise->input.is_float)
        return NULL;

    if (!read_nan_rule(row->nan, &promise->nan) || !is_among(row->nan, words_of(promise)->nan))
        return "nan";
    if (is(row->all_nan, "first"))
        promise->all_nan.kind = FALLBACK_NAN_INDEX;
    else if (is(row->all_nan, "length"))
        promise->all_nan.kind = FALLBACK_LENGTH;
    else if (!read_value(row->all_nan, &promise->output, &promise->all_nan))
        return "all_nan";
    return NULL;
}

static const char *read_kind(const Promise *promise, const SamebitsRow *row) {
    const Kind *kind = promise->kind;
    const SamebitsRow *computed = samebits_op_row(samebits_op_find(row->computes));
    if (!computed)
        return "computes";
    if (!is(row->shape_rule, kind->shape_rule) || !is(computed->shape_rule, kind->shape_rule))
        return "kind";
    if (!promise->reference && !kind->check_words)
        return "computes";
    if (!is_among(row->cuts, kind->cuts))
        return "cuts";
    if (promise->reference ? row->input_count != promise->reference->input_count
                           : row->input_count > kind->most_inputs)
        return "input_count";
    for (int32_t i = 0; i < row->input_count; i++)
        if (!is(row->input_rules[i]->type_rule, kind->type_rule))
            return "input_rules";
    return NULL;
}

const char *promise_init(Promise *promise, const SamebitsRow *row, const Encoding *input) {
    const Kind *kind = kind_of(row);
    *promise = (Promise){.kind = kind,
                         .reference = kind->find_reference(row->computes),
                         .input = *input,
                         .zeros_are_equal = is(row->signed_zeros, "equal")};
    const Reference *reference = words_of(promise);
    const char *field = read_kind(promise, row);
    if (field)
        return field;
    if (row->output_count > PROMISE_MAX_OUTPUTS)
        return "output_count";
    if (!is_among(row->ties, reference->ties))
        return "ties";
    if (!is_among(row->accuracy, reference->accuracy))
        return "accuracy";
    if (!is_among(row->signed_zeros, reference->signed_zeros))
        return "signed_zeros";
    if (!is_among(row->output_type, kind->output_types) ||
        !read_output_type(promise, row->output_type))
        return "output_type";
    return read_special_slices(promise, row);
}

/* ---- What it promises ---- */

Question promise_question(const Promise *promise, const Encoding *output) {
    return (Question){.input = &promise->input,
                      .output = output,
                      .zeros_are_equal = promise->zeros_are_equal,
                      .skips_nan = promise->nan == NAN_IS_SKIPPED};
}

Answer promise_fall_back(Fallback fallback, const Question *question, int64_t length,
                         int64_t nan_index) {
    switch (fallback.kind) {
    case FALLBACK_NAN_INDEX:
        return answer_of((uint64_t)nan_index);
    case FALLBACK_LENGTH:
        return answer_of((uint64_t)length);
    case FALLBACK_ERROR: /* not refused, so it is an index, and `where` has left nothing */
        return answer_of(UINT64_MAX);
    default:
        return answer_of(encoding_from_double(question->output, fallback.value));
    }
}
