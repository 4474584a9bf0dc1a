/* One call of matmul, as both the oracle and the library are asked for it. */
#ifndef TESTS_SUPPORT_MATMUL_H
#define TESTS_SUPPORT_MATMUL_H

#include "tests/support/tensor.h"

/* matmul alone. It is not in the list of oracle.h, whose ops all reduce or map. */
enum { ORACLE_PRODUCT_COUNT = 1 };

typedef struct Matmul {
    const TestTensor *x1, *x2;
    const TestTensor *bias;         /* or NULL */
    const ElementType *output_type; /* NULL for the default */
} Matmul;

/* What one result comes from: the numbers of its row and column, and its bias's index. */
typedef struct Sources {
    int64_t lines[2], bias;
} Sources;

Shape matmul_output_shape(const Matmul *matmul);
const ElementType *matmul_output_type(const Matmul *matmul);

/* The rows of factor 0, x1, or the columns of factor 1, through all of its batch axes. */
int64_t matmul_line_count(const TestTensor *factor, int which);
int64_t matmul_element_index(const TestTensor *factor, int which, int64_t line, int64_t position);

Sources matmul_sources(const Matmul *matmul, int64_t result);

/* The oracle's bits for the result with those sources. */
uint64_t oracle_matmul_element(const Matmul *matmul, const Sources *sources);

/* All of them, as a new compact tensor. */
TestTensor *oracle_matmul(const Matmul *matmul);

/* Asserts nothing, so any thread or child process may use it. */
SamebitsStatus call_matmul(const Matmul *matmul, const SamebitsContext *context,
                           TestTensor *output);

/* Fails the test unless each instruction set fills `output` with the elements of `expected`, and
 * writes nothing between them. `turn` picks each one's threads and floating-point mode. */
void assert_matmul_gives(const Matmul *matmul, TestTensor *output, const TestTensor *expected,
                         uint64_t turn);

void assert_matmul_matches_oracle(const Matmul *matmul);

#endif
