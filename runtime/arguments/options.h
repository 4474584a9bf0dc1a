/* Binding a call's options. The kinds define them. */
#ifndef SAMEBITS_RUNTIME_ARGUMENTS_OPTIONS_H
#define SAMEBITS_RUNTIME_ARGUMENTS_OPTIONS_H

#include "runtime/call.h"

typedef struct Option {
    SamebitsOption declared; /* first, so that a row's pointer to it leads back here */
    /* Gets a value other than None, once the call has its inputs. */
    SamebitsStatus (*bind)(const SamebitsValue *value, Call *call);
    Stage stage; /* the one that takes it, where a reduction is made in stages */
    const SamebitsValue *default_value; /* for a call that leaves it out; NULL for None */
} Option;

/* Its place among the row's options, or -1. */
int options_find(const SamebitsRow *row, const char *name);

/* Sets call->options from the first `count` options of the op's row. */
SamebitsStatus options_bind(const SamebitsValue *values, int count, Call *call);

/* An Option's `bind`, which sets options.axes. */
SamebitsStatus options_bind_axes(const SamebitsValue *value, Call *call);

/* Sets options.real_bits to a float64 that is finite, and 0 or more. */
SamebitsStatus options_bind_amount(const char *name, const SamebitsValue *value, Call *call);

#endif
