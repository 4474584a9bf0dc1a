#include "row_words.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

char *option_label(const SamebitsOption *option, char text[ROW_TEXT_SIZE]) {
    (void)snprintf(text, ROW_TEXT_SIZE, "%s%s%s", option->name, *option->default_value ? "=" : "",
                   option->default_value);
    return text;
}

void row_print_usage(const SamebitsRow *row) {
    printf("samebits run %s", row->name);
    for (int32_t i = 0; i < row->input_count; i++) {
        putchar(' ');
        for (const char *letter = row->inputs[i]; *letter; letter++)
            putchar(toupper((unsigned char)*letter));
        printf(".npy");
    }
    for (int32_t i = 0; i < row->option_count; i++)
        printf(" [--%s%s]", row->options[i]->name, option_placeholder(row->options[i]));
}

static const struct {
    const char *label;
    const char *word;
    const char *meaning;
} glossary[] = {
    {"Cuts", "kept", "may be cut along the output's axes"},
    {"Cuts", "states", "may be cut along any axis, through states"},
    {"NaN", "propagate", "propagates: one NaN makes the result NaN"},
    {"NaN", "skip", "skipped: the result is that of the other elements"},
    {"NaN", "first", "wins: the index of the first NaN (with --last, of the last)"},
    {"NaN", "true", "is true, since it is not zero"},
    {"NaN", "count", "is counted"},
    {"All NaN", "length", "the length of the slice"},
    {"NaN", "ieee", "propagates, unless every number in its place would give the same result"},
    {"All NaN", "nan", "NaN"},
    {"All NaN", "first", "the first index (with --last, the last)"},
    {"Empty slice", "nan", "NaN"},
    {"Empty slice", "error", "an error"},
    {"Signed zeros", "ordered", "-0 is less than +0"},
    {"Signed zeros", "equal", "-0 and +0 count as equal"},
    {"Signed zeros", "positive", "a result that is exactly zero is +0"},
    {"Signed zeros", "product", "the sign of a zero is the product of the signs"},
    {"Signed zeros", "kept", "a zero gives a zero of the same sign"},
    {"Signed zeros", "ieee", "as IEEE 754 has it, for the function or for each step"},
    {"Ties", "identical", "cannot matter: tied elements have the same bits"},
    {"Ties", "first", "the lowest index (with --last, the highest)"},
    {"Ties", "even", "halfway results round to even"},
    {"Accuracy", "rounded", "correctly rounded: the exact result, rounded once to nearest"},
    {"Accuracy", "2ulp", "the same bits everywhere, within 2 ulp of max(1, |result|, |max|)"},
    {"Accuracy", "steps", "each step is rounded to float32, and the last one to the output type"},
    {"Output type", "input", "the input's"},
    {"Output type", "single", "the input's; or by choice float16, bfloat16 or float32"},
    {"Output type", "total",
     "a float input's (float32 for float8); else int64 or uint64, wrapping; or by choice"},
    {"Output type", "real", "a float input's (float32 for float8); else float64; or by choice"},
};

/* A word that is not in the glossary, such as a number, stands for itself. */
static const char *explain(const char *label, const char *word) {
    for (size_t i = 0; i < sizeof glossary / sizeof *glossary; i++) {
        if (strcmp(glossary[i].label, label) == 0 && strcmp(glossary[i].word, word) == 0)
            return glossary[i].meaning;
    }
    return word;
}

static const char *explain_cuts(const SamebitsRow *row) {
    if (row_keeps_slices(row) && !row_has_states(row))
        return "the output has the input's shape; may be cut along the axes outside a slice";
    return explain("Cuts", row->cuts);
}

static const char *or_none(const char *text) { return *text ? text : "none"; }

/* Puts the word for a result of type bool into that type's terms. */
static const char *result_word(const SamebitsRow *row, const char *word) {
    if (strcmp(row->output_type, "bool") != 0)
        return word;
    return strcmp(word, "0") == 0 ? "false" : "true";
}

static const char *explain_laws(const SamebitsLaws *laws, char text[ROW_TEXT_SIZE]) {
    char identity[ROW_TEXT_SIZE], absorbing[ROW_TEXT_SIZE];
    (void)snprintf(identity, sizeof identity, "identity %s", laws->identity);
    (void)snprintf(absorbing, sizeof absorbing, "%s absorbs", laws->absorbing);
    Names names = {0};
    if (laws->commutative)
        names_add(&names, "commutative");
    if (laws->associative)
        names_add(&names, "associative");
    if (laws->idempotent)
        names_add(&names, "idempotent");
    if (*laws->identity)
        names_add(&names, identity);
    if (*laws->absorbing)
        names_add(&names, absorbing);
    return or_none(names_join(names, text));
}

/* Empty for an op of one input. */
static const char *explain_inputs(const SamebitsRow *row, char text[ROW_TEXT_SIZE]) {
    if (row->input_count == 1)
        return "";
    Names own = {0}, shared = {0};
    for (int32_t i = 0; i < row->input_count; i++)
        names_add(row_input_has_own_type(row, i) ? &own : &shared, row->inputs[i]);
    const char *own_words =
        row_multiplies(row)
            ? ": each of any input type; the last two axes multiply, and the others are broadcast"
            : ": each of any input type, and broadcast";
    char own_text[ROW_TEXT_SIZE], shared_text[ROW_TEXT_SIZE];
    (void)snprintf(text, ROW_TEXT_SIZE, "%.150s%s%s%.150s%s", names_join(shared, shared_text),
                   shared.count ? ": of one type, and broadcast; any but one may be a number" : "",
                   shared.count && own.count ? ". " : "", names_join(own, own_text),
                   own.count ? own_words : "");
    return text;
}

/* Empty for an op without bounds. */
static const char *explain_bounds(const SamebitsRow *row, char text[ROW_TEXT_SIZE]) {
    text[0] = '\0';
    for (int32_t i = 0; i < row->input_count; i++) {
        const bool is_lower = row_input_has_role(row, i, "lower_bound");
        const size_t used = strlen(text);
        if (is_lower || row_input_has_role(row, i, "upper_bound"))
            (void)snprintf(text + used, ROW_TEXT_SIZE - used, "%s%s is the %s", used ? ", " : "",
                           row->inputs[i], is_lower ? "lower" : "upper");
    }
    return text;
}

void row_visit_facts(const SamebitsOp *op, void (*visit)(const char *label, const char *text)) {
    const SamebitsRow *row = samebits_op_row(op);
    char sibling[ROW_TEXT_SIZE] = "";
    const SamebitsRow *other = samebits_op_row(samebits_op_find(row->sibling));
    if (other)
        (void)snprintf(sibling, sizeof sibling, "%s, where NaN %s%s", other->name,
                       strcmp(other->nan, "skip") == 0 ? "is " : "", explain("NaN", other->nan));
    char dtypes[ROW_TEXT_SIZE], float_laws[ROW_TEXT_SIZE], integer_laws[ROW_TEXT_SIZE];
    char inputs[ROW_TEXT_SIZE], bounds[ROW_TEXT_SIZE], shape[ROW_TEXT_SIZE];
    (void)snprintf(shape, sizeof shape, "%s; %s", row->shape_rule, explain_cuts(row));
    const char *const facts[][2] = {
        {"Operands", explain_inputs(row, inputs)},
        {"Bounds", explain_bounds(row, bounds)},
        {"Shape rule", shape},
        {"NaN", row->nan},
        {"All NaN", result_word(row, row->all_nan)},
        {"Empty slice", result_word(row, row->empty)},
        {"Signed zeros", row->signed_zeros},
        {"Ties", row->ties},
        {"Accuracy", row->accuracy},
        {"Float laws", explain_laws(row->float_laws, float_laws)},
        {"Integer laws", explain_laws(row->integer_laws, integer_laws)},
        {"Sibling", sibling},
        {"NumPy", or_none(row->numpy)},
        {"PyTorch", or_none(row->pytorch)},
        {"ONNX", or_none(row->onnx)},
        {"Input types", names_join(row_dtypes(op), dtypes)},
        {"Output type", row->output_type},
    };
    for (size_t i = 0; i < sizeof facts / sizeof *facts; i++) {
        if (*facts[i][1])
            visit(facts[i][0], explain(facts[i][0], facts[i][1]));
    }
}
