/* A caller's SamebitsState, checked. */
#ifndef SAMEBITS_RUNTIME_STATES_STATE_H
#define SAMEBITS_RUNTIME_STATES_STATE_H

#include "runtime/call.h"
#include "samebits/state.h"

/* As call_begin, refusing an op that has no states. */
SamebitsStatus state_call_begin(const SamebitsOp *op, const SamebitsContext *context, Stage stage,
                                Call *call);

/* Checks all of a state but its tensor. Sets the call's types and `last`, and clears other options.
 */
SamebitsStatus state_read_label(const char *name, const SamebitsState *state, Call *call);

/* Checks that the state's tensor is a compact one of words. */
SamebitsStatus state_read_tensor(const Call *call, const char *name, const SamebitsState *state,
                                 Tensor *tensor);

/* Both of the above, for a state that the call reads. On the CPU, it checks the words too. */
SamebitsStatus state_read(const char *name, const SamebitsState *state, Call *call, Tensor *tensor);

SamebitsStatus state_refuse_kernel(const Call *call);
SamebitsStatus state_refuse_words(const Call *call, const char *name);

/* Copies every field that says what the tensor holds. */
void state_copy_label(SamebitsState *to, const SamebitsState *from);

#endif
