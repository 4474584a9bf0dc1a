#include "runtime/threads/cores.h"

#include "runtime/numbers/integers.h"
#include "runtime/threads/cpu_quota.h"
#include "runtime/threads/openmp.h"

int cores_usable(void) {
    cpu_set_t cores;
    if (!openmp_cores_before_binding(&cores) && sched_getaffinity(0, sizeof cores, &cores) != 0)
        return 1;
    return (int)smaller(CPU_COUNT(&cores), smaller(cpu_quota_cores(""), openmp_thread_limit()));
}
