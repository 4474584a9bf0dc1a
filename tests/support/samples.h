/* Sample calls for the tests of faults: one op of each family in the table, in each form that its
 * row allows, and samebits_accumulate. A new op is sampled with no change here, unless it has a new
 * shape rule. */
#ifndef TESTS_SUPPORT_SAMPLES_H
#define TESTS_SUPPORT_SAMPLES_H

#include "tests/support/hard_data.h"
#include "tests/support/states.h"

enum { MOST_SAMPLE_TENSORS = 6 };

typedef struct Sampling {
    /* For kDLCUDA the tensors have no memory, and the fake driver must be loaded. */
    DLDeviceType device;
    int scale; /* of the size. At 1, a call on a CPU is just large enough for two threads */
    DataKind data;
} Sampling;

/* It points into itself, so it cannot be copied. */
typedef struct Sample {
    const struct SampleForm *form;
    Sampling sampling;
    char text[96];        /* for failure messages */
    const char *name;     /* with which the library's messages start */
    const SamebitsOp *op; /* NULL for samebits_accumulate */
    bool is_first_of_kind;

    /* The call writes those from `first_output` on. A test may move their data. */
    TestTensor *tensors[MOST_SAMPLE_TENSORS];
    int tensor_count, first_output;

    SamebitsValue arguments[16];
    int32_t count;
    SamebitsSlicing slicing; /* its kind is 0 if there is none */
    SamebitsState source, made;
    size_t queried_workspace_bytes;
} Sample;

/* Lists the samples from index 0. NULL past the end. */
Sample *sample_at(int index, Sampling sampling);
void sample_free(Sample *sample);

/* Asserts nothing, so any thread or child process may use it. */
SamebitsStatus sample_run(Sample *sample, const SamebitsContext *context);

/* Puts the outputs back as they were before the first run. */
void sample_wipe(Sample *sample);

/* A hash of what the outputs hold. */
uint64_t sample_digest(const Sample *sample);

/* Wipes, runs and gives the digest. Fails the test on a refusal. */
uint64_t sample_result(Sample *sample, const SamebitsContext *context);

/* Shares out a call as for that many threads, but runs every task on the calling thread. */
SamebitsContext context_in_turn(int threads);

#endif
