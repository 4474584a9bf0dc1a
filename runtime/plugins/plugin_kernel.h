/* Running a plugin's code: a checked call in its public form, and the reason for a failure. */
#ifndef SAMEBITS_RUNTIME_PLUGINS_PLUGIN_KERNEL_H
#define SAMEBITS_RUNTIME_PLUGINS_PLUGIN_KERNEL_H

#include "runtime/call.h"
#include "samebits/plugin.h"

typedef struct PluginRunner {
    Runner runner; /* first, so that a pointer to it leads back here */
    const SamebitsPluginApi *api;
    SamebitsStatus (*run)(const SamebitsKernelCall *call);
    void *data;
} PluginRunner;

PluginRunner plugin_runner(const SamebitsPluginApi *api, const SamebitsKernel *given);

/* The API's `fail`. The reason is kept for this thread. */
SamebitsStatus plugin_fail(SamebitsStatus status, const char *reason);

void plugin_forget_reason(void);

/* Takes what a plugin's function returned. A failure gets its message, and a status that exists. */
SamebitsStatus plugin_outcome(SamebitsStatus status, const char *subject, const char *function);

#endif
