/* Holds the launches of one call with a slicing to all that their kernels rely on. It is apart from
 * the tests because the slicings' job and those of the other kinds share some names. */
#ifndef TESTS_BACKENDS_CUDA_SLICING_WATCH_H
#define TESTS_BACKENDS_CUDA_SLICING_WATCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Before the call. `context` goes into a failure's message. */
void slicing_watch_start(const void *workspace, size_t bytes, const char *context);

/* For the fake driver's watch_launch. */
void slicing_watch_launch(const char *kernel, unsigned blocks, const void *argument);

typedef struct Watched {
    int64_t results; /* of each output, that the op's own pass wrote */
    int total_bytes; /* of the op's fold */
    bool sorted_twice, had_second_pass;
} Watched;

/* After the call. */
Watched slicing_watch_end(void);

#endif
