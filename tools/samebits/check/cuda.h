/* Runs trials on the GPU, in each way that a host may: on the default stream, on a side stream or
 * as a captured graph; with its own workspace or none; in device, managed or pinned memory. */
#ifndef SAMEBITS_TOOL_CHECK_CUDA_H
#define SAMEBITS_TOOL_CHECK_CUDA_H

#include "../buffer.h"
#include "trial.h"

/* Starts as zeros, after gpu_open. */
typedef struct CudaRunner {
    Buffer inputs[PROMISE_MAX_INPUTS];
    Buffer chunked[PROMISE_MAX_INPUTS]; /* the inputs again, for states: always device memory */
    Buffer states[3];                   /* of one call */
    Buffer output;
    Buffer workspace;
    bool is_lost; /* a kernel faulted, after which the driver fails every call */
} CudaRunner;

/* Returns whether it passed, and otherwise writes to `why` what happened and how it was run. The
 * first trial of an input uploads it for the others. */
bool check_on_cuda(CudaRunner *runner, Trial *trial, FILE *why);

/* Passes on the result of a gpu_ function, and writes the reason to `why` if it failed. */
bool driver_did(FILE *why, bool succeeded);

/* Copies each tensor to its buffer, unless an earlier trial has. False if the driver failed. */
bool cuda_upload_input(Buffer *buffers, DLDeviceType kind, const Input *input);

/* The first gives the context a workspace of `dirt` with a guard after it, unless `bytes` is 0. The
 * second checks the guard, if there is one. Each writes to `why` before it returns false. */
bool cuda_lend_workspace(CudaRunner *runner, size_t bytes, unsigned char dirt,
                         SamebitsContext *context, FILE *why);
bool cuda_judge_workspace(const SamebitsContext *context, unsigned char dirt, FILE *why);

/* Call after the last trial of each input, and at the end. False if the driver failed. */
bool cuda_runner_drop_input(CudaRunner *runner);
bool cuda_runner_free(CudaRunner *runner);

#endif
