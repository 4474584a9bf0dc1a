/* Seeded inputs for a reduction of two, made to break an average, a covariance or a correlation. */
#ifndef TESTS_SUPPORT_HARD_STATISTICS_H
#define TESTS_SUPPORT_HARD_STATISTICS_H

#include "tests/support/hard_data.h"

/* Each comes as near to its description as the two types and the slice's length allow. */
typedef enum StatisticKind {
    STATISTICS_SAME,        /* x1 is x2, which is normal, or its negative */
    STATISTICS_CONSTANT_X1, /* and the other input is normal */
    STATISTICS_CONSTANT_X2,
    STATISTICS_LARGE_MEANS,  /* each input varies only in its last few bits */
    STATISTICS_GAPS,         /* normal, with NaN here and there in each input */
    STATISTICS_UNCORRELATED, /* exactly, and x2 sums to 0 */
    /* That result lies halfway between two outputs. In most slices one more term moves it off, by
     * anything from a last place down to the least that the types can. */
    STATISTICS_AVERAGE_TIE,
    STATISTICS_COVARIANCE_TIE,
    STATISTICS_CORRELATION_TIE,
    STATISTIC_KIND_COUNT
} StatisticKind;

/* Writes to the memory of both of the reduction's inputs, aiming at the ties of `output`. All
 * slices get the same x2, so the patterns hold even if an input is broadcast along the kept axes.
 */
void fill_statistics(const Reduction *reduction, const ElementType *output, StatisticKind kind,
                     Random *random);

#endif
