/* Running tasks on the host's threads, or on the library's own.
 *
 * OpenMP is not used: it clashes with the host's copy and hangs after fork. */
#ifndef SAMEBITS_RUNTIME_THREADS_THREADS_H
#define SAMEBITS_RUNTIME_THREADS_THREADS_H

#include "samebits/samebits.h"

enum { MAX_THREADS = 256 };

/* Runs task(closure, i) for each i in [0, count), with count at most MAX_THREADS. It cannot fail
 * and never waits for another call: tasks that find no free thread run on the caller's. */
void threads_run(const SamebitsContext *context, int count, void (*task)(void *closure, int32_t i),
                 void *closure);

#endif
