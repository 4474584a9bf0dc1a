/* Counts the calls that were accepted, so that a fuzzer which is always refused does not pass for
 * one that found nothing. The counts are printed at exit, and tools/tasks/fuzz.sh wants no 0. */
#ifndef SAMEBITS_TESTS_FUZZ_TALLY_H
#define SAMEBITS_TESTS_FUZZ_TALLY_H

#include <samebits/samebits.h>

typedef enum Feature {
    PARTIAL,
    MERGE,
    FINISH,
    GROUPED,
    RUNNING,
    ROLLING,
    WITH_START,
    WITH_MIN_COUNT,
    ACCUMULATE,
    PRELOAD,
    FEATURE_COUNT
} Feature;

void tally(Feature feature);
void tally_kind(const SamebitsOp *op);

#endif
