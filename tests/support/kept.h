/* Tensors that last until the test ends. Its suite must have `.fini = free_kept_tensors`. */
#ifndef TESTS_SUPPORT_KEPT_H
#define TESTS_SUPPORT_KEPT_H

#include "tests/support/tensor.h"

/* Gives `tensor` back. */
TestTensor *keep(TestTensor *tensor);

/* Lists them from index 0. NULL past the end. */
const TestTensor *kept_tensor_at(int index);

void free_kept_tensors(void);

#endif
