/* The library's count of its slow path. It is apart because the library's own header brings in
 * names, such as Reduction, that the tests use for their own things. */
#ifndef TESTS_SUPPORT_EXACT_SLICES_H
#define TESTS_SUPPORT_EXACT_SLICES_H

#include <stdint.h>

/* How many slices have taken the CPU's exact path in this process. */
int64_t exact_slice_count(void);

/* How many results of products have had a second try, and how many then took the exact path. */
int64_t second_try_count(void);
int64_t exact_result_count(void);

#endif
