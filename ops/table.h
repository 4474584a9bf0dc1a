/* The conformance table: the built-in ops. */
#ifndef SAMEBITS_OPS_TABLE_H
#define SAMEBITS_OPS_TABLE_H

#include "runtime/registry.h"

/* The folds of ops/folds.def that serve an op. */
typedef enum Family {
    FAMILY_EXTREME,
    FAMILY_INDEX,
    FAMILY_SUM,
    FAMILY_RANGE,
    FAMILY_COUNT,
    FAMILY_VARIANCE,
    FAMILY_PRODUCT,
    FAMILY_LOGSUMEXP,
    FAMILY_STATES,     /* no op's own: another fold names one of these as its FOLD_FOR_STATES */
    FAMILY_ELEMENTWISE /* ops/elementwise.h */
} Family;

/* The row declares, and the family and flags compute. Neither is derived from the other, so that
 * `samebits check` can hold one to the other. */
typedef struct Definition {
    Family family;
    int flags;
    SamebitsRow row;
} Definition;

void table_register_ops(void);

/* Registers `kernel` for every built-in op, on each input type that its folds accept. */
void table_register_kernels(const Backend *backend, const Kernel *kernel);

#endif
