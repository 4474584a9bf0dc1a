/* Changing the registry all at once: copy it, add to the copy, and publish that or drop it.
 *
 * Nothing else may write to the registry between the copy and its publication. */
#ifndef SAMEBITS_RUNTIME_DRAFT_H
#define SAMEBITS_RUNTIME_DRAFT_H

#include "runtime/registry.h"

enum { MAX_OPS = 256 };

typedef struct Registry {
    atomic_int op_count, backend_count;
    const Backend *backends[MAX_BACKENDS];
    SamebitsOp ops[MAX_OPS];
} Registry;

/* For the caller to free. NULL without memory. */
Registry *draft_create(void);

/* NULL if there is none. */
SamebitsOp *draft_find_op(Registry *draft, const char *name);

SamebitsStatus draft_add_op(Registry *draft, const SamebitsRow *row, const void *definition);
SamebitsStatus draft_add_backend(Registry *draft, const Backend *backend);
SamebitsStatus draft_add_kernel(Registry *draft, SamebitsOp *op, int backend, Dtype dtype,
                                const Kernel *kernel);

void draft_publish(const Registry *draft);

#endif
