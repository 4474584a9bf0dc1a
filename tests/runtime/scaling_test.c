/* The memory that a call on the CPU asks for, at one size and at ten times that. */
#include "tests/support/samples.h"
#include "tests/support/shortage.h"

#include <string.h>

/* A thread's tiles grow with a small input, up to the documented 1 MiB. */
enum { THREADS = 2, TILE_BYTES = THREADS << 20 };

static int64_t bytes_for(Sample *sample) {
    const SamebitsContext context = context_in_turn(THREADS);
    const int64_t before = bytes_requested();
    cr_assert_eq(sample_run(sample, &context), SAMEBITS_OK, "%s", samebits_last_error());
    return bytes_requested() - before;
}

/* A product's scratch stops growing only at larger sizes, which matmul_test.c tries. */
Test(scaling, only_slicings_and_products_take_more_memory_and_those_in_proportion) {
    int64_t all_bytes = 0;
    Sample *small;
    for (int i = 0; (small = sample_at(i, (Sampling){kDLCPU, 1, DATA_NORMAL})); i++) {
        Sample *large = sample_at(i, (Sampling){kDLCPU, 10, DATA_NORMAL});
        const int64_t before = bytes_for(small), after = bytes_for(large);
        const bool may_grow = small->slicing.kind || strcmp(small->name, "matmul") == 0;
        cr_expect(after <= before || after <= TILE_BYTES + (may_grow ? 10 * before : 0),
                  "%s: %jd bytes, from %jd", large->text, (intmax_t)after, (intmax_t)before);
        all_bytes += after;
        sample_free(large);
        sample_free(small);
    }
    cr_expect_gt(all_bytes, 0, "the library's requests are not being counted");
}
