/* The random choices that property tests share. */
#ifndef TESTS_SUPPORT_DRAWS_H
#define TESTS_SUPPORT_DRAWS_H

#include "tests/support/hard_data.h"

/* `usual`, times the environment variable SAMEBITS_TEST_EFFORT if that is set. */
uint64_t draw_count(uint64_t usual);

/* The same, but a third of it under ASan, which is three times as slow. For draws that are all
 * alike, where no list of cases must be gone through. */
uint64_t thinned_draw_count(uint64_t usual);

/* Floats are drawn more often, since they have more ways to go wrong. */
const ElementType *random_type(Random *random);

DataKind random_data_kind(Random *random);

/* Of rank 0 to 5, with up to `room` elements, and now and then none. */
Shape random_shape(int64_t room, Random *random);

/* Grows the extent given as 0 until the tensor has enough bytes for seven threads. */
Shape large_shape(Shape pattern, const ElementType *type);

#endif
