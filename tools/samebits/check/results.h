/* The tally of a `check`, and its printing as a matrix or as JSON. */
#ifndef SAMEBITS_TOOL_CHECK_RESULTS_H
#define SAMEBITS_TOOL_CHECK_RESULTS_H

#include "../selection.h"

enum { RESULTS_MAX_BACKENDS = 16, RESULTS_SHOWN_PER_TALLY = 2 };

typedef struct Tally {
    int64_t calls;
    int64_t slices;
    int64_t failed;
    uint64_t failed_dtypes; /* a bit for each index of samebits_dtype_at */
    /* The details of the first failure on each of the first types that had one. */
    char *failures[RESULTS_SHOWN_PER_TALLY];
} Tally;

typedef struct Column {
    const SamebitsBackend *backend;
    Tally tallies[SELECTION_CAPACITY]; /* in the order of `ops` */
} Column;

typedef struct Results {
    int64_t seed;
    Selection ops;
    int32_t column_count;
    Column columns[RESULTS_MAX_BACKENDS];
} Results;

/* Why its back end cannot be checked here, or NULL. */
const char *column_obstacle(const Column *column);

/* Counts a failure. Returns whether a copy of `details` was kept, as one of those to show. */
bool tally_add_failure(Tally *tally, int32_t dtype_index, const char *details);

/* The sum of all tallies. */
Tally results_total(const Results *results);

/* The matrix and the verdict, without the failures. */
void results_print(const Results *results);
void results_print_json(const Results *results);
void results_free(Results *results);

#endif
