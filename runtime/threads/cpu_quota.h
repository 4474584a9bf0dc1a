/* The CPU time that Linux's cgroups allow this process, as `docker run --cpus` sets it. */
#ifndef SAMEBITS_RUNTIME_THREADS_CPU_QUOTA_H
#define SAMEBITS_RUNTIME_THREADS_CPU_QUOTA_H

#include <stdint.h>

/* The tightest quota of the process's cgroup and those above it, in version 1 or 2, as cores,
 * rounded up. INT64_MAX if none can be read. `root` goes before each path, and is "" for the
 * system's own files. */
int64_t cpu_quota_cores(const char *root);

#endif
