#include "runtime/threads/openmp.h"

#include <dirent.h>
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *setting(const char *variable) {
    const char *text = getenv(variable);
    return text ? text : "";
}

int64_t openmp_thread_limit(void) {
    char *end;
    const int64_t count = strtoll(setting("OMP_NUM_THREADS"), &end, 10);
    end += strspn(end, " \t\r\n");
    return count >= 1 && (!*end || *end == ',') ? count : INT64_MAX;
}

static bool binding_is_asked_for(void) {
    const char *intel = setting("KMP_AFFINITY"), *standard = setting("OMP_PROC_BIND");
    if (*intel && !strcasestr(intel, "none") && !strcasestr(intel, "disabled"))
        return true;
    return !strcasestr(standard, "false") &&
           (*standard || *setting("OMP_PLACES") || *setting("GOMP_CPU_AFFINITY"));
}

/* GNU's runtime pins the main thread as it loads, but remembers its places. */
static void add_places(void *runtime, cpu_set_t *cores) {
    int (*count_places)(void) = dlsym(runtime, "omp_get_num_places");
    int (*count_cores)(int place) = dlsym(runtime, "omp_get_place_num_procs");
    void (*list_cores)(int place, int *ids) = dlsym(runtime, "omp_get_place_proc_ids");
    if (!count_places || !count_cores || !list_cores)
        return;
    for (int place = 0; place < count_places(); place++) {
        int ids[CPU_SETSIZE];
        const int count = count_cores(place);
        if (count > CPU_SETSIZE)
            continue;
        list_cores(place, ids);
        for (int i = 0; i < count; i++)
            CPU_SET(ids[i], cores);
    }
}

/* The runtime of LLVM and Intel must not be asked: a question starts it, which pins the caller, and
 * aborts if another copy has started. It pins at its first use, so look at where its team went. */
static void add_cores_of_threads(cpu_set_t *cores) {
    DIR *threads = opendir("/proc/self/task");
    if (!threads)
        return;
    for (const struct dirent *entry; (entry = readdir(threads));) {
        cpu_set_t own;
        if (sched_getaffinity((pid_t)strtol(entry->d_name, NULL, 10), sizeof own, &own) == 0)
            CPU_OR(cores, cores, &own);
    }
    closedir(threads);
}

typedef struct Search {
    int to_skip;
    char path[PATH_MAX];
} Search;

/* Wheels bring private copies, with names such as libgomp-a34b3233.so.1. */
static int find_runtime(struct dl_phdr_info *library, size_t size, void *closure) {
    (void)size;
    Search *search = closure;
    const char *path = library->dlpi_name;
    const bool is_runtime =
        strstr(path, "/libgomp") || strstr(path, "/libomp") || strstr(path, "/libiomp");
    if (!is_runtime || search->to_skip-- > 0)
        return 0;
    (void)snprintf(search->path, sizeof search->path, "%s", path);
    return 1;
}

bool openmp_cores_before_binding(cpu_set_t *cores) {
    if (!binding_is_asked_for() || sched_getaffinity(0, sizeof *cores, cores) != 0)
        return false;
    /* A search for each, since dlopen inside one could deadlock with another thread's. */
    for (int index = 0;; index++) {
        Search search = {.to_skip = index};
        if (!dl_iterate_phdr(find_runtime, &search))
            return true;
        void *runtime = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
        if (!runtime)
            continue;
        /* The name does not tell: Conda installs LLVM's as libgomp too. */
        if (dlsym(runtime, "__kmpc_fork_call"))
            add_cores_of_threads(cores);
        else
            add_places(runtime, cores);
        dlclose(runtime);
    }
}
