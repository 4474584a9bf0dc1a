/* The CPU's plain read: loads of the widest vectors, and nothing else. */
#ifndef SAMEBITS_TOOL_BENCH_READ_H
#define SAMEBITS_TOOL_BENCH_READ_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { BENCH_MAX_THREADS = 1024 };

/* Times `repeats` reads of `bytes` at 64-byte aligned `data`, rounded up to 256. Each thread walks
 * its part from end to end, or with `four_streams` at four places at once; which is faster depends
 * on the processor. False if a thread could not start. */
bool time_cpu_read(const void *data, size_t bytes, int64_t threads, bool four_streams,
                   int64_t repeats, double *seconds);

#endif
