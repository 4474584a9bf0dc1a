/* The oracle's reductions of two inputs. Tests ask for their results through oracle.h. */
#ifndef TESTS_SUPPORT_ORACLE_BINARY_REDUCTIONS_H
#define TESTS_SUPPORT_ORACLE_BINARY_REDUCTIONS_H

#include "tests/support/rational.h"

typedef struct OracleBinaryReduction {
    const char *name;
    /* The reduction of one input whose options and output types it has. */
    const char *model;
    long double (*result)(const PairedValues *slice, const ElementType *output);
    bool skips_nan; /* a position is left out if either input is NaN there */
} OracleBinaryReduction;

int oracle_binary_reduction_count(void);
const char *oracle_binary_reduction_name(int index);

/* NULL if `op` is of another kind. */
const OracleBinaryReduction *oracle_binary_reduction(const char *op);

/* The one type that two inputs count as, where the output's type is concerned. */
const ElementType *oracle_promoted_type(const ElementType *a, const ElementType *b);

#endif
