#include "tests/support/kept.h"

#include <criterion/criterion.h>

/* Criterion gives each test its own process, so these belong to one test. */
static TestTensor *tensors[32];
static int count;

TestTensor *keep(TestTensor *tensor) {
    cr_assert_lt(count, COUNT_OF(tensors));
    return tensors[count++] = tensor;
}

const TestTensor *kept_tensor_at(int index) { return index < count ? tensors[index] : NULL; }

void free_kept_tensors(void) {
    while (count > 0)
        test_tensor_free(tensors[--count]);
}
