#include "unknown_op.h"

#include "report.h"
#include "row.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { MOST_WORDS = 12, NAME_SIZE = 64 };

typedef struct Hint {
    const char *results, *flags, *function, *arguments;
    /* Other libraries join one of these to an op's name. A word comes before those inside it. */
    const char *words[MOST_WORDS];
} Hint;

static const Hint hints[] = {
    {"windows",
     "--window N",
     "rolling",
     "x, window",
     {"rolling", "moving", "move", "sliding", "window"}},
    {"running totals",
     "--running",
     "running",
     "x",
     {"running", "cumulative", "accumulate", "cum", "scan", "expanding", "prefix"}},
    {"groups",
     "--groups LABELS.npy",
     "grouped",
     "x, labels",
     {"groupby", "group_by", "grouped", "group_", "groups", "unsorted_segment", "segment",
      "scatter", "index_add", "index_reduce", "bincount", "reduceat"}},
};

/* Lower case, since ONNX has CumSum. */
static void fold_case(const char *typed, char name[NAME_SIZE]) {
    (void)snprintf(name, NAME_SIZE, "%s", typed);
    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
}

/* Other words for a reduction, in such names. A bare "groupby" or "scan" gets sum as an example. */
static const char *const synonyms[][2] = {{"", "sum"},       {"add", "sum"},
                                          {"total", "sum"},  {"reduce", "sum"},
                                          {"window", "sum"}, {"average", "mean"}};

/* The reduction that the rest of the name spells: nansum, for "cum" in "numpy.nancumsum". NULL if
 * it spells none, as in "rolling_median" or "document". */
static const SamebitsRow *op_around(const char *name, const char *word, size_t length) {
    const char *start = word, *after = word + length;
    while (start > name && start[-1] != '.')
        start--;
    char rest[NAME_SIZE];
    (void)snprintf(rest, sizeof rest, "%.*s%s", (int)(word - start), start,
                   after + strspn(after, "_."));
    for (size_t end = strlen(rest); end > 0 && rest[end - 1] == '_';) /* PyTorch's scatter_add_ */
        rest[--end] = '\0';
    const char *op = rest;
    for (size_t i = 0; i < sizeof synonyms / sizeof *synonyms; i++)
        if (strcmp(rest, synonyms[i][0]) == 0)
            op = synonyms[i][1];
    const SamebitsRow *row = samebits_op_row(samebits_op_find(op));
    return row && row_reduces(row) ? row : NULL;
}

static int report_hint(const char *typed, const Hint *hint, const SamebitsRow *row) {
    if (!row_takes_slicings(row))
        return report_error("unknown op: '%s'; %s gives %s for reductions of one input with a "
                            "small exact state, such as sum, and %s is not one",
                            typed, hint->flags, hint->results, row->name);
    return report_error("unknown op: '%s'; for %s, give a reduction the flag: `samebits run %s "
                        "X.npy %s`. In Python, call samebits.%s(\"%s\", %s)",
                        typed, hint->results, row->name, hint->flags, hint->function, row->name,
                        hint->arguments);
}

int report_unknown_op(const char *typed) {
    char name[NAME_SIZE];
    fold_case(typed, name);
    if (strstr(name, "group_norm")) /* a normalisation, and not the norm of each group */
        *name = '\0';
    for (const Hint *hint = hints; hint < hints + sizeof hints / sizeof *hints; hint++)
        for (int i = 0; i < MOST_WORDS && hint->words[i]; i++) {
            const char *word = strstr(name, hint->words[i]);
            const SamebitsRow *row = word ? op_around(name, word, strlen(hint->words[i])) : NULL;
            if (row)
                return report_hint(typed, hint, row);
        }
    (void)samebits_op_find(typed); /* the searches above have replaced the library's message */
    return report_library_error();
}
