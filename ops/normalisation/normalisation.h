/* The kind "normalisation": each result comes from one element, and from two numbers that are
 * worked out from that element's whole slice. */
#ifndef SAMEBITS_OPS_NORMALISATION_NORMALISATION_H
#define SAMEBITS_OPS_NORMALISATION_NORMALISATION_H

#include "runtime/plan.h"

/* A Definition's body. */
#define OP(op, ...) NORM_##op,
typedef enum NormId {
#include "ops/normalisation/rows.def"
    NORM_COUNT
} NormId;
#undef OP

/* The places of the operands in the plan, whose reduced axes are those of a slice. */
enum { NORM_INPUT, NORM_OUTPUT, NORM_WEIGHT, NORM_BIAS, NORM_OPERANDS };

/* The statistics of a slice that need the exact path. See steps.h. */
enum { LEVEL_IS_OPEN = 1, R_IS_OPEN = 2 };

/* All that a back end needs to run a call. Plain data: it is passed to GPU kernels. */
typedef struct Normalisation {
    NormId op;
    Dtype dtypes[NORM_OPERANDS];
    double eps;
    Plan plan; /* an absent weight or bias has no data */
} Normalisation;

/* These two take each element's distance below the slice's maximum, and sum its exponential. */
INLINE bool is_softmax(NormId op) { return op == NORM_softmax || op == NORM_log_softmax; }
INLINE bool has_level(NormId op) { return op != NORM_rms_norm; } /* see steps.h */

#ifndef __CUDACC__
void normalisation_prepare(const struct Call *call, Normalisation *normalisation);
#endif

#endif
