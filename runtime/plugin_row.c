#include "runtime/plugin_row.h"

#include "runtime/constant.h"
#include "runtime/error.h"
#include "runtime/options.h"
#include "runtime/sized.h"

#include <stdio.h>
#include <string.h>

#define REFUSE(...) FAIL(SAMEBITS_ERROR_VALUE, __VA_ARGS__)

/* Every reduction starts with the first two. */
static const Option *const known_options[] = {&option_axis,      &option_keepdims,   &option_where,
                                              &option_initial,   &option_accumulate, &option_last,
                                              &option_correction};
enum { OPTION_COUNT = 7, LEADING_OPTIONS = 2 };

/* Each op becomes a function of the Python package, and each input a parameter. */
static const char python_keywords[] =
    "and as assert async await break class continue def del elif else except finally for from "
    "global if import in is lambda nonlocal not or pass raise return try while with yield";
static const char package_names[] =
    "State audit describe devices distributed finish fold include_path jax library_path "
    "load_plugin merge onnx ops partial torch tvm";
static const char parameter_names[] =
    "a_max a_min accumulate axis correction ddof dtype initial keepdims last out where";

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
        return REFUSE(subject, "%s is a null pointer; wanted text", field);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        if (*at < ' ' || *at > '~')
            return REFUSE(subject, "%s has the byte %#x; wanted printable ASCII", field, *at);
    return SAMEBITS_OK;
}

static SamebitsStatus check_name(const char *subject, const char *field, const char *name,
                                 const char *taken) {
    TRY(text_check(subject, field, name));
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_");
    if (*name < 'a' || name[length] || length > MAX_NAME)
        return REFUSE(subject,
                      "%s is '%.*s'; wanted an identifier: a lower-case letter, then up to %d of "
                      "those, digits and underscores",
                      field, 2 * MAX_NAME, name, MAX_NAME - 1);
    if (is_among(name, python_keywords) || is_among(name, taken))
        return REFUSE(subject, "%s is '%s', which is taken in Python; wanted another name", field,
                      name);
    return SAMEBITS_OK;
}

/* What a field may hold besides its words. */
enum { OR_EMPTY = 1, OR_NUMBER = 2 };

static SamebitsStatus check_word(const SamebitsRow *row, const char *field, const char *word,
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
    return REFUSE(row->name, "%s is '%.*s'; wanted one of: %s%s%s", field, MAX_NAME, word, words,
                  others & OR_NUMBER ? ", or a number" : "", others & OR_EMPTY ? ", or ''" : "");
}

static SamebitsStatus check_words(const SamebitsRow *row) {
    TRY(check_word(row, "kind", row->kind, "reduction elementwise", 0));
    TRY(check_word(row, "nan", row->nan, "propagate skip first true count", OR_EMPTY));
    TRY(check_word(row, "all_nan", row->all_nan, "nan first length", OR_EMPTY | OR_NUMBER));
    TRY(check_word(row, "signed_zeros", row->signed_zeros, "ordered equal positive product",
                   OR_EMPTY));
    TRY(check_word(row, "ties", row->ties, "identical first even", OR_EMPTY));
    TRY(check_word(row, "accuracy", row->accuracy, "exact rounded 2ulp", 0));
    TRY(check_word(row, "output_type", row->output_type, "input int64 bool total real", 0));
    if (is(row->kind, "reduction"))
        return check_word(row, "empty", row->empty, "error nan", OR_NUMBER);
    if (!row->empty || *row->empty)
        return REFUSE(row->name, "empty is not ''; wanted that, as an elementwise op has no slice");
    return SAMEBITS_OK;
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
    TRY(check_word(row, "a law's identity", laws->identity, words, OR_EMPTY | OR_NUMBER));
    TRY(check_word(row, "a law's absorbing", laws->absorbing, words, OR_EMPTY | OR_NUMBER));
    bool has_law = laws->commutative || laws->associative || laws->idempotent || *laws->identity ||
                   *laws->absorbing;
    if (has_law && is(row->kind, "elementwise") && row->input_count != 2)
        return REFUSE(row->name, "%s has a law; wanted none, as laws are about two inputs", field);
    return SAMEBITS_OK;
}

static SamebitsStatus check_count(const SamebitsRow *row, const char *field, int count, int least,
                                  int most) {
    if (count >= least && count <= most)
        return SAMEBITS_OK;
    error_set(row->name, "%s is %d; for the kind %s, wanted %d", field, count, row->kind, least);
    if (most > least)
        error_append(" to %d", most);
    return SAMEBITS_ERROR_VALUE;
}

static SamebitsStatus check_counts(const SamebitsRow *row) {
    bool reduces = is(row->kind, "reduction");
    TRY(check_count(row, "input_count", row->input_count, 1, reduces ? 1 : MAX_INPUTS));
    TRY(check_count(row, "option_count", row->option_count, reduces ? LEADING_OPTIONS : 0,
                    reduces ? OPTION_COUNT : 0));
    return check_count(row, "output_count", row->output_count, 1, MAX_OUTPUTS);
}

static SamebitsStatus check_inputs(const SamebitsRow *row) {
    if (!row->inputs)
        return REFUSE(row->name, "inputs is a null pointer; wanted their names");
    for (int i = 0; i < row->input_count; i++) {
        const char *name = row->inputs[i];
        TRY(check_name(row->name, "an input", name, parameter_names));
        for (int earlier = 0; earlier < i; earlier++)
            if (is(name, row->inputs[earlier]))
                return REFUSE(row->name, "the input '%s' is repeated; wanted each once", name);
        /* Python lets a caller leave these two out, as for clip. */
        if (is_among(name, "min max") ? i == 0 : i > 0 && is_among(row->inputs[i - 1], "min max"))
            return REFUSE(row->name,
                          "an input named min or max is a bound; wanted it after others");
    }
    return SAMEBITS_OK;
}

/* Puts the library's own options in `found`. */
static SamebitsStatus find_options(const SamebitsRow *row, const SamebitsOption **found) {
    bool has_where = false, has_initial = false;
    for (int i = 0; i < row->option_count; i++) {
        const SamebitsOption *given = row->options ? row->options[i] : NULL;
        char name[32];
        (void)snprintf(name, sizeof name, "option %d", i);
        TRY(sized_check(row->name, name, given, SIZED_OPTION));
        TRY(check_word(row, "an option's name", given->name,
                       i < LEADING_OPTIONS ? known_options[i]->declared.name
                                           : "where initial accumulate last correction",
                       0));
        for (int known = 0; known < OPTION_COUNT; known++)
            if (is(given->name, known_options[known]->declared.name))
                found[i] = &known_options[known]->declared;
        if (!found[i] || given->kind != found[i]->kind)
            return REFUSE(row->name, "the option %s has the kind %d; wanted that of the table's",
                          given->name, (int)given->kind);
        for (int earlier = 0; earlier < i; earlier++)
            if (found[earlier] == found[i])
                return REFUSE(row->name, "the option %s is repeated; wanted each once",
                              given->name);
        has_where |= found[i] == &option_where.declared;
        has_initial |= found[i] == &option_initial.declared;
    }
    if (has_where && !has_initial && is(row->empty, "error") && !is(row->output_type, "int64"))
        return REFUSE(row->name, "where can leave a slice empty, which is an error; wanted the "
                                 "option initial too, or an index as output");
    return SAMEBITS_OK;
}

static const SamebitsLaws *copy_laws(Arena *arena, const SamebitsLaws *given) {
    SamebitsLaws laws;
    sized_copy(&laws, sizeof laws, given);
    laws.identity = arena_copy_text(arena, laws.identity);
    laws.absorbing = arena_copy_text(arena, laws.absorbing);
    return arena_copy(arena, &laws, sizeof laws);
}

SamebitsStatus row_adopt(const SamebitsRow *given, Arena *arena, const SamebitsRow **copy) {
    TRY(sized_check("add_op", "row", given, SIZED_ROW));
    SamebitsRow row;
    sized_copy(&row, sizeof row, given);
    const SamebitsOption *options[OPTION_COUNT] = {0};
    TRY(check_name("add_op", "name", row.name, package_names));
    TRY(check_free_text(&row));
    TRY(check_words(&row));
    TRY(check_counts(&row));
    TRY(check_inputs(&row));
    TRY(find_options(&row, options));
    TRY(check_laws(&row, "float_laws", row.float_laws));
    TRY(check_laws(&row, "integer_laws", row.integer_laws));

    const char **const texts[] = {&row.name,    &row.summary,  &row.computes,     &row.nan,
                                  &row.all_nan, &row.empty,    &row.signed_zeros, &row.ties,
                                  &row.kind,    &row.accuracy, &row.output_type,  &row.sibling,
                                  &row.numpy,   &row.pytorch,  &row.onnx,         NULL};
    for (int i = 0; texts[i]; i++)
        *texts[i] = arena_copy_text(arena, *texts[i]);
    const char *inputs[MAX_INPUTS] = {0};
    for (int i = 0; i < row.input_count; i++)
        inputs[i] = arena_copy_text(arena, row.inputs[i]);
    row.inputs = arena_copy(arena, inputs, sizeof inputs);
    row.options = arena_copy(arena, options, sizeof options);
    row.float_laws = copy_laws(arena, row.float_laws);
    row.integer_laws = copy_laws(arena, row.integer_laws);
    *copy = arena_copy(arena, &row, sizeof row);
    return arena->has_failed ? FAIL(SAMEBITS_ERROR_MEMORY, given->name, "could not copy the row")
                             : SAMEBITS_OK;
}

SamebitsStatus row_check_references(const SamebitsRow *row, Registry *draft) {
    if (!draft_find_op(draft, row->computes))
        return REFUSE(row->name, "computes is '%s'; wanted the name of this op or another",
                      row->computes);
    if (*row->sibling && !draft_find_op(draft, row->sibling))
        return REFUSE(row->name, "sibling is '%s'; wanted the name of an op, or ''", row->sibling);
    return SAMEBITS_OK;
}
