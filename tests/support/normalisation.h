/* One call of a normalisation, and what it must give: its steps, each done by one of the library's
 * separate ops or in float32 arithmetic, with r from the oracle. */
#ifndef TESTS_SUPPORT_NORMALISATION_H
#define TESTS_SUPPORT_NORMALISATION_H

#include "tests/support/reduction.h"

enum { NORMALISATION_COUNT = 4, NORMALISED_TYPE_COUNT = 3 }; /* the first of element_types */
extern const char *const normalisation_names[NORMALISATION_COUNT];

bool is_normalisation(const char *op);

/* Whether it has r, and so `weight` and `eps`; and whether it has a mean, and so `bias`. */
bool normalisation_scales(const char *op);
bool normalisation_centres(const char *op);

/* An op ignores the fields for which it has no option. */
typedef struct NormalisationCall {
    const char *op;
    const TestTensor *x;
    uint64_t axes; /* as in a Reduction */
    const TestTensor *weight, *bias;
    double eps;
} NormalisationCall;

/* Asserts nothing, so any thread or child process may use it. */
SamebitsStatus call_normalisation(const NormalisationCall *call, const SamebitsContext *context,
                                  TestTensor *output);

/* A new compact tensor. */
TestTensor *stepwise_output(const NormalisationCall *call, const ElementType *type);

/* The greatest eps for which the r of that slice is no less than the next tie below it. */
double tying_eps(const NormalisationCall *call, int64_t slice);

/* Fails the test unless each instruction set fills `output` with the elements of `expected`, and
 * writes nothing between them. `turn` picks each one's threads and floating-point mode. If a tensor
 * of the call is `output`, it has its elements again before each call. */
void assert_normalisation_gives(const NormalisationCall *call, TestTensor *output,
                                const TestTensor *expected, uint64_t turn);

/* The same, where the steps say what is expected. */
void assert_normalisation_has_its_steps(const NormalisationCall *call, TestTensor *output,
                                        uint64_t turn);

#endif
