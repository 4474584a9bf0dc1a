/* Runs a trial in chunks, through partial, merge and finish, and wants the single call's bits. */
#ifndef SAMEBITS_TOOL_CHECK_STATES_H
#define SAMEBITS_TOOL_CHECK_STATES_H

#include "cuda.h"

/* Whether an op of one input has states for that type. A plugin's kernel has none. */
bool check_has_states(const SamebitsOp *op, const Encoding *type);

/* The bytes of the trial's state, or -1 if its op has none for that type. */
int64_t check_state_bytes(Trial *trial);

/* These return whether it passed, and otherwise write to `why` what happened and how it was run. On
 * CUDA, each stage may go to either device, and a failure is traced to the stages that cause it. */
bool check_states_on_cpu(Trial *trial, const char *isa, FILE *why);
bool check_states_on_cuda(CudaRunner *runner, Trial *trial, FILE *why);

#endif
