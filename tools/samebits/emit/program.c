#include "program.h"

#include "../dtype.h"
#include "../row.h"

#include <stdio.h>

/* An op takes its first parameter, then the greater or the lesser of that and each later one. */
typedef struct Recipe {
    const char *computes;
    const char *parameters[MAX_PARAMETERS];
    bool takes_greater[MAX_PARAMETERS - 1];
} Recipe;

static const Recipe recipes[] = {
    {"max", {"a", "b"}, {true}},
    {"min", {"a", "b"}, {false}},
    {"maximum", {"a", "b"}, {true}},
    {"minimum", {"a", "b"}, {false}},
    {"clip", {"x", "lo", "hi"}, {true, false}},
};

static bool is(const char *word, const char *wanted) { return strcmp(word, wanted) == 0; }

static const Recipe *find_recipe(const SamebitsRow *row) {
    for (size_t i = 0; i < sizeof recipes / sizeof *recipes; i++)
        if (is(row->computes, recipes[i].computes))
            return &recipes[i];
    return NULL;
}

bool program_exists(const SamebitsRow *row) {
    const char *identity = row->float_laws->identity;
    return row_is_understood(row) && find_recipe(row) &&
           (is(row->nan, "propagate") || is(row->nan, "skip")) &&
           (!row_reduces(row) || is(identity, "nan") || is(identity, "lowest") ||
            is(identity, "highest"));
}

static Term constant(uint64_t bits) { return (Term){.constant = bits}; }

static Term named(const char *stem, const char *suffix) {
    Term term = {0};
    (void)snprintf(term.name, sizeof term.name, "%.12s%s", stem, suffix);
    return term;
}

static Term apply(Function *function, Term result, Operator operation, Term left, Term right) {
    function->statements[function->statement_count++] =
        (Statement){result, operation, {left, right}};
    return result;
}

static Term choose(Function *function, Term result, Term truth, Term if_true, Term if_false) {
    function->statements[function->statement_count++] =
        (Statement){result, OPERATOR_CHOOSE, {truth, if_true, if_false}};
    return result;
}

static Term is_nan(Function *function, const Encoding *encoding, Term x) {
    const Term magnitude =
        apply(function, named(x.name, "_magnitude"), OPERATOR_AND, x, constant(encoding->sign - 1));
    return apply(function, named(x.name, "_is_nan"), OPERATOR_ABOVE, magnitude,
                 constant(encoding->highest));
}

/* Numbers are ordered as their bits are, unless one has its sign set: then in reverse. That puts
 * -0 below +0. The answer for equal bits may be either. */
static Term is_greater(Function *function, const Encoding *encoding, Term x, Term y) {
    const Term joined = apply(function, named(x.name, "_joined"), OPERATOR_OR, x, y);
    const Term reversed = apply(function, named(x.name, "_order_reversed"), OPERATOR_ABOVE, joined,
                                constant(encoding->sign - 1));
    const Term above = apply(function, named(x.name, "_bits_above"), OPERATOR_ABOVE, x, y);
    return apply(function, named(x.name, "_is_greater"), OPERATOR_DIFFER, above, reversed);
}

static Term extreme(Function *function, const Encoding *encoding, bool takes_greater,
                    bool skips_nan, Term x, Term y) {
    const char *stem = takes_greater ? "greater" : "lesser";
    const Term x_is_nan = is_nan(function, encoding, x);
    const Term y_is_nan = is_nan(function, encoding, y);
    const Term x_is_greater = is_greater(function, encoding, x, y);
    Term number = choose(function, named(stem, "_in_order"), x_is_greater, takes_greater ? x : y,
                         takes_greater ? y : x);
    if (skips_nan) {
        number = choose(function, named(stem, "_or_second"), x_is_nan, y, number);
        number = choose(function, named(stem, "_number"), y_is_nan, x, number);
    }
    const Term gives_nan = apply(function, named(stem, "_gives_nan"),
                                 skips_nan ? OPERATOR_BOTH : OPERATOR_EITHER, x_is_nan, y_is_nan);
    return choose(function, named(stem, ""), gives_nan, constant(encoding->nan), number);
}

static Function *add_function(Program *program, const SamebitsRow *row, const Encoding *encoding,
                              const char *suffix) {
    Function *function = &program->functions[program->function_count++];
    (void)snprintf(function->name, sizeof function->name, "samebits_%s_%s%s", row->name,
                   dtype_name(encoding->dtype), suffix);
    return function;
}

static uint64_t identity_bits(const char *identity, const Encoding *encoding) {
    if (is(identity, "nan"))
        return encoding->nan;
    return is(identity, "lowest") ? encoding->lowest : encoding->highest;
}

void program_init(Program *program, const SamebitsRow *row, const Encoding *encoding) {
    const Recipe *recipe = find_recipe(row);
    *program = (Program){0};
    Function *combine = add_function(program, row, encoding, "");
    for (int i = 0; i < MAX_PARAMETERS && recipe->parameters[i]; i++)
        combine->parameters[combine->parameter_count++] = named(recipe->parameters[i], "");
    combine->result = combine->parameters[0];
    for (int i = 1; i < combine->parameter_count; i++)
        combine->result = extreme(combine, encoding, recipe->takes_greater[i - 1],
                                  is(row->nan, "skip"), combine->result, combine->parameters[i]);
    if (row_reduces(row))
        add_function(program, row, encoding, "_identity")->result =
            constant(identity_bits(row->float_laws->identity, encoding));
}
