/* Makes one call on files block by block, with the bits that the single call would give. */
#ifndef SAMEBITS_TOOL_RUN_STREAM_H
#define SAMEBITS_TOOL_RUN_STREAM_H

#include "../invoke.h"
#include "../npy_file.h"
#include "outputs.h"

#include <samebits/slicing.h>

/* A call whose query has succeeded. */
typedef struct FileCall {
    Invocation *call;
    DLDeviceType device;
    /* Inputs and options, by their position in the call, which points at the tensors. */
    NpyFile files[INVOCATION_MAX_ARGUMENTS];
    DLTensor tensors[INVOCATION_MAX_ARGUMENTS];
    /* Its kind is 0 without one. Otherwise it stands for the call's axis, and any labels are the
     * file at that position. */
    SamebitsSlicing slicing;
    NpyFile old_values[MAX_OUTPUTS]; /* open if the call accumulates */
    Outputs outputs;
} FileCall;

/* Fills the outputs, with about `memory` bytes on the host and as many on a GPU, or reports why
 * not. The call has no slicing, and its tensors are of no use afterwards. */
bool stream_files(FileCall *file_call, size_t memory);

#endif
