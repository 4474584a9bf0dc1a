/* Runs one sweep on all cores, and meanwhile on a GPU. */
#ifndef TESTS_FUNCTIONS_PROGRAMS_TRIAL_H
#define TESTS_FUNCTIONS_PROGRAMS_TRIAL_H

#include "tests/functions/programs/sweeps.h"

enum { MAX_ISAS = 8 };

typedef struct Backends {
    const char *isas[MAX_ISAS];
    int isa_count;
    bool has_gpu; /* gpu_open has succeeded on this thread */
    int threads;
    bool has_reference; /* without it, the back ends are only held to each other */
} Backends;

/* Prints the first few wrong results, and then a line with a digest of all results: the
 * reference's, and each back end's. Returns whether all were right. Exits if a call or the driver
 * fails. */
bool try_sweep(const Sweep *sweep, const Backends *backends);

#endif
