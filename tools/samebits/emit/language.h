/* The languages of `samebits emit`: how each spells a type, and prints a program to stdout.
 *
 * Each function of a program is printed twice: NAME_bits on unsigned integers, and NAME on floats,
 * which calls it. A text defines no other name, so any of them can share a file. */
#ifndef SAMEBITS_TOOL_EMIT_LANGUAGE_H
#define SAMEBITS_TOOL_EMIT_LANGUAGE_H

#include "program.h"

typedef struct Spelling {
    const char *dtype;
    const char *real; /* the type of the floats */
    const char *bits; /* an unsigned type that holds their bits */

    /* The rest is for the C family, and may be NULL. */
    const char *literal_suffix;
    const char *to_bits, *from_bits; /* casts of `$`; if NULL, the bytes are copied */
    const char *extension;           /* a line that enables the types */
    const char *macro;               /* is defined where the compiler has `real` */
    bool is_generic;                 /* `real` is a template's parameter */
} Spelling;

typedef struct Language {
    const char *name;
    const char *comment; /* starts a line of comment */
    void (*print)(const struct Language *language, const Spelling *spelling,
                  const Program *program);
    const Spelling *spellings; /* ended by a NULL `dtype` */

    /* For the C family. */
    const char *qualifiers; /* before each function */
    const char *truth;      /* the type of a comparison */
    const char *prologue, *epilogue;
    bool needs_barrier; /* Clang may compile it with fast-math */
} Language;

extern const Language language_c, language_cuda, language_opencl, language_glsl, language_llvm;

#endif
