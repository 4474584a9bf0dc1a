#include "tests/support/oracle_binary_reductions.h"

#include "tests/support/tensor.h"

#include <string.h>

static const OracleBinaryReduction ops[] = {
    {"vecdot", "sum", rational_dot, false},
    {"average", "mean", rational_average, false},
    {"nanaverage", "mean", rational_average, true},
    {"covariance", "var", rational_covariance, false},
    {"nancovariance", "var", rational_covariance, true},
    {"correlation", "mean", rational_correlation, false},
    {"nancorrelation", "mean", rational_correlation, true},
};

int oracle_binary_reduction_count(void) { return COUNT_OF(ops); }

const char *oracle_binary_reduction_name(int index) { return ops[index].name; }

const OracleBinaryReduction *oracle_binary_reduction(const char *op) {
    for (int i = 0; i < COUNT_OF(ops); i++)
        if (strcmp(ops[i].name, op) == 0)
            return &ops[i];
    return NULL;
}

const ElementType *oracle_promoted_type(const ElementType *a, const ElementType *b) {
    if (a == b)
        return a;
    int a_width = type_is_float(a) ? a->bytes : 0, b_width = type_is_float(b) ? b->bytes : 0;
    if (a_width != b_width)
        return a_width > b_width ? a : b;
    if (a_width > 0)
        return type_named("float32");
    return type_named(a->dlpack.code == kDLUInt && b->dlpack.code == kDLUInt ? "uint64" : "int64");
}
