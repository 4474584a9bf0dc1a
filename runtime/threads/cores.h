/* How many threads this process can keep busy without taking what was meant for others. */
#ifndef SAMEBITS_RUNTIME_THREADS_CORES_H
#define SAMEBITS_RUNTIME_THREADS_CORES_H

/* The least of: the cores that it may run on, its cgroup's CPU quota, and OMP_NUM_THREADS. It is 1
 * or more. */
int cores_usable(void);

#endif
