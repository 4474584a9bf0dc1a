/* Calling the library from a test, and comparing what it gives with the oracle. */
#ifndef TESTS_SUPPORT_CALLS_H
#define TESTS_SUPPORT_CALLS_H

#include "tests/support/reduction.h"

#include <criterion/criterion.h>
#include <dlfcn.h>

#define NONE_VALUE ((SamebitsValue){.type = SAMEBITS_VALUE_NONE})
#define INT_VALUE(number) ((SamebitsValue){.type = SAMEBITS_VALUE_INT, .as.integer = (number)})
#define BOOL_VALUE(flag) ((SamebitsValue){.type = SAMEBITS_VALUE_BOOL, .as.integer = (flag)})
#define FLOAT_VALUE(number) ((SamebitsValue){.type = SAMEBITS_VALUE_FLOAT, .as.real = (number)})
#define TEXT_VALUE(string) ((SamebitsValue){.type = SAMEBITS_VALUE_TEXT, .as.text = (string)})
#define DTYPE_VALUE(dlpack) ((SamebitsValue){.type = SAMEBITS_VALUE_DTYPE, .as.dtype = (dlpack)})
#define SLICING_VALUE(pointer)                                                                     \
    ((SamebitsValue){.type = SAMEBITS_VALUE_SLICING, .as.slicing = (pointer)})
#define TENSOR_VALUE(pointer)                                                                      \
    ((SamebitsValue){.type = SAMEBITS_VALUE_TENSOR, .as.tensor = (pointer)})

/* Each of these stands for two arguments: values and their count; a status and what its message
 * must mention. */
#define ARGUMENTS(...) (SamebitsValue[]){__VA_ARGS__}, COUNT_OF(((SamebitsValue[]){__VA_ARGS__}))
#define REFUSAL(status, ...)                                                                       \
    SAMEBITS_ERROR_##status, (const char *const[]) { __VA_ARGS__, NULL }

#define TEST_ON_ISA(suite, name, isa)                                                              \
    Test(suite, name##_on_##isa) { name(backend_or_skip(#isa)); }
#ifdef __aarch64__
#define TEST_ON_VECTOR_ISAS(suite, name) TEST_ON_ISA(suite, name, neon)
#else
#define TEST_ON_VECTOR_ISAS(suite, name)                                                           \
    TEST_ON_ISA(suite, name, avx2) TEST_ON_ISA(suite, name, avx512)
#endif

/* Defines `name(const char *isa)`, and a test that runs it for each instruction set. */
#define TEST_EACH_ISA(suite, name)                                                                 \
    static void name(const char *isa);                                                             \
    TEST_ON_ISA(suite, name, scalar)                                                               \
    TEST_ON_VECTOR_ISAS(suite, name)                                                               \
    static void name(const char *isa)

/* Lists the instruction sets that can run here, from index 0. NULL past the end. */
const char *usable_isa(int index);

/* Gives `name` back, or skips the test if that back end cannot run here. */
const char *backend_or_skip(const char *name);

SamebitsContext cpu_context(const char *isa, int threads);

typedef struct PackedCall {
    const SamebitsOp *op;
    SamebitsValue arguments[16];
    int32_t count;
    int64_t axis_count;
    int64_t axes[SAMEBITS_MAX_RANK];
    DLTensor axis_list;
} PackedCall;

/* Starts the call. */
void pack_inputs(const Reduction *reduction, PackedCall *call);

/* The reduction's value for the option of that name. It may point into `call`. */
SamebitsValue pack_option(const Reduction *reduction, const char *name, PackedCall *call);

/* Asserts nothing, so any thread or child process may use it. */
SamebitsStatus call_with_outputs(const Reduction *reduction, const SamebitsContext *context,
                                 TestTensor *const *outputs);

/* The same for an op with one output. */
SamebitsStatus call_reduction(const Reduction *reduction, const SamebitsContext *context,
                              TestTensor *output);

/* A function of a library from dlopen, and an op of it over all axes. */
#define LOAD(library, function) ((__typeof__(&(function)))dlsym(library, #function))
SamebitsStatus loaded_call(void *library, const char *op, const SamebitsContext *context,
                           const TestTensor *input, TestTensor *output);

SamebitsStatus query_reduction(const Reduction *reduction, SamebitsNeeds *needs);

/* The oracle's output, as a new compact tensor. Where the oracle only gives a bound, it is the
 * scalar back end's, and the test fails unless that keeps the bound. With a slicing, it is
 * the plain op's on each slice. */
TestTensor *expected_output(const Reduction *reduction, int which);

/* Fails the test unless `output` holds the elements of `expected`. */
void assert_same_elements(const Reduction *reduction, const TestTensor *output,
                          const TestTensor *expected, const char *circumstances);

/* Fails the test unless the call succeeds with the expected outputs. */
void assert_matches_oracle(const Reduction *reduction, const SamebitsContext *context);

/* The same for every reduction that takes the input's type. */
void assert_every_op_matches_oracle(const TestTensor *input, uint64_t axes,
                                    const SamebitsContext *context);

/* Fails the test unless `text` holds each of the strings that follow. */
#define ASSERT_MENTIONS(text, ...) assert_mentions(text, (const char *const[]){__VA_ARGS__, NULL})
void assert_mentions(const char *text, const char *const *parts);

#endif
