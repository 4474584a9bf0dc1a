#include "tally.h"

#include "harness.h"

#include <stdio.h>
#include <string.h>

static long by_feature[FEATURE_COUNT];
static long by_kind[256]; /* at the index of the kind's first op */

static size_t first_of_kind(const SamebitsOp *op) {
    int32_t index = 0;
    while (strcmp(samebits_op_row(samebits_op_at(index))->kind, samebits_op_row(op)->kind) != 0)
        index++;
    REQUIRE((size_t)index < LENGTH(by_kind));
    return (size_t)index;
}

void tally(Feature feature) { by_feature[feature]++; }

void tally_kind(const SamebitsOp *op) { by_kind[first_of_kind(op)]++; }

__attribute__((destructor)) static void print_tally(void) {
    static const char *const names[FEATURE_COUNT] = {"partial",    "merge",   "finish", "grouped",
                                                     "running",    "rolling", "start",  "min_count",
                                                     "accumulate", "preload"};
    printf("accepted:");
    for (size_t i = 0; i < count_ops(); i++) {
        const SamebitsOp *op = samebits_op_at((int32_t)i);
        if (first_of_kind(op) == i)
            printf(" %s=%ld", samebits_op_row(op)->kind, by_kind[i]);
    }
    for (int feature = 0; feature < FEATURE_COUNT; feature++)
        printf(" %s=%ld", names[feature], by_feature[feature]);
    printf("\n");
    (void)fflush(stdout);
}
