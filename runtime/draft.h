/* Changing the registry all at once: copy it, add to the copy, and publish that or drop it.
 *
 * Nothing else may write to the registry between the copy and its publication. */
#ifndef SAMEBITS_RUNTIME_DRAFT_H
#define SAMEBITS_RUNTIME_DRAFT_H

#include "runtime/registry.h"

enum { MAX_PLUGIN_OPS = 256, MAX_OPS = 128 + MAX_PLUGIN_OPS };

typedef struct Registry {
    atomic_int op_count, backend_count;
    const Backend *backends[MAX_BACKENDS];
    SamebitsOp ops[MAX_OPS];
    /* The ops that samebits_op_at lists, by their places in `ops`: all but those that have yielded
     * their names. */
    atomic_int listed_count, listed[MAX_OPS];
} Registry;

/* For the caller to free. NULL without memory. */
Registry *draft_create(void);

/* NULL if there is none. */
SamebitsOp *draft_find_op(Registry *draft, const char *name);

/* As registry_add_op. */
SamebitsStatus draft_add_op(Registry *draft, const SamebitsOp *added);
SamebitsStatus draft_add_backend(Registry *draft, const Backend *backend);
SamebitsStatus draft_add_runner(Registry *draft, SamebitsOp *op, int backend, Dtype dtype,
                                const Runner *runner);

void draft_publish(const Registry *draft);

#endif
