/* What a plugin's reduction must look like. */
#include "ops/reduction/kind.h"

#include "ops/reduction/options.h"
#include "runtime/plugins/plugin_row.h"
#include "runtime/sized.h"

#include <stdio.h>

/* Every reduction starts with the first two. */
static const Option *const known_options[] = {&option_axis,      &option_keepdims,   &option_where,
                                              &option_initial,   &option_accumulate, &option_last,
                                              &option_correction};
enum { OPTION_COUNT = 7, LEADING_OPTIONS = 2 };

static bool is(const char *word, const char *wanted) { return strcmp(word, wanted) == 0; }

/* Puts the library's own options in `found`. */
static SamebitsStatus find_options(const SamebitsRow *row, const SamebitsOption **found) {
    bool has_where = false, has_initial = false;
    for (int i = 0; i < row->option_count; i++) {
        const SamebitsOption *given = row->options ? row->options[i] : NULL;
        char name[32];
        (void)snprintf(name, sizeof name, "option %d", i);
        TRY(sized_check(row->name, name, given, SIZED_OPTION));
        TRY(row_check_word(row, "an option's name", given->name,
                           i < LEADING_OPTIONS ? known_options[i]->declared.name
                                               : "where initial accumulate last correction",
                           0));
        for (int known = 0; known < OPTION_COUNT; known++)
            if (is(given->name, known_options[known]->declared.name))
                found[i] = &known_options[known]->declared;
        if (!found[i] || given->kind != found[i]->kind)
            return REFUSE_ROW(row->name,
                              "the option %s has the kind %d; wanted that of the table's",
                              given->name, (int)given->kind);
        for (int earlier = 0; earlier < i; earlier++)
            if (found[earlier] == found[i])
                return REFUSE_ROW(row->name, "the option %s is repeated; wanted each once",
                                  given->name);
        has_where |= found[i] == &option_where.declared;
        has_initial |= found[i] == &option_initial.declared;
    }
    if (has_where && !has_initial && is(row->empty, "error") && !is(row->output_type, "int64"))
        return REFUSE_ROW(row->name, "where can leave a slice empty, which is an error; wanted the "
                                     "option initial too, or an index as output");
    return SAMEBITS_OK;
}

SamebitsStatus reduction_adopt_row(RowDraft *draft) {
    SamebitsRow *row = &draft->row;
    TRY(row_check_word(row, "empty", row->empty, "error nan", OR_NUMBER));
    TRY(row_check_count(row, "input_count", row->input_count, 1, 1));
    TRY(row_check_count(row, "option_count", row->option_count, LEADING_OPTIONS, OPTION_COUNT));
    row->shape_rule = "reduce";
    draft->inputs[0] = (SamebitsInput){.role = "data", .type_rule = "own"};
    return find_options(row, draft->options);
}
