/* What the host's OpenMP settings mean for the library's threads. The variables belong to others,
 * so a value that makes no sense is ignored. No OpenMP runtime is loaded or started here. */
#ifndef SAMEBITS_RUNTIME_THREADS_OPENMP_H
#define SAMEBITS_RUNTIME_THREADS_OPENMP_H

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

/* The first count in OMP_NUM_THREADS, or INT64_MAX. */
int64_t openmp_thread_limit(void);

/* OMP_PROC_BIND and its kin make OpenMP pin the main thread to one core, which new threads inherit.
 * If one is set, this gives the cores that OpenMP had to choose from, and true. Those never pass
 * the bounds that taskset or mpirun gave the process. */
bool openmp_cores_before_binding(cpu_set_t *cores);

#endif
