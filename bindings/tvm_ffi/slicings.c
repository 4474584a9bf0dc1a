#include "slicings.h"

#include "host.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    LEADING = 2,  /* the op's name and its input */
    REPLACED = 2, /* the op's first options, axis and keepdims */
    MOST_OWN = 4,
    KEY_BYTES = 80
};

typedef enum Field { LABELS, COUNT, WINDOW, AXIS, REVERSE, MIN_COUNT } Field;

static const char *const field_names[] = {"labels", "count",   "window",
                                          "axis",   "reverse", "min_count"};

/* A slicing's own arguments. */
typedef struct Signature {
    const char *name, *required_text;
    int32_t required, count;
    Field fields[MOST_OWN];
} Signature;

static const Signature signatures[] = {
    [SAMEBITS_GROUPED] = {"grouped", ", labels, count", 2, 4, {LABELS, COUNT, AXIS, MIN_COUNT}},
    [SAMEBITS_RUNNING] = {"running", "", 0, 3, {AXIS, REVERSE, MIN_COUNT}},
    [SAMEBITS_ROLLING] = {"rolling", ", window", 1, 3, {WINDOW, AXIS, MIN_COUNT}},
};

/* NULL once it has raised. The prefix keeps it the built-in op, even if a plugin takes the name. */
static const SamebitsOp *find_op(const Signature *signature, const TvmValue *given) {
    const char *name = value_text(given);
    if (!name) {
        tvm_raise("TypeError", "%s: op is not text; wanted a name such as sum", signature->name);
        return NULL;
    }
    char key[KEY_BYTES];
    (void)snprintf(key, sizeof key, "samebits.%s", name);
    const SamebitsOp *op = samebits_op_find(key);
    const SamebitsRow *row = op ? samebits_op_row(op) : NULL;
    if (row && row->input_count == 1 && row->option_count >= REPLACED &&
        strcmp(row->options[REPLACED - 1]->name, "keepdims") == 0)
        return op;
    tvm_raise("ValueError", "%s: op is '%.64s'; wanted a reduction of one input, such as sum",
              signature->name, name);
    return NULL;
}

static int read_field(const Signature *signature, Field field, const TvmValue *given,
                      SamebitsSlicing *slicing) {
    if (field == LABELS) {
        slicing->labels = value_tensor(given);
        return slicing->labels
                   ? 0
                   : tvm_raise("TypeError", "%s: labels is not a tensor; wanted one of integers",
                               signature->name);
    }
    if (given->type == SAMEBITS_VALUE_NONE && (field == REVERSE || field == MIN_COUNT))
        return 0;
    if (given->type != (field == REVERSE ? SAMEBITS_VALUE_BOOL : SAMEBITS_VALUE_INT))
        return tvm_raise("TypeError", "%s: %s has another type; wanted %s", signature->name,
                         field_names[field], field == REVERSE ? "a bool" : "a 64-bit integer");
    int64_t *const integers[] = {[COUNT] = &slicing->count,
                                 [WINDOW] = &slicing->window,
                                 [AXIS] = &slicing->axis,
                                 [MIN_COUNT] = &slicing->min_count};
    if (field == REVERSE)
        slicing->reverse = given->as.integer != 0;
    else
        *integers[field] = given->as.integer;
    return 0;
}

int slicing_arguments_read(const TvmValue *given, int32_t count, const SamebitsOp **op,
                           SamebitsSlicing *slicing, Arguments *arguments) {
    const Signature *signature = &signatures[slicing->kind];
    int32_t least = LEADING + signature->required;
    if (count < least)
        return tvm_raise("TypeError", "%s: got %" PRId32 " arguments; wanted at least op, x%s",
                         signature->name, count, signature->required_text);
    *op = find_op(signature, &given[0]);
    if (!*op)
        return TVM_RAISED;
    const SamebitsRow *row = samebits_op_row(*op);
    int32_t last_own = LEADING + signature->count;
    int32_t most = last_own + row->option_count - REPLACED + row->output_count;
    if (count > most)
        return tvm_raise("TypeError",
                         "%s: got %" PRId32 " arguments; wanted at most %" PRId32 " for %s",
                         signature->name, count, most, row->name);

    /* Outputs may come before the slicing's last argument. */
    int32_t end = count - (value_is_output(&given[count - 1]) ? row->output_count : 0);
    end = end < least ? least : end < last_own ? end : last_own;
    slicing->axis = -1;
    for (int32_t i = LEADING; i < end; i++)
        if (read_field(signature, signature->fields[i - LEADING], &given[i], slicing))
            return TVM_RAISED;

    TvmValue plain[MAX_ARGUMENTS] = {given[1]};
    memcpy(&plain[1 + REPLACED], &given[end], (size_t)(count - end) * sizeof *given);
    if (arguments_read(*op, plain, 1 + REPLACED + count - end, arguments))
        return TVM_RAISED;
    arguments->values[1] = (SamebitsValue){.type = SAMEBITS_VALUE_SLICING, .as.slicing = slicing};
    return 0;
}
