#include "tests/support/exact_slices.h"

#include "backends/cpu/product/results.h"
#include "backends/cpu/reduction/exact_path.h"

int64_t exact_slice_count(void) { return cpu_exact_slice_count(); }
int64_t second_try_count(void) { return cpu_second_try_count(); }
int64_t exact_result_count(void) { return cpu_exact_result_count(); }
