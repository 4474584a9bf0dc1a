/* Registering a plugin: its `init` adds to a draft of the registry, which is published if all went
 * well. */
#include "runtime/arguments/device_name.h"
#include "runtime/error.h"
#include "runtime/plugins/plugin_kernel.h"
#include "runtime/plugins/plugin_row.h"
#include "runtime/sized.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_ABI_WITH_PLUGINS = 2, MESSAGE_SIZE = 768 };

struct SamebitsRegistrar {
    const char *plugin_name;
    Registry *draft;
    Arena arena; /* holds what the draft points to */
    SamebitsStatus first_failure;
    char first_message[MESSAGE_SIZE];
};

typedef struct Registered {
    const struct Registered *next;
    SamebitsPlugin plugin;
    Arena arena;
} Registered;

/* Held by whoever registers. Calls never take it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool holds_lock;
static const Registered *registered;

/* The child of a fork has only the thread that forked, so no other will give the lock back. */
static void free_orphaned_lock(void) {
    if (!holds_lock)
        pthread_mutex_init(&lock, NULL);
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, free_orphaned_lock);
}

static const SamebitsPluginApi api;

/* ---- Back ends for new device types ---- */

typedef struct PluginBackend {
    Backend backend; /* first, so that a pointer to it leads back here */
    SamebitsBackend description;
} PluginBackend;

static const SamebitsBackend *describe(const Backend *backend) {
    return &((const PluginBackend *)backend)->description;
}

static SamebitsStatus require_backend(SamebitsRegistrar *registrar, DLDeviceType type) {
    Registry *draft = registrar->draft;
    for (int i = 0; i < draft->backend_count; i++)
        if (draft->backends[i]->device_type == type)
            return SAMEBITS_OK;
    char number[32], detail[MESSAGE_SIZE];
    (void)snprintf(number, sizeof number, "device%d", (int)type);
    (void)snprintf(detail, sizeof detail, "from the plugin %s", registrar->plugin_name);
    Arena *arena = &registrar->arena;
    const char *name = device_type_name(type);
    name = name ? name : arena_copy_text(arena, number);
    const PluginBackend made = {
        {name, type, true, describe, NULL},
        {sizeof(SamebitsBackend), name, name, arena_copy_text(arena, detail), 1, 1, 0}};
    const PluginBackend *kept = arena_copy(arena, &made, sizeof made);
    if (arena->has_failed)
        return FAIL(SAMEBITS_ERROR_MEMORY, "add_kernel", "could not allocate a back end");
    return draft_add_backend(draft, &kept->backend);
}

/* ---- The API table ---- */

static SamebitsStatus draft_row(SamebitsRegistrar *registrar, const SamebitsRow *given) {
    SamebitsOp op = {0};
    TRY(row_adopt(given, &registrar->arena, &op.row, &op.kind));
    return draft_add_op(registrar->draft, &op);
}

static SamebitsStatus draft_kernel(SamebitsRegistrar *registrar, const SamebitsKernel *given) {
    TRY(sized_check("add_kernel", "kernel", given, SIZED_KERNEL));
    TRY(text_check("add_kernel", "op", given->op));
    Registry *draft = registrar->draft;
    SamebitsOp *op = draft_find_op(draft, given->op);
    if (!op)
        return FAIL(SAMEBITS_ERROR_NOT_FOUND, "add_kernel",
                    "no op is named '%s'; wanted its row to be added first", given->op);
    const char *shape_rule = op->row->shape_rule;
    if (strcmp(shape_rule, "broadcast") != 0 && strcmp(shape_rule, "reduce") != 0)
        return FAIL(SAMEBITS_ERROR_UNSUPPORTED, given->op,
                    "a kernel's call cannot describe the shape rule '%s'; wanted an op whose rule "
                    "is 'broadcast' or 'reduce'",
                    shape_rule);
    if (!given->run)
        return FAIL(SAMEBITS_ERROR_VALUE, given->op, "run is a null pointer; wanted a function");
    Dtype dtype;
    TRY(dtype_read(given->op, "the kernel", given->dtype, &dtype));
    DLDeviceType type = given->device_type;
    if ((int)type < kDLCPU || device_home((DLDevice){type, 0}).device_type != type)
        return FAIL(SAMEBITS_ERROR_VALUE, given->op,
                    "device_type is %d; wanted a DLPack device, with kDLCPU for pinned memory and "
                    "kDLCUDA for managed",
                    (int)type);
    TRY(require_backend(registrar, type));
    const PluginRunner made = plugin_runner(&api, given);
    const PluginRunner *kept = arena_copy(&registrar->arena, &made, sizeof made);
    if (!kept)
        return FAIL(SAMEBITS_ERROR_MEMORY, given->op, "could not allocate a kernel");
    for (int i = 0; i < draft->backend_count; i++)
        if (draft->backends[i]->device_type == type)
            TRY(draft_add_runner(draft, op, i, dtype, &kept->runner));
    return SAMEBITS_OK;
}

static SamebitsStatus remember(SamebitsRegistrar *registrar, SamebitsStatus status) {
    if (status != SAMEBITS_OK && registrar->first_failure == SAMEBITS_OK) {
        registrar->first_failure = status;
        (void)snprintf(registrar->first_message, MESSAGE_SIZE, "%s", samebits_last_error());
    }
    return status;
}

static SamebitsStatus refuse_registrar(const char *function) {
    return FAIL(SAMEBITS_ERROR_VALUE, function, "wanted the registrar of an init that is running");
}

static SamebitsStatus add_op(SamebitsRegistrar *registrar, const SamebitsRow *row) {
    return registrar && holds_lock ? remember(registrar, draft_row(registrar, row))
                                   : refuse_registrar("add_op");
}

static SamebitsStatus add_kernel(SamebitsRegistrar *registrar, const SamebitsKernel *kernel) {
    return registrar && holds_lock ? remember(registrar, draft_kernel(registrar, kernel))
                                   : refuse_registrar("add_kernel");
}

static const SamebitsPluginApi api = {sizeof api, SAMEBITS_ABI_VERSION, add_op, add_kernel,
                                      plugin_fail};

/* ---- Registering ---- */

static SamebitsStatus check_plugin(const SamebitsPlugin *plugin, const char *subject) {
    /* The version comes first: another one may have another size. */
    if (plugin && (plugin->abi_version < FIRST_ABI_WITH_PLUGINS ||
                   plugin->abi_version > SAMEBITS_ABI_VERSION))
        return FAIL(SAMEBITS_ERROR_UNSUPPORTED, subject,
                    "the plugin has ABI version %d; wanted at least %d and at most %d",
                    plugin->abi_version, FIRST_ABI_WITH_PLUGINS, SAMEBITS_ABI_VERSION);
    TRY(sized_check(subject, "the plugin", plugin, SIZED_PLUGIN));
    TRY(text_check(subject, "the plugin's name", plugin->name));
    if (!*plugin->name || !plugin->init)
        return FAIL(SAMEBITS_ERROR_VALUE, subject, "the plugin has no %s; wanted one",
                    plugin->init ? "name" : "init");
    return SAMEBITS_OK;
}

static bool has_any_kernel(const SamebitsOp *op) {
    for (int backend = 0; backend < MAX_BACKENDS; backend++)
        for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
            if (op->runners[backend][dtype])
                return true;
    return false;
}

static SamebitsStatus fill_draft(const SamebitsPlugin *plugin, SamebitsRegistrar *registrar,
                                 const char *subject) {
    Registry *draft = registrar->draft;
    int first_new = draft->op_count;
    plugin_forget_reason();
    SamebitsStatus status = plugin->init(&api, registrar, plugin->data);
    for (int i = first_new; status == SAMEBITS_OK && i < draft->op_count; i++)
        (void)remember(registrar, row_check_references(draft->ops[i].row, draft));
    if (registrar->first_failure != SAMEBITS_OK)
        return FAIL(registrar->first_failure, subject, "%s", registrar->first_message);
    TRY(plugin_outcome(status, subject, "the plugin's init"));
    for (int i = first_new; i < draft->op_count; i++)
        if (!has_any_kernel(&draft->ops[i]))
            return FAIL(SAMEBITS_ERROR_VALUE, subject, "%s: it has no kernel; wanted at least one",
                        draft->ops[i].row->name);
    return SAMEBITS_OK;
}

static SamebitsStatus publish(const SamebitsPlugin *plugin, SamebitsRegistrar *registrar,
                              const char *subject) {
    Arena *arena = &registrar->arena;
    Registered entry = {.next = registered};
    sized_copy(&entry.plugin, sizeof entry.plugin, plugin);
    entry.plugin.name = arena_copy_text(arena, plugin->name);
    Registered *kept = arena_copy(arena, &entry, sizeof entry);
    if (arena->has_failed)
        return FAIL(SAMEBITS_ERROR_MEMORY, subject, "could not allocate the plugin's record");
    kept->arena = *arena;
    draft_publish(registrar->draft);
    registered = kept;
    return SAMEBITS_OK;
}

static SamebitsStatus register_locked(const SamebitsPlugin *plugin, const char *subject) {
    for (const Registered *other = registered; other; other = other->next) {
        if (strcmp(other->plugin.name, plugin->name) != 0)
            continue;
        if (other->plugin.init == plugin->init && other->plugin.data == plugin->data)
            return SAMEBITS_OK;
        return FAIL(SAMEBITS_ERROR_VALUE, subject,
                    "another plugin named '%s' is registered already", plugin->name);
    }
    SamebitsRegistrar registrar = {.plugin_name = plugin->name, .draft = draft_create()};
    if (!registrar.draft)
        return FAIL(SAMEBITS_ERROR_MEMORY, subject, "could not copy the registry");
    SamebitsStatus status = fill_draft(plugin, &registrar, subject);
    if (status == SAMEBITS_OK)
        status = publish(plugin, &registrar, subject);
    if (status != SAMEBITS_OK)
        arena_free(&registrar.arena);
    free(registrar.draft);
    return status;
}

static SamebitsStatus register_as(const SamebitsPlugin *plugin, const char *subject) {
    TRY(check_plugin(plugin, subject));
    if (holds_lock)
        return FAIL(SAMEBITS_ERROR_VALUE, subject,
                    "called from a plugin's init; wanted one plugin at a time");
    pthread_mutex_lock(&lock);
    holds_lock = true;
    SamebitsStatus status = register_locked(plugin, subject);
    holds_lock = false;
    pthread_mutex_unlock(&lock);
    return status;
}

SamebitsStatus samebits_register_plugin(const SamebitsPlugin *plugin) {
    return register_as(plugin, "samebits_register_plugin");
}

SamebitsStatus samebits_load_plugin(const char *path) {
    if (!path || !*path || strlen(path) >= PATH_MAX)
        return FAIL(SAMEBITS_ERROR_VALUE, "samebits_load_plugin",
                    "path is null, empty or too long; wanted that of a shared library");
    /* Without a slash, dlopen would search the system's folders and not this one. */
    char file[PATH_MAX + 2];
    (void)snprintf(file, sizeof file, "%s%s", strchr(path, '/') ? "" : "./", path);
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return FAIL(SAMEBITS_ERROR_NOT_FOUND, "cannot load a plugin", "%s", dlerror());
    const SamebitsPlugin *plugin = dlsym(library, "samebits_plugin");
    SamebitsStatus status = plugin ? register_as(plugin, path)
                                   : FAIL(SAMEBITS_ERROR_NOT_FOUND, path,
                                          "it lacks the symbol samebits_plugin; wanted a plugin");
    if (status != SAMEBITS_OK)
        dlclose(library);
    return status;
}
