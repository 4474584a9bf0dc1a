/* The ops, the back ends, and the Runner for each (op, back end, input type).
 *
 * Entries are only ever added, and are published with release stores, so readers take no lock.
 * Writers must not run at the same time as each other. The registry keeps the pointers it gets. */
#ifndef SAMEBITS_RUNTIME_REGISTRY_H
#define SAMEBITS_RUNTIME_REGISTRY_H

#include "runtime/kind.h"
#include "runtime/numbers/dtype.h"

#include <stdatomic.h>

enum { MAX_KINDS = 16, MAX_BACKENDS = 8, MAX_NAME = 64, MAX_STATE_WORDS = 576 };

/* Room for a job, which stays where it was prepared. */
typedef struct JobRoom {
    _Alignas(64) char bytes[4 << 10];
} JobRoom;

/* Runs a prepared job, and leaves it fit to run again. */
typedef SamebitsStatus JobRun(const Call *call, JobRoom *room);

/* How to run the kernels of one kind, or one kernel of a plugin, on one back end. */
typedef struct Runner {
    /* Gets a call that passed every check and has at least one output element. */
    SamebitsStatus (*run)(const struct Runner *runner, const Call *call);
    /* NULL if it never needs any. Reads no data and asks no driver. */
    size_t (*workspace_bytes)(const Call *call);
    bool has_states; /* `run` takes calls of every Stage */
    /* Does the part of `run` that later calls can share if they differ only in their tensors'
     * addresses and data, and in the context's fields other than `isa` and `threads`. So it judges
     * none of those, and keeps addresses only as plan_make leaves them in the job's one Plan. It
     * may keep pointers to the call. Returns the rest of `run`, or NULL to leave it all to `run`.
     * May itself be NULL. */
    JobRun *(*prepare)(const struct Runner *runner, const Call *call, JobRoom *room);
} Runner;

/* What the runtime must know of an op's states. Of the call, these read only the op, the types and
 * the options. */
typedef struct StateLayout {
    int (*words)(const Call *call); /* of one slice; at most MAX_STATE_WORDS */
    /* Whether `count` states in host memory could each come from `length` elements. */
    bool (*are_sound)(const Call *call, const int64_t *states, int64_t count, int64_t length);
} StateLayout;

typedef struct Backend {
    const char *name;
    DLDeviceType device_type;
    bool is_default; /* among the back ends of its device type */
    const SamebitsBackend *(*describe)(const struct Backend *backend);
    /* Does now what a built-in op's first calls on that device would. NULL if that is nothing. */
    SamebitsStatus (*preload)(const SamebitsOp *op, int device_id);
} Backend;

typedef enum OutputType {
    OUTPUT_INPUT,
    OUTPUT_INT64,
    OUTPUT_BOOL,
    OUTPUT_TOTAL,
    OUTPUT_REAL,
    OUTPUT_SINGLE
} OutputType;

struct SamebitsOp {
    const SamebitsRow *row;
    const Kind *kind;
    const void *definition;    /* for its kernels; NULL if a plugin added it */
    const StateLayout *states; /* or NULL */
    /* The row's words that a call needs, parsed once. */
    OutputType output_type;
    bool refuses_empty;
    bool yields_name; /* a plugin's op may take its name and its place in the list */
    const Runner *_Atomic runners[MAX_BACKENDS][DTYPE_COUNT];
};

void registry_add_kind(const Kind *kind);

/* NULL if there is none. */
const Kind *registry_kind_at(int index);

/* Of `op`, these fields are read: row, kind, definition, states and yields_name. */
SamebitsStatus registry_add_op(const SamebitsOp *op);

/* As samebits_op_find, without a message. */
const SamebitsOp *registry_find_op(const char *name);

/* NULL if there is none. It finds one whose name a plugin has taken too. */
const SamebitsOp *registry_find_built_in(const char *name);

SamebitsStatus registry_add_backend(const Backend *backend);
SamebitsStatus registry_add_runner(const SamebitsOp *op, const Backend *backend, Dtype dtype,
                                   const Runner *runner);

/* `isa` names a CPU back end, or is NULL for the default. */
SamebitsStatus registry_find_runner(const SamebitsOp *op, DLDevice device, const char *isa,
                                    Dtype dtype, const Runner **runner);

#endif
