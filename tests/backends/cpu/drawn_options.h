/* What the property tests of reductions share. `seed` is for the failure's message. */
#ifndef TESTS_BACKENDS_CPU_DRAWN_OPTIONS_H
#define TESTS_BACKENDS_CPU_DRAWN_OPTIONS_H

#include "tests/support/reduction.h"

/* Fails the test unless the reduction gives the oracle's bits, and writes nothing else, on every
 * instruction set and in every setting: in one call, and in chunks. */
void assert_right_everywhere(const Reduction *reduction, uint64_t seed, Random *random);

/* The same, with every option drawn but the axes, and but the output's type if that is set. */
void check_with_drawn_options(Reduction reduction, uint64_t seed, Random *random);

#endif
