/* What emitted code computes, in no language: straight-line steps on the bits of floats.
 *
 * No step is a floating-point operation, so fast-math and flush-to-zero have nothing to change. */
#ifndef SAMEBITS_TOOL_EMIT_RULE_H
#define SAMEBITS_TOOL_EMIT_RULE_H

#include "../encoding.h"

enum { TERM_NAME_SIZE = 32, FUNCTION_NAME_SIZE = 96, MAX_PARAMETERS = 3, MAX_STEPS = 32 };

/* A parameter, an earlier step's result, or, if `name` is empty, a constant. */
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

typedef struct Step {
    Term result;
    Operator kind;
    Term operands[3];
} Step;

typedef struct Function {
    char name[FUNCTION_NAME_SIZE];
    int parameter_count, step_count;
    Term parameters[MAX_PARAMETERS];
    Step steps[MAX_STEPS];
    Term result;
} Function;

/* An elementwise op, or a reduction's combining step and then its identity. */
typedef struct EmitRule {
    int function_count;
    Function functions[2];
} EmitRule;

/* Whether the words of the row describe an op that `emit_rule_init` can write. */
bool emit_rule_exists(const SamebitsRow *row);

/* For a row whose rule exists, and a float type. */
void emit_rule_init(EmitRule *rule, const SamebitsRow *row, const Encoding *encoding);

#endif
