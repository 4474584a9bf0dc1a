/* What the libraries share that make one of many requests fail. */
#ifndef SAMEBITS_TESTS_SCARCE_H
#define SAMEBITS_TESTS_SCARCE_H

#include "mutant.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/stat.h>

static atomic_long requests_left;

/* FAILING_REQUEST counts from 1. */
__attribute__((constructor)) static void read_failing_request(void) {
    const char *number = getenv("FAILING_REQUEST");
    requests_left = number ? strtol(number, NULL, 10) : 0;
}

/* The folder `refused` tells the test that it came to that request. */
static inline bool refuses_with(int error) {
    if (requests_left <= 0 || --requests_left != 0)
        return false;
    (void)mkdir("refused", 0700);
    errno = error;
    return true;
}

#endif
