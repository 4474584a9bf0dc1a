/* The kind "function": each result is a correctly rounded function of one element. */
#ifndef SAMEBITS_OPS_FUNCTION_KIND_H
#define SAMEBITS_OPS_FUNCTION_KIND_H

/* A Definition's body. */
#define OP(op, ...) FUNCTION_##op,
typedef enum FunctionId {
#include "ops/function/rows.def"
    FUNCTION_COUNT
} FunctionId;
#undef OP

#endif
