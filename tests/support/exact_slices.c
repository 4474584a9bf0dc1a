#include "tests/support/exact_slices.h"

#include "backends/cpu/reduction/exact_path.h"

int64_t exact_slice_count(void) { return cpu_exact_slice_count(); }
