/* What each op must return, by the plainest means: one element at a time in logical order, in exact
 * arithmetic. It shares no code with the library and does not read the library's table. Call it
 * only in the default floating-point mode. */
#ifndef TESTS_SUPPORT_ORACLE_H
#define TESTS_SUPPORT_ORACLE_H

#include "tests/support/oracle_binary_reductions.h"
#include "tests/support/oracle_functions.h"
#include "tests/support/reduction.h"

enum { ORACLE_OP_COUNT = 29, ORACLE_ELEMENTWISE_COUNT = 5 };

/* The ORACLE_OP_COUNT reductions, then the elementwise ops, the functions and the binary
 * reductions. */
const char *oracle_op_name(int index);
int oracle_total_count(void);

/* The word for it in the op's row. */
const char *oracle_kind(const char *op);
/* Whether it has slices. If not, oracle_map gives its results. */
bool oracle_reduces(const char *op);

bool oracle_takes_type(const char *op, const ElementType *input);
/* Whether it has `initial` and `accumulate`. */
bool oracle_takes_terms(const char *op);
/* Whether the caller may choose a float output, to which it then rounds. */
bool oracle_rounds(const char *op);
bool oracle_allows_output(const char *op, const ElementType *input, const ElementType *output);
int oracle_input_count(const char *op);
int oracle_output_count(const char *op);
/* False for logsumexp, whose definition is an error bound. */
bool oracle_gives_bits(const char *op);

/* That of the input, or the one type that two inputs count as. */
const ElementType *oracle_input_type(const Reduction *reduction);
const ElementType *oracle_output_type(const Reduction *reduction);

/* False if the call must be refused because a slice is, or may be, empty. */
bool oracle_has_result(const Reduction *reduction);

/* A new compact tensor. Needs oracle_has_result. */
TestTensor *oracle_output(const Reduction *reduction, int which);

/* The first output. */
TestTensor *oracle_reduce(const Reduction *reduction);

/* How far `bits` is from that slice's logsumexp, in ulps of the largest of 1, |result| and |max|.
 * Infinite if it breaks a rule that has no tolerance. */
long double oracle_logsumexp_error(const Reduction *reduction, int64_t slice, uint64_t bits);

long double oracle_elementwise(const char *op, const long double *operands);

/* An elementwise op or a function. */
long double oracle_map(const char *op, const long double *operands, const ElementType *type);

#endif
