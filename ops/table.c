#include "ops/table.h"

#include "runtime/draft.h"

#include <stdio.h>
#include <string.h>

static const BuiltInKind *const kinds[KIND_COUNT] = {
#define KIND(name) &name##_kind,
#include "ops/kinds.def"
#undef KIND
};

/* The ops of the first release that took plugins. A plugin may have had any other name before we
 * did, and must keep it. So this list never grows. */
static const char reserved_names[] =
    " absmax all any argmax argmin clip count_nan count_nonfinite count_nonzero fmax fmin logsumexp"
    " max maximum mean min minimum minmax nanargmax nanargmin nanmax nanmean nanmin nanprod nanstd"
    " nansum nanvar norm prod std sum sum_abs sum_squares var ";

static bool is_reserved(const char *name) {
    char word[MAX_NAME + 3];
    (void)snprintf(word, sizeof word, " %s ", name);
    return strstr(reserved_names, word);
}

/* For each op, by its place in the list. Bit i stands for Dtype i. */
static unsigned input_types[MAX_OPS];

/* These are the first entries of an empty registry, so adding them cannot fail. */
void table_register_ops(void) {
    int index = 0;
    for (int id = 0; id < KIND_COUNT; id++) {
        const BuiltInKind *kind = kinds[id];
        registry_add_kind(&kind->kind);
        for (int i = 0; i < kind->count; i++, index++) {
            const SamebitsRow *row = &kind->definitions[i].row;
            (void)registry_add_op(
                &(SamebitsOp){.row = row,
                              .kind = &kind->kind,
                              .definition = &kind->definitions[i],
                              .states = strcmp(row->cuts, "states") == 0 ? kind->states : NULL,
                              .yields_name = !is_reserved(row->name)});
            for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
                if (!kind->takes || kind->takes(samebits_op_at(index), dtype))
                    input_types[index] |= 1U << dtype;
        }
    }
}

void table_register_runner(const Backend *backend, KindId kind, const Runner *runner) {
    const SamebitsOp *op;
    for (int i = 0; (op = samebits_op_at(i)); i++)
        for (int dtype = 0; kind_id_of(op) == kind && dtype < DTYPE_COUNT; dtype++)
            if (input_types[i] >> dtype & 1)
                (void)registry_add_runner(op, backend, dtype, runner);
}
