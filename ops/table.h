/* The conformance table: the built-in ops, kind by kind. */
#ifndef SAMEBITS_OPS_TABLE_H
#define SAMEBITS_OPS_TABLE_H

#include "runtime/registry.h"

#define KIND(name) KIND_##name,
typedef enum KindId {
#include "ops/kinds.def"
    KIND_COUNT
} KindId;
#undef KIND

/* The row declares, and the body and flags compute. Neither is derived from the other, so that
 * `samebits check` can hold one to the other. */
typedef struct Definition {
    int body;  /* which code computes it, as its kind numbers that: a Family, or a FunctionId */
    int flags; /* of ops/rule.h, which tell it from other ops with that body */
    SamebitsRow row;
} Definition;

/* A kind, and its part of the table. */
typedef struct BuiltInKind {
    Kind kind; /* first, so that an op's pointer to it leads back here */
    KindId id;
    const Definition *definitions;
    int count;
    /* Whether the op has kernels for inputs of that type. NULL if for every type. */
    bool (*takes)(const SamebitsOp *op, Dtype input);
    const StateLayout *states; /* for its rows whose cuts are "states" */
} BuiltInKind;

#define KIND(name) extern const BuiltInKind name##_kind;
#include "ops/kinds.def"
#undef KIND

/* Of a built-in op. */
static inline const Definition *definition_of(const SamebitsOp *op) { return op->definition; }
static inline KindId kind_id_of(const SamebitsOp *op) {
    return ((const BuiltInKind *)op->kind)->id;
}

void table_register_ops(void);

/* Registers `runner` for every op of the kind, on each input type that the op takes. */
void table_register_runner(const Backend *backend, KindId kind, const Runner *runner);

#endif
