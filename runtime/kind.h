/* A kind of op: the functions with which the runtime binds a call of it.
 *
 * The runtime knows no kind and no op by name. Each kind lives in a folder of ops/. */
#ifndef SAMEBITS_RUNTIME_KIND_H
#define SAMEBITS_RUNTIME_KIND_H

#include "samebits/plugin.h"

#include <stdbool.h>

enum { MAX_INPUTS = 3, MAX_OUTPUTS = 2, MAX_OPTIONS = 8 };

typedef struct Call Call;

/* A plugin's row, while it is checked and before it is copied. */
typedef struct RowDraft {
    SamebitsRow row;
    const SamebitsOption *options[MAX_OPTIONS];
    SamebitsInput inputs[MAX_INPUTS];
} RowDraft;

typedef struct Kind {
    const char *name; /* a row's `kind` */
    /* Each result comes from a slice of each input; otherwise from one element of each. */
    bool has_slices;
    bool works_in_place; /* an output may lie exactly on an input */

    /* Sets the call's inputs, lead, rank and input_dtype, and the default output_dtype. */
    SamebitsStatus (*bind_inputs)(const SamebitsValue *values, Call *call);
    /* Once the options are bound too: sets the call's shape, the outputs' shape, and the count and
     * length of the slices. */
    SamebitsStatus (*infer_outputs)(Call *call);

    /* Checks what only this kind knows of a plugin's row, whose words are sound. Puts the library's
     * own options in the draft, and sets the shape rule and each input's role and type rule. NULL
     * if plugins cannot add ops of this kind. */
    SamebitsStatus (*adopt_row)(RowDraft *draft);
    /* Gives a plugin's kernel the call's options, but for `where`. NULL if the kind has none. */
    void (*export_options)(const Call *call, SamebitsKernelCall *exported);
} Kind;

#endif
