/* What emitted code computes, in no language: straight-line statements on the bits of floats.
 *
 * No statement is a floating-point operation, so fast-math and flush-to-zero have nothing to
 * change. */
#ifndef SAMEBITS_TOOL_EMIT_PROGRAM_H
#define SAMEBITS_TOOL_EMIT_PROGRAM_H

#include "../encoding.h"

enum { TERM_NAME_SIZE = 32, FUNCTION_NAME_SIZE = 96, MAX_PARAMETERS = 3, MAX_STATEMENTS = 32 };

/* A parameter, an earlier statement's result, or, if `name` is empty, a constant. */
typedef struct Term {
    char name[TERM_NAME_SIZE];
    uint64_t constant;
} Term;

typedef enum Operator {
    OPERATOR_AND,    /* bits, bits -> bits */
    OPERATOR_OR,     /* bits, bits -> bits */
    OPERATOR_ABOVE,  /* bits, bits -> truth; unsigned */
    OPERATOR_DIFFER, /* truth, truth -> truth */
    OPERATOR_BOTH,   /* truth, truth -> truth */
    OPERATOR_EITHER, /* truth, truth -> truth */
    OPERATOR_CHOOSE  /* truth, bits if true, bits if false -> bits */
} Operator;

typedef struct Statement {
    Term result;
    Operator operation;
    Term operands[3];
} Statement;

typedef struct Function {
    char name[FUNCTION_NAME_SIZE];
    int parameter_count, statement_count;
    Term parameters[MAX_PARAMETERS];
    Statement statements[MAX_STATEMENTS];
    Term result;
} Function;

/* An elementwise op, or a reduction's combining step and then its identity. */
typedef struct Program {
    int function_count;
    Function functions[2];
} Program;

/* Whether the words of the row describe an op that `program_init` can write. */
bool program_exists(const SamebitsRow *row);

/* For a row whose program exists, and a float type. */
void program_init(Program *program, const SamebitsRow *row, const Encoding *encoding);

#endif
