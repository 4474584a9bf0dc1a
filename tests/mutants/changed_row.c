/* Changes one word of the conformance table, and no kernel. MUTATION is "OP FIELD WORD".
 * A law is changed for floats and integers alike; a flag's word is 0 or 1. */
#include "mutant.h"

#include <stdio.h>

static const SamebitsLaws *change_laws(SamebitsLaws *changed, const SamebitsLaws *laws,
                                       const char *field, const char *word) {
    *changed = *laws;
    if (strcmp(field, "commutative") == 0)
        changed->commutative = *word == '1';
    if (strcmp(field, "associative") == 0)
        changed->associative = *word == '1';
    if (strcmp(field, "idempotent") == 0)
        changed->idempotent = *word == '1';
    if (strcmp(field, "identity") == 0)
        changed->identity = word;
    if (strcmp(field, "absorbing") == 0)
        changed->absorbing = word;
    return changed;
}

/* The library finds the row of an op without this function, so only the tool sees the change. */
const SamebitsRow *samebits_op_row(const SamebitsOp *op) {
    static SamebitsRow changed;
    static SamebitsLaws laws[2];
    static char word[32];
    char name[32];
    char field[32];
    const SamebitsRow *row = REAL(samebits_op_row)(op);
    if (!row || sscanf(mutation(), "%31s %31s %31s", name, field, word) != 3 ||
        strcmp(row->name, name) != 0)
        return row;

    const struct {
        const char *name;
        const char **word;
    } fields[] = {
        {"computes", &changed.computes},
        {"nan", &changed.nan},
        {"all_nan", &changed.all_nan},
        {"empty", &changed.empty},
        {"signed_zeros", &changed.signed_zeros},
        {"ties", &changed.ties},
        {"accuracy", &changed.accuracy},
        {"output_type", &changed.output_type},
        {"kind", &changed.kind},
        {"shape_rule", &changed.shape_rule},
        {"cuts", &changed.cuts},
    };
    changed = *row;
    changed.float_laws = change_laws(&laws[0], row->float_laws, field, word);
    changed.integer_laws = change_laws(&laws[1], row->integer_laws, field, word);
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        if (strcmp(fields[i].name, field) == 0)
            *fields[i].word = word;
    return &changed;
}
