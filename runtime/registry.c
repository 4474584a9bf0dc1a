#include "runtime/registry.h"

#include "runtime/arguments/tensor.h"
#include "runtime/draft.h"
#include "runtime/error.h"
#include "samebits/plugin.h"

#include <stdlib.h>
#include <string.h>

static Registry live;
static const Kind *kinds[MAX_KINDS];
static int built_in_count;

int32_t samebits_abi_version(void) { return SAMEBITS_ABI_VERSION; }

const SamebitsRow *samebits_op_row(const SamebitsOp *op) { return op ? op->row : NULL; }

const SamebitsBackend *samebits_backend_at(int32_t index) {
    return index >= 0 && index < live.backend_count
               ? live.backends[index]->describe(live.backends[index])
               : NULL;
}

const char *samebits_device_at(int32_t index) {
    for (int i = 0; i < live.backend_count; i++) {
        const Backend *backend = live.backends[i];
        if (backend->is_default && index >= 0 && index-- == 0)
            return backend->device_type == kDLCPU ? "cpu" : backend->name;
    }
    return NULL;
}

void registry_add_kind(const Kind *kind) {
    int index = 0;
    while (index < MAX_KINDS - 1 && kinds[index])
        index++;
    kinds[index] = kind;
}

const Kind *registry_kind_at(int index) { return index < MAX_KINDS ? kinds[index] : NULL; }

/* -1 if there is none. Built-in ops have the same places in every draft. */
static int built_in_place(const char *name) {
    int place = built_in_count - 1;
    while (place >= 0 && strcmp(live.ops[place].row->name, name) != 0)
        place--;
    return place;
}

const SamebitsOp *registry_find_built_in(const char *name) {
    int place = built_in_place(name);
    return place >= 0 ? &live.ops[place] : NULL;
}

static SamebitsOp *listed_op(Registry *registry, int index) {
    int place = registry->listed[index]; /* GCC 12 does not load an array's subscript atomically */
    return &registry->ops[place];
}

const SamebitsOp *samebits_op_at(int32_t index) {
    return index >= 0 && index < live.listed_count ? listed_op(&live, index) : NULL;
}

/* listed_count if there is none. */
static int place_in_list(Registry *registry, const char *name) {
    int place = 0;
    while (place < registry->listed_count &&
           strcmp(listed_op(registry, place)->row->name, name) != 0)
        place++;
    return place;
}

SamebitsOp *draft_find_op(Registry *draft, const char *name) {
    static const char prefix[] = "samebits.";
    if (strncmp(name, prefix, sizeof prefix - 1) == 0) {
        int place = built_in_place(name + sizeof prefix - 1);
        return place >= 0 ? &draft->ops[place] : NULL;
    }
    int place = place_in_list(draft, name);
    /* The list may have grown since the search ended. */
    return place < draft->listed_count && strcmp(listed_op(draft, place)->row->name, name) == 0
               ? listed_op(draft, place)
               : NULL;
}

const SamebitsOp *registry_find_op(const char *name) { return draft_find_op(&live, name); }

/* -1 if there is none. */
static int backend_named(const Registry *registry, const char *name) {
    for (int i = 0; i < registry->backend_count; i++)
        if (strcmp(registry->backends[i]->name, name) == 0)
            return i;
    return -1;
}

int32_t samebits_op_has_kernel(const SamebitsOp *op, const char *backend, DLDataType type) {
    int index = op && backend ? backend_named(&live, backend) : -1;
    Dtype dtype = dtype_from_dlpack(type);
    return index >= 0 && dtype != DTYPE_COUNT && op->runners[index][dtype];
}

SamebitsStatus draft_add_op(Registry *draft, const SamebitsOp *added) {
    static const char *const output_types[] = {[OUTPUT_INPUT] = "input",
                                               [OUTPUT_INT64] = "int64",
                                               [OUTPUT_BOOL] = "bool",
                                               [OUTPUT_TOTAL] = "total",
                                               [OUTPUT_REAL] = "real",
                                               [OUTPUT_SINGLE] = "single",
                                               NULL};
    const SamebitsRow *row = added->row;
    int place = place_in_list(draft, row->name);
    if (place < draft->listed_count && !listed_op(draft, place)->yields_name)
        return FAIL(SAMEBITS_ERROR_VALUE, row->name, "an op of that name is registered already");
    if (draft->op_count == smaller(built_in_count + MAX_PLUGIN_OPS, MAX_OPS))
        return FAIL(SAMEBITS_ERROR_MEMORY, row->name,
                    "the registry is full, at %d ops from plugins", MAX_PLUGIN_OPS);
    int type = 0;
    while (output_types[type] && strcmp(output_types[type], row->output_type) != 0)
        type++;
    if (!output_types[type])
        return FAIL(SAMEBITS_ERROR_VALUE, row->name, "the row has the unknown output_type '%s'",
                    row->output_type);
    SamebitsOp *op = &draft->ops[draft->op_count];
    op->row = row;
    op->kind = added->kind;
    op->definition = added->definition;
    op->states = added->states;
    op->yields_name = added->yields_name;
    op->output_type = type;
    op->refuses_empty = strcmp(row->empty, "error") == 0;
    draft->listed[place] = draft->op_count++;
    draft->listed_count += place == draft->listed_count;
    return SAMEBITS_OK;
}

SamebitsStatus draft_add_backend(Registry *draft, const Backend *backend) {
    if (backend_named(draft, backend->name) >= 0)
        return FAIL(SAMEBITS_ERROR_VALUE, backend->name, "that back end is registered already");
    if (draft->backend_count == MAX_BACKENDS)
        return FAIL(SAMEBITS_ERROR_MEMORY, backend->name, "the registry is full, at %d back ends",
                    MAX_BACKENDS);
    draft->backends[draft->backend_count] = backend;
    draft->backend_count++;
    return SAMEBITS_OK;
}

SamebitsStatus draft_add_runner(Registry *draft, SamebitsOp *op, int backend, Dtype dtype,
                                const Runner *runner) {
    const Backend *owner = draft->backends[backend];
    if (op->runners[backend][dtype])
        return FAIL(SAMEBITS_ERROR_VALUE, op->row->name, "%s has a kernel for %s already",
                    owner->device_type == kDLCPU ? "cpu" : owner->name, dtype_name(dtype));
    op->runners[backend][dtype] = runner;
    return SAMEBITS_OK;
}

/* Gives `target` what `source` has beyond it. What a reader of `target` can reach is whole: a back
 * end comes before its kernels, and ops are listed last of all. */
static void catch_up(Registry *target, const Registry *source) {
    for (int i = target->backend_count; i < source->backend_count; i++)
        target->backends[i] = source->backends[i];
    target->backend_count = source->backend_count;
    for (int i = 0; i < target->op_count; i++)
        for (int backend = 0; backend < source->backend_count; backend++)
            for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
                if (!target->ops[i].runners[backend][dtype])
                    target->ops[i].runners[backend][dtype] = source->ops[i].runners[backend][dtype];
    for (int i = target->op_count; i < source->op_count; i++)
        target->ops[i] = source->ops[i];
    target->op_count = source->op_count;
    for (int i = 0; i < source->listed_count; i++)
        target->listed[i] = source->listed[i];
    target->listed_count = source->listed_count;
}

Registry *draft_create(void) {
    Registry *draft = calloc(1, sizeof *draft);
    if (draft)
        catch_up(draft, &live);
    return draft;
}

void draft_publish(const Registry *draft) { catch_up(&live, draft); }

/* The built-in entries need no draft: nobody can call while the library loads. */
SamebitsStatus registry_add_op(const SamebitsOp *op) {
    TRY(draft_add_op(&live, op));
    built_in_count++;
    return SAMEBITS_OK;
}

SamebitsStatus registry_add_backend(const Backend *backend) {
    return draft_add_backend(&live, backend);
}

SamebitsStatus registry_add_runner(const SamebitsOp *op, const Backend *backend, Dtype dtype,
                                   const Runner *runner) {
    int index = backend_named(&live, backend->name);
    if (index < 0)
        return FAIL(SAMEBITS_ERROR_NOT_FOUND, op->row->name, "no back end is named '%s'",
                    backend->name);
    return draft_add_runner(&live, &live.ops[op - live.ops], index, dtype, runner);
}

static unsigned kernel_types(const SamebitsOp *op, int backend) {
    unsigned types = 0;
    for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
        types |= op->runners[backend][dtype] ? 1U << dtype : 0;
    return types;
}

/* Lists the kernels of `op`. Neighbouring back ends with the same types share one list of them. */
static void append_kernels(const SamebitsOp *op) {
    const char *separator = "";
    for (int i = 0; i < live.backend_count; i++) {
        unsigned types = kernel_types(op, i);
        if (!types)
            continue;
        error_append("%s%s%s", separator, live.backends[i]->device_type == kDLCPU ? "cpu/" : "",
                     live.backends[i]->name);
        separator = ", ";
        if (i + 1 < live.backend_count && kernel_types(op, i + 1) == types)
            continue;
        for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
            if (types >> dtype & 1)
                error_append("%s%s", types & ((1U << dtype) - 1) ? ", " : " for ",
                             dtype_name(dtype));
        separator = "; ";
    }
}

static SamebitsStatus refuse_missing_kernel(const SamebitsOp *op, DLDevice device, int backend,
                                            Dtype dtype) {
    error_set(op->row->name, "no kernel for %s of type %s on ", op->row->inputs[0],
              dtype_name(dtype));
    error_append_device(device);
    bool type_is_the_cause = backend >= 0 && kernel_types(op, backend);
    if (backend >= 0 && !type_is_the_cause)
        error_append(" (%s)", live.backends[backend]->describe(live.backends[backend])->detail);
    error_append("; there are kernels on ");
    append_kernels(op);
    return type_is_the_cause ? SAMEBITS_ERROR_TYPE : SAMEBITS_ERROR_UNSUPPORTED;
}

static SamebitsStatus refuse_isa(const SamebitsOp *op, const char *isa) {
    error_set(op->row->name, "the context's isa is '%.*s'; wanted one of:", MAX_NAME, isa);
    for (int i = 0; i < live.backend_count; i++)
        if (live.backends[i]->device_type == kDLCPU)
            error_append(" %s", live.backends[i]->name);
    return SAMEBITS_ERROR_NOT_FOUND;
}

/* -1 if there is none. */
static int default_backend(DLDeviceType type) {
    int index = live.backend_count - 1;
    while (index >= 0 &&
           !(live.backends[index]->device_type == type && live.backends[index]->is_default))
        index--;
    return index;
}

SamebitsStatus registry_find_runner(const SamebitsOp *op, DLDevice device, const char *isa,
                                    Dtype dtype, const Runner **runner) {
    DLDeviceType type = device_home(device).device_type;
    int index;
    if (isa && type == kDLCPU) {
        index = backend_named(&live, isa);
        if (index < 0 || live.backends[index]->device_type != kDLCPU)
            return refuse_isa(op, isa);
    } else {
        index = default_backend(type);
    }
    *runner = index >= 0 ? op->runners[index][dtype] : NULL;
    return *runner ? SAMEBITS_OK : refuse_missing_kernel(op, device, index, dtype);
}

SamebitsStatus samebits_preload(const SamebitsOp *op, DLDevice device) {
    if (!op)
        return FAIL(SAMEBITS_ERROR_VALUE, "samebits_preload",
                    "op is a null pointer; wanted one from samebits_op_find");
    int index = default_backend(device_home(device).device_type);
    const Backend *backend = index >= 0 ? live.backends[index] : NULL;
    if (backend && backend->preload)
        return op->definition ? backend->preload(op, device.device_id) : SAMEBITS_OK;
    if (backend && backend->describe(backend)->device_count > 0)
        return SAMEBITS_OK;
    error_set(op->row->name, "nothing runs on ");
    error_append_device(device);
    error_append(": %s", backend ? backend->describe(backend)->detail : "it has no back end");
    return SAMEBITS_ERROR_UNSUPPORTED;
}
