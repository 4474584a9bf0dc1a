/* Groups, running totals and windows, for a Reduction that has a `slicing`. */
#ifndef TESTS_SUPPORT_SLICINGS_H
#define TESTS_SUPPORT_SLICINGS_H

#include "tests/support/hard_data.h"

#include <samebits/slicing.h>

SamebitsSlicing slicing_grouped(int axis, const TestTensor *labels, int64_t count);
SamebitsSlicing slicing_running(int axis, bool reverse);
SamebitsSlicing slicing_rolling(int axis, int64_t window);

/* The slicing's axis must not be negative. */
Reduction sliced_reduction(const char *op, const TestTensor *input, const SamebitsSlicing *slicing);

enum { OPS_WITH_STATES = 27 };

/* The ops that take a slicing, in turn. */
const char *op_with_states(uint64_t turn);

/* From 1 to `most`, spread evenly over the powers of two. */
int64_t random_size(int64_t most, Random *random);

/* Of any integer type and layout. They are scattered, sorted or nearly all the same, and some may
 * be out of range. */
TestTensor *random_labels(int64_t length, int64_t count, Random *random);

/* Fills the lines along `axis` in pieces of that length, each as fill_slices would a slice. */
void fill_pieces(TestTensor *tensor, int axis, int64_t piece_length, DataKind kind, Random *random);

/* A new compact tensor of the plain op's result on each slice. The slicing has no `start`. Where
 * that would take long, evenly spread results are made so, and the rest by the scalar back end. */
TestTensor *sliced_output(const Reduction *reduction, int which);

#endif
