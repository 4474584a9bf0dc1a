/* Making a reduction in chunks, from a test. */
#ifndef TESTS_SUPPORT_STATES_H
#define TESTS_SUPPORT_STATES_H

#include "tests/support/calls.h"

#include <samebits/state.h>

#define STATE_VALUE(pointer) ((SamebitsValue){.type = SAMEBITS_VALUE_STATE, .as.state = (pointer)})

typedef struct TestState {
    SamebitsState state;
    TestTensor *words;
} TestState;

bool has_states(const char *op);

/* With unwritten words, and no label. */
TestState state_with_shape(Shape shape);
void state_free(TestState state);

/* With None in place of the state. */
void pack_partial(const Reduction *reduction, int64_t offset, const DLTensor *whole_shape,
                  PackedCall *call);

/* The state of the reduction's whole input, which lies at `offset` in a tensor of shape `whole`, if
 * that is not NULL. These two fail the test on a refusal. */
TestState state_of(const Reduction *reduction, const SamebitsContext *context, int64_t offset,
                   const Shape *whole);
TestState state_from_bytes(const void *bytes, size_t size);

/* The caller frees them. */
unsigned char *state_bytes(const TestState *state, size_t *size);

SamebitsStatus state_merge(TestState *a, TestState *b, TestState *out,
                           const SamebitsContext *context);
SamebitsStatus state_finish(TestState *state, const Reduction *reduction,
                            const SamebitsContext *context, TestTensor *const *outputs);

/* Makes `view` show `count` positions along one axis. It owns no memory. */
void view_positions(TestTensor *view, const TestTensor *tensor, int axis, int64_t first,
                    int64_t count);

/* False for windows, and where a slicing needs a count of numbers, which states do not hold. */
bool can_be_cut(const Reduction *reduction);

/* As call_with_outputs, with the reduced axes cut at random, and the states merged in any order,
 * some by way of bytes. Each chunk of a running reduction starts from the state of the others. */
SamebitsStatus call_in_chunks(const Reduction *reduction, const SamebitsContext *context,
                              TestTensor *const *outputs, Random *random);

#endif
