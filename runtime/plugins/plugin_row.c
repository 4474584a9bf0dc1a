#include "runtime/plugins/plugin_row.h"

#include "runtime/arguments/constant.h"
#include "runtime/arguments/options.h"
#include "runtime/error.h"
#include "runtime/sized.h"

#include <string.h>

static bool is(const char *word, const char *wanted) { return strcmp(word, wanted) == 0; }

/* `words` has a space between each two. */
static bool is_among(const char *word, const char *words) {
    for (size_t length; *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if (strlen(word) == length && strncmp(word, words, length) == 0)
            return true;
    }
    return false;
}

SamebitsStatus text_check(const char *subject, const char *field, const char *text) {
    if (!text)
        return REFUSE_ROW(subject, "%s is a null pointer; wanted text", field);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        if (*at < ' ' || *at > '~')
            return REFUSE_ROW(subject, "%s has the byte %#x; wanted printable ASCII", field, *at);
    return SAMEBITS_OK;
}

static SamebitsStatus check_name(const char *subject, const char *field, const char *name) {
    TRY(text_check(subject, field, name));
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_");
    if (*name < 'a' || name[length] || length > MAX_NAME)
        return REFUSE_ROW(
            subject,
            "%s is '%.*s'; wanted an identifier: a lower-case letter, then up to %d of "
            "those, digits and underscores",
            field, 2 * MAX_NAME, name, MAX_NAME - 1);
    return SAMEBITS_OK;
}

SamebitsStatus row_check_word(const SamebitsRow *row, const char *field, const char *word,
                              const char *words, int others) {
    TRY(text_check(row->name, field, word));
    if (is_among(word, words) || (others & OR_EMPTY && !*word))
        return SAMEBITS_OK;
    const SamebitsValue value = {.type = SAMEBITS_VALUE_TEXT, .as.text = word};
    uint64_t bits;
    if (others & OR_NUMBER && !is_among(word, "true false")) {
        SamebitsStatus status = constant_read(row->name, field, &value, DTYPE_FLOAT64, &bits);
        if (status != SAMEBITS_ERROR_VALUE)
            return status;
    }
    return REFUSE_ROW(row->name, "%s is '%.*s'; wanted one of: %s%s%s", field, MAX_NAME, word,
                      words, others & OR_NUMBER ? ", or a number" : "",
                      others & OR_EMPTY ? ", or ''" : "");
}

static SamebitsStatus check_words(const SamebitsRow *row) {
    TRY(row_check_word(row, "nan", row->nan, "propagate skip first true count", OR_EMPTY));
    TRY(row_check_word(row, "all_nan", row->all_nan, "nan first length", OR_EMPTY | OR_NUMBER));
    TRY(row_check_word(row, "signed_zeros", row->signed_zeros, "ordered equal positive product",
                       OR_EMPTY));
    TRY(row_check_word(row, "ties", row->ties, "identical first even", OR_EMPTY));
    TRY(row_check_word(row, "accuracy", row->accuracy, "exact rounded 2ulp", 0));
    return row_check_word(row, "output_type", row->output_type, "input int64 bool total real", 0);
}

static SamebitsStatus check_free_text(const SamebitsRow *row) {
    TRY(text_check(row->name, "summary", row->summary));
    TRY(text_check(row->name, "computes", row->computes));
    TRY(text_check(row->name, "sibling", row->sibling));
    TRY(text_check(row->name, "numpy", row->numpy));
    TRY(text_check(row->name, "pytorch", row->pytorch));
    return text_check(row->name, "onnx", row->onnx);
}

static SamebitsStatus check_laws(const SamebitsRow *row, const char *field,
                                 const SamebitsLaws *laws) {
    TRY(sized_check(row->name, field, laws, SIZED_LAWS));
    const char *words = "nan lowest highest";
    TRY(row_check_word(row, "a law's identity", laws->identity, words, OR_EMPTY | OR_NUMBER));
    return row_check_word(row, "a law's absorbing", laws->absorbing, words, OR_EMPTY | OR_NUMBER);
}

SamebitsStatus row_check_count(const SamebitsRow *row, const char *field, int count, int least,
                               int most) {
    if (count >= least && count <= most)
        return SAMEBITS_OK;
    error_set(row->name, "%s is %d; for the kind %s, wanted %d", field, count, row->kind, least);
    if (most > least)
        error_append(" to %d", most);
    return SAMEBITS_ERROR_VALUE;
}

static SamebitsStatus find_kind(const SamebitsRow *row, const Kind **found) {
    TRY(text_check(row->name, "kind", row->kind));
    for (int i = 0; (*found = registry_kind_at(i)); i++)
        if ((*found)->adopt_row && is(row->kind, (*found)->name))
            return SAMEBITS_OK;
    error_set(row->name, "kind is '%.*s'; wanted one of:", MAX_NAME, row->kind);
    for (int i = 0; registry_kind_at(i); i++)
        if (registry_kind_at(i)->adopt_row)
            error_append(" %s", registry_kind_at(i)->name);
    return SAMEBITS_ERROR_VALUE;
}

static SamebitsStatus check_inputs(const SamebitsRow *row) {
    TRY(row_check_count(row, "input_count", row->input_count, 1, MAX_INPUTS));
    if (!row->inputs)
        return REFUSE_ROW(row->name, "inputs is a null pointer; wanted their names");
    for (int i = 0; i < row->input_count; i++) {
        TRY(check_name(row->name, "an input", row->inputs[i]));
        for (int earlier = 0; earlier < i; earlier++)
            if (is(row->inputs[i], row->inputs[earlier]))
                return REFUSE_ROW(row->name, "the input '%s' is repeated; wanted each once",
                                  row->inputs[i]);
    }
    return SAMEBITS_OK;
}

/* Messages and bindings tell a call's arguments apart by name. */
static SamebitsStatus require_distinct_arguments(const SamebitsRow *row) {
    for (int i = 0; i < row->input_count; i++)
        if (is_among(row->inputs[i], "dtype out") || options_find(row, row->inputs[i]) >= 0)
            return REFUSE_ROW(
                row->name,
                "an input is '%s', which is taken by another argument; wanted another name",
                row->inputs[i]);
    return SAMEBITS_OK;
}

static const SamebitsLaws *copy_laws(Arena *arena, const SamebitsLaws *given) {
    SamebitsLaws laws;
    sized_copy(&laws, sizeof laws, given);
    laws.identity = arena_copy_text(arena, laws.identity);
    laws.absorbing = arena_copy_text(arena, laws.absorbing);
    return arena_copy(arena, &laws, sizeof laws);
}

static SamebitsStatus check_draft(RowDraft *draft, const Kind **kind) {
    SamebitsRow *row = &draft->row;
    TRY(check_name("add_op", "name", row->name));
    TRY(check_free_text(row));
    TRY(find_kind(row, kind));
    TRY(check_words(row));
    TRY(check_inputs(row));
    TRY(row_check_count(row, "output_count", row->output_count, 1, MAX_OUTPUTS));
    TRY(check_laws(row, "float_laws", row->float_laws));
    TRY(check_laws(row, "integer_laws", row->integer_laws));
    TRY((*kind)->adopt_row(draft));
    row->options = draft->options;
    row->cuts = "kept"; /* a plugin's op has no states */
    return require_distinct_arguments(row);
}

SamebitsStatus row_adopt(const SamebitsRow *given, Arena *arena, const SamebitsRow **copy,
                         const Kind **kind) {
    TRY(sized_check("add_op", "row", given, SIZED_ROW));
    RowDraft draft = {0};
    sized_copy(&draft.row, sizeof draft.row, given);
    TRY(check_draft(&draft, kind));

    SamebitsRow row = draft.row;
    const char **const texts[] = {&row.name,    &row.summary,  &row.computes,     &row.nan,
                                  &row.all_nan, &row.empty,    &row.signed_zeros, &row.ties,
                                  &row.kind,    &row.accuracy, &row.output_type,  &row.sibling,
                                  &row.numpy,   &row.pytorch,  &row.onnx,         NULL};
    for (int i = 0; texts[i]; i++)
        *texts[i] = arena_copy_text(arena, *texts[i]);
    const char *inputs[MAX_INPUTS] = {0};
    const SamebitsInput *input_rules[MAX_INPUTS] = {0};
    for (int i = 0; i < row.input_count; i++) {
        draft.inputs[i].size = sizeof(SamebitsInput);
        draft.inputs[i].name = inputs[i] = arena_copy_text(arena, row.inputs[i]);
        input_rules[i] = arena_copy(arena, &draft.inputs[i], sizeof(SamebitsInput));
    }
    row.input_rules = arena_copy(arena, input_rules, sizeof input_rules);
    row.inputs = arena_copy(arena, inputs, sizeof inputs);
    row.options = arena_copy(arena, draft.options, sizeof draft.options);
    row.float_laws = copy_laws(arena, row.float_laws);
    row.integer_laws = copy_laws(arena, row.integer_laws);
    *copy = arena_copy(arena, &row, sizeof row);
    return arena->has_failed ? FAIL(SAMEBITS_ERROR_MEMORY, given->name, "could not copy the row")
                             : SAMEBITS_OK;
}

SamebitsStatus row_check_references(const SamebitsRow *row, Registry *draft) {
    if (!draft_find_op(draft, row->computes))
        return REFUSE_ROW(row->name, "computes is '%s'; wanted the name of this op or another",
                          row->computes);
    if (*row->sibling && !draft_find_op(draft, row->sibling))
        return REFUSE_ROW(row->name, "sibling is '%s'; wanted the name of an op, or ''",
                          row->sibling);
    return SAMEBITS_OK;
}
